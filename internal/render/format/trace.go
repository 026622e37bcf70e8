package format

import (
	"slices"

	"utrace/internal/plan"
	"utrace/internal/render"
)

// Stream is what a format may need to know of a trace before its first hit.
type Stream struct {
	Events []*plan.Event
	// Start is the time at which the run began, on the clock of its hits.
	Start uint64
	// Stacks says that hits come with stacks, and Tree that calls come with their entries.
	Stacks, Tree bool
	// Thinned says that flags leave some hits out.
	Thinned    bool
	ToTerminal bool
}

// NewHitWriter returns the writer of one trace.
func (f *Format) NewHitWriter(stream Stream) render.HitFormat { return f.newHitWriter(stream) }

func textHits(stream Stream) render.HitFormat {
	lines := render.TextLines{Start: stream.Start, Heading: stream.ToTerminal}
	filtered := stream.Thinned
	for _, e := range stream.Events {
		filtered = filtered || e.Condition != nil
		lines.EventWidth = max(lines.EventWidth, len(e.Name))
		lines.Timed = lines.Timed || e.IsTimed()
	}
	if stream.Tree {
		return &render.Tree{TextLines: lines, Unfiltered: !filtered}
	}
	return &lines
}

func jsonHits(Stream) render.HitFormat { return &render.JSONLines{} }

func csvHits(stream Stream) render.HitFormat {
	return &render.CSVLines{Stacks: stream.Stacks, Timed: slices.ContainsFunc(stream.Events, (*plan.Event).IsTimed)}
}

func perfettoHits(stream Stream) render.HitFormat {
	timeline := &render.Perfetto{Spans: map[string]bool{}}
	for _, e := range stream.Events {
		timeline.Spans[e.Name] = e.Mode == plan.Spans
	}
	return timeline
}
