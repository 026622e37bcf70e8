package debuginfo

import (
	"cmp"
	"slices"

	"utrace/internal/binary/isa"
	"utrace/internal/binary/object"
	"utrace/internal/dwarf/dwarfdata"
)

// flow is the control flow of one out-of-line function, by instruction.
type flow struct {
	nodes []node
	entry int
	// unreferenced instructions are reached by jump tables or exceptions.
	unreferenced []int
	// cases are the unreferenced instructions that are no landing pads.
	cases []int
}

// node is one instruction.
type node struct {
	address, end, target       uint64
	flow                       isa.Flow
	isNop, isTarget, isShuffle bool
}

func (n node) jumps() bool { return n.flow == isa.Branch || n.flow == isa.Jump }

func (n node) goesBack() bool { return n.jumps() && n.target <= n.address }

func (b *body) controlFlow() *flow {
	if b.flow == nil {
		data := b.unit.data
		b.flow = newFlow(data.File, b.root.Ranges, b.root.Start().Address, func(start uint64) []uint64 {
			pads, _ := data.Unwinding().LandingPads(start)
			return pads
		})
	}
	return b.flow
}

func newFlow(file *object.File, ranges []dwarfdata.Range, entry uint64, landingPads func(start uint64) []uint64) *flow {
	f, abi := &flow{}, isa.ABIOf(file.ELF.Machine)
	ranges = slices.SortedFunc(slices.Values(ranges), func(a, b dwarfdata.Range) int {
		return cmp.Compare(a.Start, b.Start)
	})
	var pads []uint64
	var address uint64
	for _, r := range ranges {
		pads = append(pads, landingPads(r.Start)...)
		address = max(address, r.Start)
		var inst isa.Inst
		for code := file.BytesAt(address); address < r.End && inst.Decode(file.ELF.Machine, code, address); {
			end := address + uint64(inst.Length)
			n := node{address: address, end: end, target: inst.Target, flow: inst.Flow, isNop: inst.Is(isa.Nop)}
			n.isShuffle = isShuffle(&inst, abi)
			f.nodes = append(f.nodes, n)
			address, code = end, code[inst.Length:]
		}
	}
	f.entry = f.index(entry)
	f.findUnreferenced(pads)
	return f
}

func (f *flow) findUnreferenced(pads []uint64) {
	for _, n := range f.nodes {
		if target := f.index(n.target); target >= 0 && n.jumps() {
			f.nodes[target].isTarget = true
		}
	}
	reached := false
	for i, n := range f.nodes {
		reached = reached || n.isTarget || i == f.entry
		isPad := slices.Contains(pads, n.address)
		if isPad || !reached && !n.isNop {
			f.unreferenced, reached = append(f.unreferenced, i), true
			if !isPad {
				f.cases = append(f.cases, i)
			}
		}
		reached = reached && f.fallsThrough(i)
	}
}

// index returns the number of the instruction at address, or -1.
func (f *flow) index(address uint64) int {
	i, found := slices.BinarySearchFunc(f.nodes, address, func(n node, address uint64) int {
		return cmp.Compare(n.address, address)
	})
	if !found {
		return -1
	}
	return i
}

func (f *flow) fallsThrough(i int) bool {
	switch f.nodes[i].flow {
	case isa.Jump, isa.IndirectJump, isa.Return, isa.Halt:
		return false
	}
	return i+1 < len(f.nodes) && f.nodes[i+1].address == f.nodes[i].end
}

// appendSuccessors adds the instructions that can run right after i.
func (f *flow) appendSuccessors(list []int, i int) []int {
	switch n := f.nodes[i]; n.flow {
	case isa.Branch, isa.Jump:
		if target := f.index(n.target); target >= 0 {
			list = append(list, target)
		}
	case isa.IndirectJump:
		list = append(list, f.cases...)
	}
	if f.fallsThrough(i) {
		list = append(list, i+1)
	}
	return list
}

// explore visits each instruction that control can reach from starts, and goes
// past it if visit returns true.
func (f *flow) explore(starts []int, visit func(n int) bool) {
	seen := make([]bool, len(f.nodes))
	for pending := slices.Clone(starts); len(pending) > 0; {
		i := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if i < 0 || seen[i] {
			continue
		}
		seen[i] = true
		if visit(i) {
			pending = f.appendSuccessors(pending, i)
		}
	}
}

// firstOf returns those of addresses that control can reach without passing
// another of them, in order.
func (f *flow) firstOf(addresses []uint64) []uint64 {
	for _, starts := range [][]int{{f.entry}, f.unreferenced} {
		var first []uint64
		f.explore(starts, func(i int) bool {
			found := slices.Contains(addresses, f.nodes[i].address)
			if found {
				first = append(first, f.nodes[i].address)
			}
			return !found
		})
		if len(first) > 0 {
			slices.Sort(first)
			return first
		}
	}
	return []uint64{slices.Min(addresses)}
}

// leads reports whether control can go on from one address to another, without
// passing any instruction that stops it.
func (f *flow) leads(from, to uint64, stops func(node) bool) bool {
	start := f.index(from)
	if start < 0 {
		return false
	}
	found := false
	f.explore(f.appendSuccessors(nil, start), func(i int) bool {
		found = found || f.nodes[i].address == to
		return !found && !stops(f.nodes[i])
	})
	return found
}

// leavesLoop reports whether just one way out of a branch leads back to it.
func (f *flow) leavesLoop(branch node, stops func(node) bool) bool {
	returns := func(from uint64) bool {
		i := f.index(from)
		return i >= 0 && !stops(f.nodes[i]) && (from == branch.address || f.leads(from, branch.address, stops))
	}
	return returns(branch.target) != returns(branch.end)
}

// pastPadding skips the no-ops that align a loop. LLVM counts them as the start
// of the code after them, although they run once or never.
func (u *unit) pastPadding(address uint64) uint64 {
	const alignment = 16
	file, end := u.data.File, address
	var inst isa.Inst
	for end%alignment != 0 && inst.Decode(file.ELF.Machine, file.BytesAt(end), end) && inst.Is(isa.Nop) {
		end += uint64(inst.Length)
	}
	if end%alignment != 0 {
		return address
	}
	return end
}

// followsOnce reports whether control that enters at start always comes to end,
// and nothing else does.
func (f *flow) followsOnce(start, end uint64) bool {
	for _, n := range f.nodes {
		inside := n.address >= start && n.address < end
		if n.jumps() && inside != (n.target > start && n.target <= end) ||
			inside && (n.flow == isa.IndirectJump || n.flow == isa.Return) {
			return false
		}
	}
	return f.index(end) >= 0
}

// JumpsOut returns where an out-of-line function's direct tail calls go.
func (s *Scope) JumpsOut() []uint64 {
	var targets []uint64
	for _, n := range s.body.controlFlow().nodes {
		if n.jumps() && (!s.Contains(n.target) || n.target == s.Start().Address) {
			targets = append(targets, n.target)
		}
	}
	return targets
}
