package uprobe

import (
	"cmp"
	"slices"
	"time"

	"utrace/internal/backend"
	"utrace/internal/reason"
)

// meter estimates what the probes cost the target, from their hits and the calibration.
type meter struct {
	catalog  *catalog
	counters *counters
	linker   *linker
	costs    costs
}

func (m *meter) costOf(probe int) time.Duration {
	if m.catalog.isStub(probe) {
		return 0
	}
	traps := m.counters.hitsOf(probe) * uint64(m.costs.timeOf(m.catalog.probes[probe]).typical)
	return time.Duration(traps) + m.counters.programTimeOf(probe)
}

// Overhead has an entry for each batch.
func (m *meter) Overhead() backend.Overhead {
	overhead := make(backend.Overhead, len(m.linker.batches))
	for i, b := range m.linker.batches {
		for _, number := range b.probes {
			overhead[i] += m.costOf(number)
		}
	}
	return overhead
}

func (m *meter) Shed(recent backend.Overhead, budget time.Duration, why reason.Reason) (events []string) {
	l := m.linker
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var attached []int
	var left time.Duration
	for i, b := range l.batches {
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
		l.detach(l.batches[i], why)
		for s := range l.sitesOf(l.batches[i].probes...) {
			events = append(events, l.events[s.event].Name)
		}
	}
	slices.Sort(events)
	return slices.Compact(events)
}
