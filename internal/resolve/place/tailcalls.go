package place

import (
	"debug/elf"
	"slices"
	"strings"

	"utrace/internal/binary/isa"
	"utrace/internal/binary/object"
)

// isColdPartOf reports whether a jump from f to target, in part, stays in one call.
func (c *Code) isColdPartOf(f, part Function, target uint64) bool {
	return slices.ContainsFunc(f.Cold, func(cold Range) bool { return cold.contains(target) }) ||
		f.Name != "" && strings.HasPrefix(part.Name, f.Name+".cold") ||
		part.Name == "" && c.hasFrame(target)
}

func (c *Code) inLinkageTable(address uint64) bool {
	for _, s := range c.file.ELF.Sections {
		if (strings.HasPrefix(s.Name, ".plt") || s.Name == ".iplt") && address-s.Addr < s.Size {
			return true
		}
	}
	return false
}

// Destination returns the code in this file that a call or jump leads to, also
// through the PLT or the global offset table, or 0.
func (c *Code) Destination(inst *isa.Inst) uint64 {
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

// slotOfStub returns the address of the slot that a stub of the PLT jumps through, or 0.
func (c *Code) slotOfStub(address uint64) uint64 {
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
func (c *Code) functionsIn(address uint64) (functions []uint64, name string) {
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

// isVeneer reports whether an arm64 jump leads to one instruction that the linker
// moved away, to avoid a processor's erratum, and straight back.
func (c *Code) isVeneer(jump, target uint64) bool {
	if c.machine != elf.EM_AARCH64 {
		return false
	}
	moved, _ := c.decode(target)
	back, _ := c.decode(target + 4)
	return moved.Flow == isa.Next && back.Flow == isa.Jump && back.Target == jump+4
}

// isSwitch tells an indirect jump within f from a tail call.
func (c *Code) isSwitch(f Function, address uint64, jump *isa.Inst) bool {
	if jump.Is(isa.Untracked) || c.hasFrame(address) {
		return true
	}
	b := c.body(f.bounds())
	source := *jump
	if !jump.Is(isa.Loads) {
		source = c.lastWriter(b, address, int(jump.Base))
	}
	// A pointer to a function is loaded, never summed. A table that is indexed
	// holds either cases or functions.
	return source.Is(isa.Adds) || source.Is(isa.Indexed) && c.isPointedInto(b)
}

// lastWriter returns a zero Inst unless the register is set shortly before address.
func (c *Code) lastWriter(b *body, address uint64, register int) isa.Inst {
	const reach = 12
	for range reach {
		var ok bool
		if address, ok = b.previous(address); !ok {
			break
		}
		inst, _ := c.decode(address)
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
func (c *Code) isPointedInto(b *body) bool {
	t := c.fileTargets()
	for address := b.Start + 1; address < b.End; address++ {
		if b.startsInstruction(address) && !b.entered.has(address-b.Start) && t.has(address) {
			return true
		}
	}
	return false
}
