package uprobe

import (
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
		sum.Sums.Calls += shard.Sums.Calls
		sum.Sums.Hits += shard.Sums.Hits
		sum.Sums.TotalNs += shard.Sums.TotalNs
		sum.Sums.SelfNs += shard.Sums.SelfNs
		sum.Sums.CorrectionNs += shard.Sums.CorrectionNs
		sum.Sums.InvertedMinNs = max(sum.Sums.InvertedMinNs, shard.Sums.InvertedMinNs)
		sum.Sums.MaxNs = max(sum.Sums.MaxNs, shard.Sums.MaxNs)
		sum.Sums.Weight += shard.Sums.Weight
		sum.Undecided += shard.Undecided
		sum.Strayed += shard.Strayed
		sum.Missed += shard.Missed
		sum.Overflow += shard.Overflow
		sum.Streamed += shard.Streamed
		sum.Lost += shard.Lost
	}
	return sum
}

func (t *sampling) addResults(events []result.Event) error {
	// Histograms are read first: they then hold no call that the tallies lack.
	histograms, err := t.readHistograms()
	if err != nil {
		return err
	}
	if err := t.readGroups(events, histograms); err != nil {
		return err
	}
	for number := range events {
		if !t.tables.plain[number] {
			t.addTally(&events[number], number, histograms)
		}
	}
	return nil
}

func (t *sampling) addTally(event *result.Event, number int, histograms histograms) {
	e, flags, tally := t.events[number], t.tables.flags[number], t.tallies.of(number)
	sums := tally.Sums
	// A live run can be read between the steps of a hit.
	finished := max(tally.Finished, sums.Calls)
	unfinished := max(sums.Hits, finished) - finished

	event.Count = sums.Hits
	if flags&sampleActionFlagACTION_SETTLE_AT_EXIT != 0 {
		event.Count = sums.Calls + unfinished
	}
	event.Undecided, event.Weight = tally.Undecided, int64(sums.Weight)
	event.AddOverflow(tally.Overflow, "the table of groups is full; --groups makes it larger")
	event.Grouped = flags&sampleActionFlagACTION_GROUP != 0 || t.options.Stacks == backend.GroupedStacks
	switch {
	case e.Mode == plan.Returns:
		event.Count = sums.Calls
		event.Unreturned = unfinished + tally.Missed
	case e.Condition != nil:
		event.Undecided += tally.Missed
	default:
		event.Count += tally.Missed
		unfinished += tally.Missed
		if event.Grouped {
			event.AddOverflow(tally.Missed, "some hits came while too many others were in progress on their CPU")
		}
	}
	if event.Status == result.Skipped {
		return
	}
	if isTimed(e) {
		event.Latency = histograms.latency(uint64(number), sums)
		event.Latency.Unfinished = unfinished
		if tally.Strayed > 0 {
			event.Notes = append(event.Notes, "some calls changed threads, or ran among too many to keep apart: "+
				"their times include the probes inside them, and their self times their callees")
		}
		if t.options.Stacks == backend.GroupedStacks {
			event.AddOverflow(max(sums.Hits, finished)-finished,
				"a call's stack is taken when it ends, so unfinished calls are overflow")
		}
	}
	if flags&sampleActionFlagACTION_MEASURE != 0 {
		event.Histogram = histograms.values(uint64(number), t.options.Histogram)
	}
	if flags&(sampleActionFlagACTION_TIME|sampleActionFlagACTION_MEASURE) != 0 {
		event.BucketsFull = histograms.buckets >= int(t.objects.Maps[sampleMapBuckets].MaxEntries())
	}
}
