package uprobe

import (
	"cmp"
	"slices"

	"utrace/internal/binary/isa"
	"utrace/internal/plan"
)

// maxActions is MAX_ACTIONS of bpf/work.h.
const maxActions = 32

// site is a plan's site with its place among the events.
type site struct {
	*plan.Site
	event  int
	layout *layout
	// layoutNumber is the same for sites whose records decode alike.
	layoutNumber int
}

// probe is one attachment to an instruction. Its number is its attach cookie.
type probe struct {
	// sites are the numbers of those that it serves, in the order that they run.
	sites    []int32
	file     *plan.File
	offset   uint64
	atReturn bool
	// semaphore is a file offset, or 0.
	semaphore uint64
	kind      trapKind
	// repeats marks a further attachment to the instruction of the probe before.
	repeats bool
}

// trapKind is what decides the kernel's cost for a hit.
type trapKind struct {
	cost isa.Cost
	// hooksReturn marks both halves of a kernel return probe.
	hooksReturn bool
}

// mergeSites gives sites that share an instruction one probe. Probes come
// sorted by file, in the order of files.
func mergeSites(sites []site, files []*plan.File) []probe {
	order := make([]int32, len(sites))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortStableFunc(order, func(i, j int32) int {
		a, b := sites[i], sites[j]
		if a.File != b.File {
			return slices.Index(files, a.File) - slices.Index(files, b.File)
		}
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), a.Role.Order()-b.Role.Order(), a.Jumps-b.Jumps)
	})

	var probes []probe
	for len(order) > 0 {
		first := sites[order[0]]
		shared := 1
		sharesInstruction := func(s site) bool { return s.File == first.File && s.Offset == first.Offset }
		for shared < len(order) && sharesInstruction(sites[order[shared]]) {
			shared++
		}
		probes = appendProbes(probes, sites, order[:shared])
		order = order[shared:]
	}
	return probes
}

func appendProbes(probes []probe, sites []site, shared []int32) []probe {
	first := sites[shared[0]]
	p := probe{file: first.File, offset: first.Offset, kind: trapKind{cost: first.Cost}}
	returns := len(shared)
	for i, number := range shared {
		p.semaphore = max(p.semaphore, sites[number].Semaphore)
		if sites[number].Role == plan.KernelReturn {
			returns = min(returns, i)
			p.kind.hooksReturn = true
		}
	}
	for half, numbers := range [][]int32{shared[:returns], shared[returns:]} {
		p.atReturn, p.repeats = half == 1, false
		for p.sites = range slices.Chunk(numbers, maxActions) {
			probes = append(probes, p)
			p.repeats = true
		}
	}
	return probes
}
