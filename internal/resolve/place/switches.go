package place

import (
	"encoding/binary"
	"slices"

	"utrace/internal/binary/isa"
)

// isSwitch tells an indirect jump within f from a tail call.
func (x *branchIndex) isSwitch(f Function, address uint64, jump *isa.Inst) bool {
	if jump.Is(isa.Untracked) || x.hasFrame(address) {
		return true
	}
	b := x.body(f.bounds())
	source := *jump
	if !jump.Is(isa.Loads) {
		source = x.lastWriter(b, address, int(jump.Base))
	}
	// A pointer to a function is loaded, never summed. A table that is indexed
	// holds either cases or functions.
	return source.Is(isa.Adds) || source.Is(isa.Indexed) && x.isPointedInto(b)
}

// lastWriter returns a zero Inst unless the register is set shortly before address.
func (x *branchIndex) lastWriter(b *body, address uint64, register int) isa.Inst {
	const reach = 12
	for range reach {
		var ok bool
		address, ok = b.previous(address)
		if !ok {
			break
		}
		inst, _ := x.decode(address)
		if inst.Flow != isa.Next {
			break
		}
		if inst.Writes.Has(register) {
			return inst
		}
	}
	return isa.Inst{}
}

// isPointedInto reports whether b has an instruction that the file refers to
// although none of b's own branches leads there.
func (x *branchIndex) isPointedInto(b *body) bool {
	t := x.fileTargets()
	for address := b.Start + 1; address < b.End; address++ {
		if b.startsInstruction(address) && !b.entered.has(address-b.Start) && t.has(address) {
			return true
		}
	}
	return false
}

// enterSwitchCases marks in b the targets of the indirect jumps of part. Every
// address that part forms is taken for a table of offsets from itself, for as
// long as its entries lead to code. Tables of pointers are left to fileTargets.
func (x *branchIndex) enterSwitchCases(b, part *body) {
	if !part.jumpsIndirectly {
		return
	}
	// An offset from a label can lead anywhere.
	b.opaque = b.opaque || part.takesLabels || !part.sound
	const maxCases = 1 << 16
	slices.Sort(part.tables)
	part.tables = slices.Compact(part.tables)
	for _, table := range part.tables {
		entries := x.file.BytesAt(table)
		for entries = entries[:min(len(entries), 4*maxCases)]; len(entries) >= 4; entries = entries[4:] {
			target := table + uint64(int32(binary.LittleEndian.Uint32(entries)))
			if b.startsInstruction(target) {
				b.enter(target)
			} else if !x.fileTargets().covers(target) {
				break
			}
		}
	}
}
