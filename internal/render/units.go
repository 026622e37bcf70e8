package render

import (
	"strconv"
	"time"
)

// FormatCount groups digits in threes.
func FormatCount(n uint64) string {
	digits := strconv.FormatUint(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// FormatRate gives hits per second to three digits.
func FormatRate(count float64, elapsed time.Duration) string {
	return string(appendScaled(nil, rate(count, elapsed), "/s", "k/s", "M/s", "G/s"))
}

func rate(count float64, elapsed time.Duration) float64 { return count / max(elapsed, 1).Seconds() }

// FormatDuration gives nanoseconds to three digits.
func FormatDuration(ns uint64) string { return string(appendDuration(nil, ns)) }

func appendDuration(out []byte, ns uint64) []byte {
	if ns < 1000 {
		return append(strconv.AppendUint(out, ns, 10), "ns"...)
	}
	return appendScaled(out, float64(ns)/1000, "us", "ms", "s")
}

// appendScaled picks among units that are each a thousand times the last.
func appendScaled(out []byte, n float64, units ...string) []byte {
	for len(units) > 1 && n >= 999.5 {
		n, units = n/1000, units[1:]
	}
	decimals := 0
	if n > 0 && n < 9.995 {
		decimals = 2
	} else if n > 0 && n < 99.95 {
		decimals = 1
	}
	return append(strconv.AppendFloat(out, n, 'f', decimals, 64), units[0]...)
}

// plural writes a count with its noun.
func plural(n uint64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return FormatCount(n) + " " + noun
}
