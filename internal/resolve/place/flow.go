package place

import "utrace/internal/binary/isa"

// RunsStraightTo reports whether the code at start reaches target with no jump.
func (c *Code) RunsStraightTo(start, target uint64) bool {
	var inst isa.Inst
	for start < target && inst.Decode(c.machine, c.file.BytesAt(start), start) && (inst.Flow == isa.Next || inst.Flow == isa.Branch) {
		start += uint64(inst.Length)
	}
	return start == target
}

// Callees returns where the function at start calls or jumps to, outside itself.
func (c *Code) Callees(start uint64) []uint64 {
	f, _ := c.FunctionAt(start)
	targets, _ := c.Departures(start, f.End)
	return targets
}

// Departures are the targets outside a range of code; the first of them are
// certain, since no conditional branch comes before.
func (c *Code) Departures(start, end uint64) (targets []uint64, certain int) {
	var inst isa.Inst
	branched := false
	for address := start; address < end && inst.Decode(c.machine, c.file.BytesAt(address), address); address += uint64(inst.Length) {
		branched = branched || inst.Flow == isa.Branch
		if target := c.Destination(&inst); target != 0 && (target < start || target >= end) {
			targets = append(targets, target)
		}
		if !branched {
			certain = len(targets)
		}
	}
	return targets, certain
}
