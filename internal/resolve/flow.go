package resolve

import "utrace/internal/binary/isa"

// runsStraightTo reports whether the code at start reaches target with no jump.
func (b *binary) runsStraightTo(start, target uint64) bool {
	var inst isa.Inst
	for start < target && inst.Decode(b.file.ELF.Machine, b.file.BytesAt(start), start) && (inst.Flow == isa.Next || inst.Flow == isa.Branch) {
		start += uint64(inst.Length)
	}
	return start == target
}

// leadsTo returns where the function at start calls or jumps to, outside itself.
func (b *binary) leadsTo(start uint64) []uint64 {
	f, _ := b.code.FunctionAt(start)
	targets, _ := b.departures(start, f.End)
	return targets
}

// departures are the targets outside a stretch of code; the first of them are
// certain, since no conditional branch comes before.
func (b *binary) departures(start, end uint64) (targets []uint64, certain int) {
	var inst isa.Inst
	branched := false
	for address := start; address < end && inst.Decode(b.file.ELF.Machine, b.file.BytesAt(address), address); address += uint64(inst.Length) {
		branched = branched || inst.Flow == isa.Branch
		if target := b.code.Destination(&inst); target != 0 && (target < start || target >= end) {
			targets = append(targets, target)
		}
		if !branched {
			certain = len(targets)
		}
	}
	return targets, certain
}
