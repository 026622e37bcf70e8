package place

import (
	"iter"
	"strings"

	"utrace/internal/binary/object"
)

// aliasesOf returns the other addresses that a call of the function at start can
// name: the slots that the loader points at it, and their stubs in the PLT.
func (c *CallTargets) aliasesOf(start uint64) []uint64 {
	if c.aliases != nil {
		return c.aliases[start]
	}
	c.aliases = map[uint64][]uint64{}
	stubs := c.stubsBySlot()
	for _, slots := range []iter.Seq[object.Slot]{c.file.FunctionSlots(), c.file.Pointers()} {
		for slot := range slots {
			if slot.Defined && slot.Kind == object.AddressSlot && c.file.IsCode(slot.Target) {
				c.aliases[slot.Target] = append(append(c.aliases[slot.Target], slot.Address), stubs[slot.Address]...)
			}
		}
	}
	return c.aliases[start]
}

// stubsBySlot also lists addresses inside a stub, to which no call leads.
func (c *CallTargets) stubsBySlot() map[uint64][]uint64 {
	const alignment = 8
	stubs := map[uint64][]uint64{}
	budget := maxCachedCode
	for _, s := range c.file.ELF.Sections {
		if !strings.HasPrefix(s.Name, ".plt") {
			continue
		}
		for at := s.Addr; at-s.Addr < s.Size && budget > 0 && c.file.IsCode(at); at += alignment {
			slot := c.slotOfStub(at)
			stubs[slot], budget = append(stubs[slot], at), budget-alignment
		}
	}
	return stubs
}
