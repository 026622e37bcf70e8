package place

import (
	"strings"

	"utrace/internal/binary/isa"
	"utrace/internal/binary/object"
)

// CallTargets knows where a file's calls lead once the loader has done its work:
// through the PLT, the global offset table and IFUNC resolvers.
type CallTargets struct {
	*Code
	// Each table is built when it is first needed.
	slots, pointers map[uint64]object.Slot
	aliases         map[uint64][]uint64
}

// NewCallTargets reads nothing yet.
func NewCallTargets(code *Code) *CallTargets { return &CallTargets{Code: code} }

// Callees returns where the function at start calls or jumps to, outside itself.
func (c *CallTargets) Callees(start uint64) []uint64 {
	f, _ := c.FunctionAt(start)
	targets, _ := c.Departures(start, f.End)
	return targets
}

// Departures are the targets outside a range of code; the first of them are
// certain, since no conditional branch comes before.
func (c *CallTargets) Departures(start, end uint64) (targets []uint64, certain int) {
	var inst isa.Inst
	branched := false
	for at := start; at < end && inst.Decode(c.machine, c.file.BytesAt(at), at); at += uint64(inst.Length) {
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

// Destination returns the code in this file that a call or jump leads to, also
// through the PLT or the global offset table, or 0.
func (c *CallTargets) Destination(inst *isa.Inst) uint64 {
	var slot uint64
	switch inst.Flow {
	case isa.Call, isa.Jump, isa.Branch:
		if !c.inLinkageTable(inst.Target) {
			return inst.Target
		}
		slot = c.slotOfStub(inst.Target)
	case isa.IndirectCall, isa.IndirectJump:
		slot = inst.Target
	default:
		return 0
	}
	if functions, _ := c.functionsIn(slot); len(functions) == 1 {
		return functions[0]
	}
	return 0
}

func (c *CallTargets) inLinkageTable(address uint64) bool {
	for _, s := range c.file.ELF.Sections {
		if (strings.HasPrefix(s.Name, ".plt") || s.Name == ".iplt") && address-s.Addr < s.Size {
			return true
		}
	}
	return false
}

// slotOfStub returns the address of the slot that a stub of the PLT jumps through, or 0.
func (c *CallTargets) slotOfStub(address uint64) uint64 {
	const longestStub = 6
	var page uint64
	for range longestStub {
		inst, ok := c.decode(address)
		switch {
		case !ok || inst.Flow != isa.Next:
			return inst.Target
		case inst.Is(isa.Page):
			page = inst.Target
		case inst.Is(isa.Forms) && page != 0:
			return page + uint64(inst.Displacement)
		}
		address += uint64(inst.Length)
	}
	return 0
}

// functionsIn returns the functions of this file that the loader may put in a
// slot, and the name under which another file can take their place, if any.
func (c *CallTargets) functionsIn(address uint64) (functions []uint64, name string) {
	switch slot := c.slotAt(address); {
	case !slot.Defined:
	case slot.Kind == object.ResolvedSlot:
		if found, complete := c.Implementations(Function{Start: slot.Target}); complete {
			return found, slot.Symbol
		}
	case slot.Kind == object.AddressSlot && c.startsFunction(slot.Target):
		return []uint64{slot.Target}, slot.Symbol
	}
	return nil, ""
}
