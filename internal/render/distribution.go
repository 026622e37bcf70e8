package render

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"utrace/internal/result"
)

const barWidth = 40

// octave is the values of a histogram within one power of two.
type octave struct {
	// low and high are included, and are magnitudes if the values are negative.
	low, high uint64
	negative  bool
	count     uint64
}

// octavesOf runs from the least value to the greatest, with the empty ones between.
func octavesOf(h result.Histogram) (octaves []octave) {
	counts := map[int]uint64{}
	first, last := 65, -65
	for bucket, n := range h {
		low, _ := result.BucketRange(bucket)
		length := bits.Len64(low)
		if bucket < 0 {
			length = -length
		}
		counts[length] += n
		first, last = min(first, length), max(last, length)
	}
	for length := first; length <= last; length++ {
		o := octave{negative: length < 0, count: counts[length]}
		if length != 0 {
			o.low = 1 << (max(length, -length) - 1)
			o.high = o.low + (o.low - 1)
		}
		if o.negative {
			o.high = min(o.high, -math.MinInt64)
		}
		octaves = append(octaves, o)
	}
	return octaves
}

// bounds returns the least and the greatest value, as decimal numbers.
func (o octave) bounds() (least, greatest string) {
	low, high := strconv.FormatUint(o.low, 10), strconv.FormatUint(o.high, 10)
	if o.negative {
		return "-" + high, "-" + low
	}
	return low, high
}

// DrawValues returns a line with a bar for each power of two of the values.
func DrawValues(h *result.ValueHistogram) []string {
	lines := drawOctaves(octavesOf(h.Buckets), octave.bounds)
	if h.Unavailable > 0 {
		lines = append(lines, "unavailable at "+plural(h.Unavailable, "hit"))
	}
	return lines
}

// DrawDurations returns a line with a bar for each power of two of the durations.
func DrawDurations(l *result.Latency) []string {
	uncertainties := map[uint64]uint64{}
	for _, o := range octavesOf(l.Uncertainties) {
		uncertainties[o.low] = o.count
	}
	return drawOctaves(octavesOf(l.Durations), func(o octave) (string, string) {
		uncertainty := uncertainties[o.low] / max(o.count, 1)
		return FormatFigure(result.Figure{Value: o.low, Uncertainty: uncertainty}),
			FormatFigure(result.Figure{Value: o.high, Uncertainty: uncertainty})
	})
}

func drawOctaves(octaves []octave, bounds func(octave) (string, string)) (lines []string) {
	var most uint64
	var width int
	for _, o := range octaves {
		least, greatest := bounds(o)
		most, width = max(most, o.count), max(width, len(least), len(greatest))
	}
	for i, o := range octaves {
		// Of a long gap only the ends are drawn.
		if isInsideGap(octaves, i) && (isInsideGap(octaves, i-1) || isInsideGap(octaves, i+1)) {
			if !isInsideGap(octaves, i-1) {
				lines = append(lines, fmt.Sprintf("%*s :", width, ""))
			}
			continue
		}
		least, greatest := bounds(o)
		bar := strings.Repeat("#", int((o.count*barWidth+most-1)/most))
		count := fmt.Sprintf("%*s", len(FormatCount(most)), FormatCount(o.count))
		lines = append(lines, fmt.Sprintf("%*s .. %-*s %s |%s", width, least, width, greatest, count, bar))
	}
	return lines
}

// isInsideGap relies on the first and the last octave having values.
func isInsideGap(octaves []octave, i int) bool {
	return octaves[i].count == 0 && octaves[i-1].count == 0 && octaves[i+1].count == 0
}
