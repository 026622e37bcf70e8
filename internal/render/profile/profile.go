// Package profile writes results for other tools to read: folded stacks, flame
// graphs and pprof profiles.
//
// It encodes pprof's format itself. Linking github.com/google/pprof/profile would
// add 0.4 ms to the start of every run, for the patterns that it compiles.
package profile

import (
	"slices"

	"utrace/internal/render"
	"utrace/internal/result"
)

// Measure is what makes one stack wider than another.
type Measure struct {
	// Value is the name given to --weight. Without one, Latency picks the self
	// time of calls, so that a caller is as wide as its total; without either,
	// hits are counted.
	Value   string
	Latency bool
}

func (m Measure) of(s *sample) int64 {
	switch {
	case m.Value != "":
		return s.weight
	case m.Latency:
		return s.nanoseconds
	}
	return s.count
}

// nests reports whether the sample's measure is a part of its callers', so that
// it belongs under them and not under its event. A span is no part of any call.
func (m Measure) nests(s *sample) bool { return m.Value == "" && m.Latency && !s.event.Span }

func (m Measure) unit() string {
	switch {
	case m.Value != "":
		return m.Value
	case m.Latency:
		return "ns"
	}
	return "hits"
}

// overflowFrame stands for the hits that are in no group.
const overflowFrame = "[overflow]"

// sample is a group, or the rest of an event, so that samples add up to the totals.
type sample struct {
	event                      *result.Event
	values                     []result.Value
	stack                      *result.Stack
	count, nanoseconds, weight int64
	// uncertainty is that of nanoseconds.
	uncertainty int64
}

func samplesOf(snapshot *result.Snapshot) []sample {
	overflow := &result.Stack{Frames: []*result.Frame{{Function: overflowFrame}}}
	var samples []sample
	for i := range snapshot.Events {
		event := &snapshot.Events[i]
		rest := sample{event: event, stack: overflow, count: int64(event.Count), weight: event.Weight}
		rest.setTime(event.Latency)
		for _, group := range event.Groups {
			s := sample{event: event, values: group.Values, stack: group.Stack}
			s.count, s.weight = int64(group.Count), group.Weight
			s.setTime(group.Latency)
			rest.count -= s.count
			rest.nanoseconds -= s.nanoseconds
			rest.uncertainty -= s.uncertainty
			rest.weight -= s.weight
			samples = append(samples, s)
		}
		if rest.count > 0 {
			samples = append(samples, rest)
		}
	}
	return samples
}

func (s *sample) setTime(latency *result.Latency) {
	if latency != nil {
		s.nanoseconds, s.uncertainty = int64(latency.Self), int64(latency.Uncertainty)
	}
}

// frames lists the sample's frames, innermost first, ending in a mark if cut.
func (s *sample) frames() []*result.Frame {
	switch {
	case s.stack == nil:
		return nil
	case s.stack.Cut == "":
		return s.stack.Frames
	}
	return append(slices.Clip(s.stack.Frames), &result.Frame{Function: render.CutMark(s.stack)})
}

// appendPath lists the names from the root of a flame graph to its tip. Who made
// the call comes before the stack, and what it was called with comes after.
func (s *sample) appendPath(path []string, withEvent bool) []string {
	if withEvent || s.stack == nil {
		path = append(path, s.event.Name)
	}
	var arguments []result.Value
	for i, value := range s.values {
		if value.Name == "pid" || value.Name == "tid" || value.Name == "comm" {
			path = append(path, string(result.AppendValues(nil, s.values[i:i+1])))
		} else {
			arguments = append(arguments, value)
		}
	}
	for _, frame := range slices.Backward(s.frames()) {
		path = append(path, frame.Function)
	}
	if arguments != nil {
		path = append(path, string(result.AppendValues(nil, arguments)))
	}
	return path
}
