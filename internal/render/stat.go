// Package render writes results as text, JSON, CSV and timelines.
package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"utrace/internal/result"
)

// Stat is a snapshot as stat presents it.
type Stat struct {
	*result.Snapshot
	// Runs holds each run's count of each event, when the snapshot sums several.
	Runs []result.Counts
	// IntervalEnd, if not 0, is when the interval that the snapshot covers ended.
	IntervalEnd time.Duration
	// Top limits the groups of an event; 0 leaves that to the format.
	Top int
	// Spill, if set, is handed the output now and then, since stacks make it large.
	Spill func(out []byte)
}

func (s Stat) spill(out []byte) []byte {
	const worthwhile = 256 << 10
	if s.Spill == nil || len(out) < worthwhile {
		return out
	}
	// What comes next may look at the last byte.
	s.Spill(out[:len(out)-1])
	return append(out[:0], out[len(out)-1])
}

func (s Stat) runCount() int { return max(len(s.Runs), 1) }

// mean is an event's count in one run.
func (s Stat) mean(e *result.Event) float64 { return float64(e.Count) / float64(s.runCount()) }

func (s Stat) roundedMean(e *result.Event) uint64 {
	runs := uint64(s.runCount())
	return (e.Count + runs/2) / runs
}

// meanText rounds the mean of count over the runs, unless that would hide hits behind a 0.
func (s Stat) meanText(count uint64, format func(uint64) string) string {
	e := &result.Event{Count: count}
	if count > 0 && s.roundedMean(e) == 0 {
		return fmt.Sprintf("%.3g", s.mean(e))
	}
	return format(s.roundedMean(e))
}

// spread is the standard error of an event's mean as a percentage of it, which
// is what perf prints.
func (s Stat) spread(event result.EventKey) float64 {
	var sum float64
	for _, counts := range s.Runs {
		sum += float64(counts[event])
	}
	runs := float64(len(s.Runs))
	mean := sum / runs
	if runs < 2 || mean == 0 {
		return 0
	}
	var squares float64
	for _, counts := range s.Runs {
		deviation := float64(counts[event]) - mean
		squares += deviation * deviation
	}
	return 100 * math.Sqrt(squares/(runs-1)/runs) / mean
}

// byCount numbers the events with the most frequent first, and the skipped last.
func (s Stat) byCount() []int {
	order := make([]int, len(s.Events))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		a, b := &s.Events[i], &s.Events[j]
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Status, b.Status))
	})
	return order
}

// topGroups splits off the groups that are past the limit, and counts their hits.
func topGroups(groups []result.Group, limit int) (shown []result.Group, others uint64) {
	if limit == 0 || len(groups) <= limit {
		return groups, 0
	}
	for _, g := range groups[limit:] {
		others += g.Count
	}
	return groups[:limit], others
}

// Caveats lists what a reader must know about an event's numbers, besides its reasons.
func Caveats(e *result.Event) []string {
	notes := slices.Clip(e.Notes)
	if e.Undecided > 0 {
		notes = append(notes, "not counted: "+plural(e.Undecided, "hit")+
			" at which the condition needed a value that could not be read")
	}
	if e.Unreturned > 0 {
		notes = append(notes, fmt.Sprintf("%s made no return that was seen", plural(e.Unreturned, "call")))
	}
	if l := e.Latency; l != nil && len(l.Durations) > 0 {
		if median := l.FigureAt(l.Percentile(50)); median.TooShort() {
			notes = append(notes, "its median call is too short to measure: the probes at its ends and inside it "+
				"leave an uncertainty of "+FormatDuration(median.Uncertainty))
		}
	}
	if e.BucketsFull {
		notes = append(notes, "the table of histograms is full, so distributions and percentiles leave some hits out; "+
			"--groups makes it larger")
	}
	return notes
}
