package stacks

import (
	"cmp"

	"utrace/internal/backend"
	"utrace/internal/plan"
	"utrace/internal/stacks/unwind"
)

// origins knows where the stacks of each site start.
type origins struct {
	plan     *plan.Plan
	unwinder *unwind.Unwinder
	// known is by site and exit.
	known map[[2]*plan.Site]*unwind.Origin
}

// of has the stack of a timed call start at its entry, whichever exit it took.
func (o *origins) of(hit *backend.StackedHit) *unwind.Origin {
	key := [2]*plan.Site{hit.Site, hit.Exit}
	if origin := o.known[key]; origin != nil {
		return origin
	}
	shown, probed := hit.Site, cmp.Or(hit.Exit, hit.Site)
	if probed.Role == plan.SpanEnd || probed.Role == plan.Return && o.plan.Events[hit.Event].Mode == plan.Returns {
		shown = probed
	}
	origin := &unwind.Origin{
		Shown:      o.unwinder.PointOf(shown),
		Returned:   probed.Role == plan.Landing || probed.Role == plan.KernelReturn,
		KnowsEntry: probed.AtEntry || probed.Role == plan.Return || probed.Role == plan.TailReturn,
		EntryStack: probed.EntryStack,
	}
	if probed.Role == plan.Landing {
		origin.Moved = probed.Moved
	}
	o.known[key] = origin
	return origin
}
