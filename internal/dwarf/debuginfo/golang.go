package debuginfo

import (
	"slices"

	"utrace/internal/binary/isa"
	"utrace/internal/binary/object"
	"utrace/internal/dwarf/dwarfdata"
)

// GoEntries returns where control enters an inlined copy that Go's own table
// describes. Its code lies in function.
func GoEntries(file *object.File, function dwarfdata.Range, code []dwarfdata.Range) []uint64 {
	noPads := func(uint64) []uint64 { return nil }
	return newFlow(file, []dwarfdata.Range{function}, function.Start, noPads).goEntries(code)
}

// isShuffle recognises what a register allocator or the layout of blocks may
// add. Go gives such an instruction the position of whatever value it moves.
func isShuffle(inst *isa.Inst, abi *isa.ABI) bool {
	if inst.Is(isa.Loads) || inst.Is(isa.Stores) {
		return int(inst.Base) == abi.StackPointer
	}
	isCopyOrConstant := inst.Is(isa.Forms) && (inst.Base == isa.NoRegister || inst.Displacement == 0)
	return isCopyOrConstant || inst.Is(isa.Nop) || inst.Flow == isa.Jump
}

// goEntries returns instructions of which each call of an inlined copy passes one.
func (f *flow) goEntries(code []dwarfdata.Range) []uint64 {
	var starts, all []uint64
	for _, r := range code {
		all = append(all, r.Start)
		i := f.index(r.Start)
		for i >= 0 && i < len(f.nodes) && f.nodes[i].address < r.End && f.nodes[i].isShuffle {
			i++
		}
		if i >= 0 && i < len(f.nodes) && f.nodes[i].address < r.End {
			starts = append(starts, f.nodes[i].address)
		}
	}
	if len(starts) == 0 {
		return f.firstOf(all)
	}
	isOwn := func(n node) bool {
		return n.isShuffle || slices.ContainsFunc(code, func(r dwarfdata.Range) bool {
			return r.Start <= n.address && n.address < r.End
		})
	}
	var entries []uint64
	for _, first := range f.firstOf(starts) {
		entries = append(entries, f.waysInto(first, isOwn)...)
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

// waysInto returns the instruction at address, unless that is in a loop of the
// copy's own. Then it returns the caller's instructions that lead into the loop.
func (f *flow) waysInto(address uint64, isOwn func(node) bool) []uint64 {
	isOther := func(n node) bool { return !isOwn(n) }
	if !f.leads(address, address, isOther) {
		return []uint64{address}
	}
	inLoop := make([]bool, len(f.nodes))
	f.explore([]int{f.index(address)}, func(i int) bool {
		inLoop[i] = isOwn(f.nodes[i]) && f.leads(f.nodes[i].address, address, isOther)
		return inLoop[i]
	})
	var ways []uint64
	for i, n := range f.nodes {
		if inLoop[i] || !slices.ContainsFunc(f.appendSuccessors(nil, i), func(next int) bool { return inLoop[next] }) {
			continue
		}
		if n.flow == isa.Branch || n.flow == isa.IndirectJump {
			return []uint64{address} // It also runs when the copy does not.
		}
		ways = append(ways, n.address)
	}
	if len(ways) == 0 {
		return []uint64{address}
	}
	return ways
}
