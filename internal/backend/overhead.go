package backend

import (
	"slices"
	"time"
)

// Overhead is the time that probes have cost the target, for each of them.
type Overhead []time.Duration

// Total sums the probes.
func (o Overhead) Total() (total time.Duration) {
	for _, cost := range o {
		total += cost
	}
	return total
}

// Since is the overhead after an earlier one, which may be nil.
func (o Overhead) Since(earlier Overhead) Overhead {
	recent := slices.Clone(o)
	for i := range earlier {
		recent[i] -= earlier[i]
	}
	return recent
}
