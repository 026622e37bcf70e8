package uprobe

import (
	"fmt"
	"slices"

	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/result"
)

// kernelReturnDepth is how many return probes the kernel lets a thread have pending.
const kernelReturnDepth = 64

// explainUnfinished names what, other than the target's own doing, may have kept
// an event's calls from being seen to end.
func (t *sampling) explainUnfinished(event *result.Event, e *plan.Event, tally *sampleEventTally) {
	if tally.Popped != 0 {
		event.MarkPartial(reason.PopsArguments.Because(
			"it pops its arguments before it returns, so its returns cannot be paired with its calls"))
	}
	if tally.Missed+tally.MissedExits > 0 {
		event.MarkPartial(reason.TooManyHitsAtOnce.Because(
			"the table of hits in progress on one CPU filled, so some calls were not seen to end"))
	}
	// A table that drops only abandoned calls does no harm: no exit misses them.
	if tally.Unpaired > 0 {
		if t.turnover.hasFilled(sampleCallTableTABLE_FRAMES) {
			event.MarkPartial(reason.CallTableFull.Becausef(
				"the table of open calls filled, at about %d, so the oldest were not seen to end",
				t.objects.Maps[sampleMapFrames].MaxEntries()))
		} else if e.Mode == plan.Spans && t.turnover.hasFilled(sampleCallTableTABLE_SPANS) {
			event.MarkPartial(reason.CallTableFull.Because(
				"the table of threads with open spans filled, so the oldest were not seen to end"))
		}
	}
	byKernel := slices.ContainsFunc(e.Sites, func(s plan.Site) bool { return s.Role == plan.KernelReturn })
	if byKernel && t.turnover.added(sampleCallTableTABLE_FRAMES) > kernelReturnDepth {
		event.Notes = append(event.Notes, fmt.Sprintf("the kernel's table of return probes holds %d for a thread, "+
			"so calls nested deeper are not seen to end; --returns=instructions has no such limit", kernelReturnDepth))
	}
}

// explainDurations says which calls could not be corrected for the probes inside them.
func explainDurations(event *result.Event, tally *sampleEventTally) {
	const consequence = ": their times include the probes inside them, and their self times their callees"
	if tally.ChangedThreads > 0 {
		event.Notes = append(event.Notes, "some calls changed threads"+consequence)
	}
	if tally.LostClocks > 0 {
		event.Notes = append(event.Notes, "the table of threads and goroutines filled during some calls"+consequence)
	}
}

// checkLoops runs for an event that has to tell calls from the passes of a loop.
func (t *sampling) checkLoops(event *result.Event) {
	if t.turnover.hasFilled(sampleCallTableTABLE_LOOPS) {
		event.MarkPartial(reason.LoopTableFull.Because(
			"the table of loops at first instructions filled, so some passes may be counted as calls"))
	}
}
