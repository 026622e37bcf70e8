package plan

import "utrace/internal/isa"

// runsStraightTo reports whether the code at start reaches target with no jump.
func (b *binary) runsStraightTo(start, target uint64) bool {
	var inst isa.Inst
	for start < target && inst.Decode(b.file.ELF.Machine, b.file.BytesAt(start), start) && (inst.Flow == isa.Next || inst.Flow == isa.Branch) {
		start += uint64(inst.Length)
	}
	return start == target
}

// leadsTo reports whether f calls target or jumps to it.
func (b *binary) leadsTo(f *function, target uint64) bool {
	var inst isa.Inst
	for address := f.start; address < f.end; address += uint64(inst.Length) {
		if !inst.Decode(b.file.ELF.Machine, b.file.BytesAt(address), address) {
			break
		}
		if (inst.Flow == isa.Call || inst.Flow == isa.Jump) && inst.Target == target {
			return true
		}
	}
	return false
}
