package uprobe

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"utrace/internal/backend"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/result"
)

// Snapshot reads the maps. Its Elapsed is left to the caller.
func (t *Tracer) Snapshot() (*result.Snapshot, error) {
	snapshot := &result.Snapshot{Events: t.describeEvents()}
	for number, p := range t.probes {
		if p.file == t.stubs.file {
			continue
		}
		hits, cost := t.hitsOf(number), t.costOf(number)
		snapshot.Overhead += cost
		for _, s := range p.sites {
			event := &snapshot.Events[t.sites[s].event]
			event.Count += hits
			event.Overhead += cost / time.Duration(len(p.sites))
		}
	}
	if t.tables == nil {
		return snapshot, nil
	}

	// Histograms are read first: they then hold no call that the tallies lack.
	histograms, err := t.readHistograms()
	if err != nil {
		return nil, err
	}
	if err := t.readGroups(snapshot.Events, histograms); err != nil {
		return nil, err
	}
	if t.options.Stacks == backend.GroupedStacks {
		t.readStackGroups(snapshot.Events)
	}
	for number := range snapshot.Events {
		if !t.tables.plain[number] {
			t.addTally(&snapshot.Events[number], number, histograms)
		}
	}
	return snapshot, nil
}

// describeEvents settles each event's status from the sites that are missing.
func (t *Tracer) describeEvents() []result.Event {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	refused := map[int][]plan.Skip{}
	lostEntries := map[int]int{}
	for number, refusal := range t.refused {
		for _, s := range t.probes[number].sites {
			site := t.sites[s]
			refused[site.event] = append(refused[site.event], plan.Skip{Label: site.Label, Reason: reason.KernelRefused.Because(refusal)})
			if !isExit(site.Role) {
				lostEntries[site.event]++
			}
		}
	}

	events := make([]result.Event, t.planEvents)
	for number, e := range t.events[:t.planEvents] {
		event := &events[number]
		*event = result.Event{Name: e.Name, Status: result.OK, Notes: slices.Clip(e.Notes), Sites: -lostEntries[number]}
		for _, s := range e.Sites {
			if !isExit(s.Role) {
				event.Sites++
			}
		}
		skips := slices.Concat(e.Skipped, refused[number])
		if event.Sites == 0 && len(skips) > 0 {
			event.Status, event.Reasons = result.Skipped, []reason.Reason{skips[0].Reason.Code.Because(describeSkips(skips))}
		} else if len(skips) > 0 {
			event.MarkPartial(skips[0].Reason.Code.Because("not probed: " + describeSkips(skips)))
		}
	}
	for _, b := range t.batches {
		for _, number := range b.probes {
			for _, s := range t.probes[number].sites {
				if b.detached.IsSet() {
					events[t.sites[s].event].MarkPartial(b.detached)
				}
			}
		}
	}
	return events
}

func describeSkips(skips []plan.Skip) string {
	const most = 3
	var texts []string
	for _, skip := range skips {
		texts = append(texts, strings.TrimPrefix(skip.Label+": "+skip.Reason.Text, ": "))
	}
	slices.Sort(texts)
	if texts = slices.Compact(texts); len(texts) > most {
		texts = append(texts[:most], fmt.Sprintf("and %d more, which 'utrace list' shows", len(texts)-most))
	}
	return strings.Join(texts, "; ")
}

// tallyOf sums an event's shards.
func (t *Tracer) tallyOf(event int) (sum sampleEventTally) {
	for i := event; i < len(t.tallies); i += len(t.events) {
		// An exit raises Calls and then Finished, and an entry comes before both.
		shard := &t.tallies[i]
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

func (t *Tracer) addTally(event *result.Event, number int, histograms histograms) {
	e, flags, tally := t.events[number], t.tables.flags[number], t.tallyOf(number)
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
			event.Notes = append(event.Notes, "some calls changed threads, or ran among too many to keep apart: their times include the probes inside them, and their self times their callees")
		}
		if t.options.Stacks == backend.GroupedStacks {
			event.AddOverflow(max(sums.Hits, finished)-finished, "a call's stack is taken when it ends, so unfinished calls are overflow")
		}
	}
	if flags&sampleActionFlagACTION_MEASURE != 0 {
		event.Histogram = histograms.values(uint64(number), t.options.Histogram)
	}
	if flags&(sampleActionFlagACTION_TIME|sampleActionFlagACTION_MEASURE) != 0 {
		event.BucketsFull = histograms.buckets >= int(t.objects.Maps[sampleMapBuckets].MaxEntries())
	}
}
