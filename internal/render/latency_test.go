package render

import (
	"slices"
	"strings"
	"testing"

	"utrace/internal/result"
)

func TestDrawingMarksWhatItLeavesOut(t *testing.T) {
	for gap, want := range map[int][]string{
		3: {"1", "2", "4", "8", "16"},
		5: {"1", "2", ":", "32", "64"},
	} {
		octaves := make([]octave, gap+2)
		for i := range octaves {
			octaves[i].low = 1 << i
		}
		octaves[0].count, octaves[gap+1].count = 1, 1
		var got []string
		for _, line := range drawOctaves(octaves, octave.bounds) {
			got = append(got, strings.Fields(line)[0])
		}
		if !slices.Equal(got, want) {
			t.Errorf("a gap of %d: %q, want %q", gap, got, want)
		}
	}
}

func TestTreeShowsTheCallThatThrew(t *testing.T) {
	tree := &Tree{Unfiltered: true}
	var out []byte
	for _, hit := range []result.Hit{
		{Event: "catcher", Opening: true, Time: 1, Depth: 10},
		{Event: "thrower", Opening: true, Time: 2, Depth: 20},
		{Event: "catcher", Timed: true, Time: 1},
	} {
		out = tree.AppendHit(out, &hit)
	}
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	if !slices.EqualFunc(lines, []string{" catcher {", "   thrower (not timed)", " } catcher"}, strings.HasSuffix) {
		t.Errorf("%q", lines)
	}
}

func TestACallLostInTheProbesCostIsSaidToBeTooShort(t *testing.T) {
	const calls, correction = 10, 5000
	for median, want := range map[uint64]bool{0: true, 100: true, 1000: false} {
		event := result.Event{Latency: &result.Latency{Calls: calls, Min: median, Max: median, Correction: calls * correction, Durations: result.Histogram{result.BucketOf(median): calls}}}
		if notes := strings.Join(Caveats(&event), "\n"); strings.Contains(notes, "too short to measure") != want {
			t.Errorf("a median of %d ns: %q", median, notes)
		}
	}
}
