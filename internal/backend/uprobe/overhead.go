package uprobe

import (
	"cmp"
	"slices"
	"time"

	"utrace/internal/backend"
	"utrace/internal/reason"
)

// hitsOf is the number of times that a probe fired in scope.
func (t *Tracer) hitsOf(probe int) uint64 { return t.sumShards(t.hits, probe) }

func (t *Tracer) sumShards(counters mapping[uint64], probe int) (sum uint64) {
	for i := probe; i < len(counters); i += len(counters) / t.shards {
		sum += counters[i]
	}
	return sum
}

func (t *Tracer) costOf(probe int) time.Duration {
	p := t.probes[probe]
	if p.file == t.stubs.file {
		return 0
	}
	return time.Duration(t.hitsOf(probe))*time.Duration(t.trapOf(p)+t.costs[p.kind].program) + time.Duration(t.sumShards(t.stackTimes, probe))
}

// Overhead estimates from the hits and the calibration.
func (t *Tracer) Overhead() backend.Overhead {
	overhead := make(backend.Overhead, len(t.batches))
	for i, b := range t.batches {
		for _, number := range b.probes {
			overhead[i] += t.costOf(number)
		}
	}
	return overhead
}

// Shed detaches the hottest probes until what is left of recent is within
// budget. It returns the names of their events, which become partial for that reason.
func (t *Tracer) Shed(recent backend.Overhead, budget time.Duration, why reason.Reason) (events []string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	var attached []int
	var left time.Duration
	for i, b := range t.batches {
		if !b.detached.IsSet() {
			attached = append(attached, i)
			left += recent[i]
		}
	}
	slices.SortFunc(attached, func(i, j int) int { return cmp.Compare(recent[j], recent[i]) })
	for _, i := range attached {
		if left <= budget {
			break
		}
		left -= recent[i]
		b := t.batches[i]
		t.detach(b, why)
		for _, number := range b.probes {
			for _, s := range t.probes[number].sites {
				events = append(events, t.events[t.sites[s].event].Name)
			}
		}
	}
	slices.Sort(events)
	return slices.Compact(events)
}
