package place

import (
	"debug/elf"
	"slices"

	"utrace/internal/isa"
)

// Implementations returns, in order, the functions whose addresses an IFUNC
// resolver forms, itself or in the helpers that it calls.
func (c *Code) Implementations(resolver Function) []uint64 {
	const helperDepth = 1
	found := c.functionsFormed(c.sized(resolver).bounds(), helperDepth)
	slices.Sort(found)
	return slices.Compact(found)
}

func (c *Code) functionsFormed(bounds Range, depth int) []uint64 {
	var found, helpers []uint64
	var pages pageRegisters
	b := c.body(bounds)
	for address := b.Start; address < b.decodedEnd; {
		inst, _ := c.decode(address)
		address += uint64(inst.Length)
		target, formed := pages.formedBy(&inst)
		// In position-independent code an immediate is only a number.
		if formed && (c.file.ELF.Type == elf.ET_EXEC || !inst.Is(isa.Immediate)) && c.startsFunction(target) {
			found = append(found, target)
		}
		if (inst.Flow == isa.Call || inst.Flow == isa.Jump || inst.Flow == isa.Branch) && !b.contains(inst.Target) {
			helpers = append(helpers, inst.Target)
		}
	}
	const maxHelpers = 8
	if depth == 0 || len(helpers) > maxHelpers {
		return found
	}
	for _, helper := range helpers {
		if bounds, ok := c.boundsAt(helper); ok {
			found = append(found, c.functionsFormed(bounds, depth-1)...)
		}
	}
	return found
}

func (c *Code) startsFunction(address uint64) bool {
	if !c.file.IsCode(address) {
		return false
	}
	if start, _, ok := c.frames.Range(address); ok && start == address {
		return true
	}
	f, ok := c.functionAt(address)
	return ok && f.Start == address
}
