package uprobe

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"utrace/internal/backend"
	"utrace/internal/plan"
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

// Overhead has an entry for each probe.
func (m *meter) Overhead() backend.Overhead {
	overhead := make(backend.Overhead, len(m.catalog.probes))
	for number := range overhead {
		overhead[number] = m.costOf(number)
	}
	return overhead
}

func (m *meter) Shed(recent backend.Overhead, budget time.Duration, why reason.Reason) (events []string) {
	hot := m.hottest(m.linker.attachedProbes(), recent, budget)
	m.linker.detachProbes(hot, why)
	named := map[string]bool{}
	for s := range m.catalog.sitesOf(hot...) {
		if name := m.catalog.events[s.event].Name; !named[name] {
			events, named[name] = append(events, name), true
		}
	}
	return events
}

// hottest picks, in that order, the probes that must go for the rest to be within
// budget. Those of one instruction go together, since they share its trap.
func (m *meter) hottest(attached []int, recent backend.Overhead, budget time.Duration) (hot []int) {
	type place struct {
		file   *plan.File
		offset uint64
	}
	placeOf := func(number int) place { return place{m.catalog.probes[number].file, m.catalog.probes[number].offset} }
	costs, probes := map[place]time.Duration{}, map[place][]int{}
	var left time.Duration
	for _, number := range attached {
		at := placeOf(number)
		costs[at], probes[at] = costs[at]+recent[number], append(probes[at], number)
		left += recent[number]
	}
	dearestFirst := func(a, b place) int { return cmp.Compare(costs[b], costs[a]) }
	for _, at := range slices.SortedFunc(maps.Keys(costs), dearestFirst) {
		if left <= budget {
			break
		}
		hot, left = append(hot, probes[at]...), left-costs[at]
	}
	return hot
}
