package backend

import (
	"slices"
	"time"
)

// Overhead is the time that probes have cost the target, for each set of them
// that can be detached alone.
type Overhead []time.Duration

// Total sums the sets.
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
