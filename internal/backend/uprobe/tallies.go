package uprobe

import (
	"slices"

	"utrace/internal/backend"
	"utrace/internal/plan"
	"utrace/internal/result"
)

// tallies are the totals of each event, as bpf/tally.h keeps them.
type tallies struct {
	// shards holds the tallies of all events, once for each shard.
	shards mapping[sampleEventTally]
	events int
}

// of sums an event's shards.
func (t *tallies) of(event int) (sum sampleEventTally) {
	for i := event; i < len(t.shards); i += t.events {
		// An exit raises Calls and then Finished, and an entry comes before both.
		shard := &t.shards[i]
		sum.Finished += shard.Finished
		sum.Sums.add(&shard.Sums)
		sum.Undecided += shard.Undecided
		sum.Abandoned += shard.Abandoned
		sum.Unpaired += shard.Unpaired
		sum.Popped += shard.Popped
		sum.ChangedThreads += shard.ChangedThreads
		sum.LostClocks += shard.LostClocks
		sum.Missed += shard.Missed
		sum.MissedExits += shard.MissedExits
		sum.Overflow += shard.Overflow
		sum.Streamed += shard.Streamed
		sum.Lost += shard.Lost
	}
	return sum
}

func (t *sampleTally) add(other *sampleTally) {
	t.Calls += other.Calls
	t.Hits += other.Hits
	t.TotalNs += other.TotalNs
	t.SelfNs += other.SelfNs
	t.CorrectionNs += other.CorrectionNs
	t.UncertaintyNs += other.UncertaintyNs
	t.InvertedMinNs = max(t.InvertedMinNs, other.InvertedMinNs)
	t.MaxNs = max(t.MaxNs, other.MaxNs)
	t.Weight += other.Weight
}

// eventReading is all that the maps held of one event.
type eventReading struct {
	number int
	tally  sampleEventTally
	// grouped sums its groups.
	grouped sampleTally
	// final is set if the run had stopped.
	final bool
}

func (t *sampling) addResults(events []result.Event) error {
	final := t.settled.Load()
	// Histograms are read first: they then hold no call that the tallies lack.
	histograms, err := t.readHistograms()
	if err != nil {
		return err
	}
	grouped, err := t.readGroups(events, histograms)
	if err != nil {
		return err
	}
	for number := range events {
		if !t.tables.plain[number] {
			reading := eventReading{number, t.tallies.of(number), grouped[number], final}
			unfinished := t.addCounts(&events[number], &reading)
			t.addMeasures(&events[number], &reading, unfinished, histograms)
		}
	}
	return nil
}

// addCounts sets counts that only grow, so that intervals add up, and that agree
// with the groups as those were read. It returns the number of unfinished calls.
func (t *sampling) addCounts(event *result.Event, r *eventReading) (unfinished uint64) {
	e, flags, tally := t.events[r.number], t.tables.flags[r.number], &r.tally
	inKernel, byStack := flags&sampleActionFlagACTION_GROUP != 0, t.options.Stacks == backend.GroupedStacks
	atExit := flags&sampleActionFlagACTION_SETTLE_AT_EXIT != 0
	calls := tally.Sums.Calls + r.grouped.Calls

	event.Grouped = inKernel || byStack
	event.Undecided, event.Weight = tally.Undecided, int64(tally.Sums.Weight+r.grouped.Weight)
	event.AddOverflow(tally.Overflow, "the table of groups is full; --groups makes it larger")
	switch {
	case inKernel:
		event.Count = r.grouped.Hits + tally.Overflow
	case atExit:
		event.Count = calls
	default:
		event.Count = tally.Sums.Hits
	}
	// A live run can be read between the steps of a hit.
	begun, ended := event.Count, calls
	if atExit {
		begun, ended = tally.Sums.Hits, max(tally.Finished, calls)
	}
	unfinished = max(begun, ended) - ended

	if e.Mode == plan.Returns {
		// A call that is still open may yet return.
		event.Unreturned = min(tally.Abandoned, unfinished) + tally.Missed
		if r.final {
			event.Unreturned = unfinished + tally.Missed
		}
		return unfinished + tally.Missed
	}
	// Nor is it known yet whether an open call will count, or in which group.
	if e.IsTimed() && r.final && atExit {
		event.Count += unfinished
	}
	if e.IsTimed() && r.final && byStack {
		event.AddOverflow(unfinished, "a call's stack is taken when it ends, so unfinished calls are overflow")
	}
	if e.Condition != nil {
		event.Undecided += tally.Missed
		return unfinished
	}
	event.Count += tally.Missed
	if event.Grouped {
		event.AddOverflow(tally.Missed, "the table of hits in progress on one CPU filled")
	}
	return unfinished + tally.Missed
}

func (t *sampling) addMeasures(event *result.Event, r *eventReading, unfinished uint64, histograms histograms) {
	if event.Status == result.Skipped {
		return
	}
	e, flags := t.events[r.number], t.tables.flags[r.number]
	if e.IsTimed() {
		sums := r.tally.Sums
		sums.add(&r.grouped)
		event.Latency = histograms.latency(uint64(r.number), sums)
		event.Latency.Unfinished = unfinished
		explainDurations(event, &r.tally)
	}
	if e.Mode != plan.Hits && unfinished > 0 {
		t.explainUnfinished(event, e, &r.tally)
	}
	if t.tables.hasLoops && slices.ContainsFunc(e.Sites, func(s plan.Site) bool { return s.HeadsLoop }) {
		t.checkLoops(event)
	}
	if flags&sampleActionFlagACTION_MEASURE != 0 {
		event.Histogram = histograms.values(uint64(r.number), t.options.Histogram)
	}
	if flags&(sampleActionFlagACTION_TIME|sampleActionFlagACTION_MEASURE) != 0 {
		event.BucketsFull = histograms.buckets >= int(t.objects.Maps[sampleMapBuckets].MaxEntries())
	}
}
