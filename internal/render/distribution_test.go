package render

import (
	"slices"
	"strings"
	"testing"

	"utrace/internal/result"
)

func TestLowestBucketEndsAtTheLeastInteger(t *testing.T) {
	octaves := octavesOf(result.Histogram{-result.BucketOf(1 << 63): 1})
	if least, greatest := octaves[0].bounds(); least != "-9223372036854775808" || greatest != least {
		t.Errorf("%s .. %s", least, greatest)
	}
}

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
