package backend

import (
	"utrace/internal/plan"
	"utrace/internal/result"
	"utrace/internal/stacks/capture"
)

// StackSource hands over copies of stacks, as Options.Stacks asks. Package stacks
// unwinds, names and counts them.
type StackSource interface {
	// ReadStacks takes the place of ReadHits in a run with stacks. It reports
	// whether it passed on all the hits that were waiting.
	ReadStacks(each func(*StackedHit) bool) (all bool)
	// ValuesOf decodes the Key of a StackedHit.
	ValuesOf(key string) []result.Value
	// LostStacks counts an event's hits whose stacks found no room on the way.
	LostStacks(event int) uint64
	// RequestStacks takes the stacks of one event from now on, in place of those
	// of another; -1 stands for none. It serves RequestedStacks.
	RequestStacks(event int) error
}

// StackedHit is a hit with a copy of its stack. It and all that it points to are
// overwritten by the next.
type StackedHit struct {
	// Hit is set under Options.Stream. If it is Opening or Filtered, nothing else is.
	Hit *result.Hit

	// Event is an index into the plan's. Exit is where its call or span ended, or nil.
	Event      int
	Site, Exit *plan.Site
	Sample     *capture.Sample
	// Reach is for the reader to set, so that later copies can be shorter.
	Reach capture.Reach

	// Key is equal for hits that show equal values.
	Key    []byte
	Weight int64
	// Measured hits have Options.Histogram's value in Bucket, unless it is Unavailable.
	Measured, Unavailable bool
	Bucket                int32
	// Timed hits have the other four, in nanoseconds.
	Timed                                   bool
	Duration, Self, Correction, Uncertainty uint64
}
