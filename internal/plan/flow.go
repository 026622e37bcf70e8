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

// leadsTo returns where the function at start calls or jumps to, outside itself.
func (b *binary) leadsTo(start uint64) []uint64 {
	var targets []uint64
	var inst isa.Inst
	f, _ := b.code.FunctionAt(start)
	for address := start; address < f.End && inst.Decode(b.file.ELF.Machine, b.file.BytesAt(address), address); address += uint64(inst.Length) {
		if (inst.Flow == isa.Call || inst.Flow == isa.Jump || inst.Flow == isa.Branch) && (inst.Target < start || inst.Target >= f.End) {
			targets = append(targets, inst.Target)
		}
	}
	return targets
}
