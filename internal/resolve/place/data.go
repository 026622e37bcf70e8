package place

import (
	"debug/elf"
	"encoding/binary"
	"iter"
	"slices"

	"utrace/internal/binary/object"
)

func byAddress(slots iter.Seq[object.Slot]) map[uint64]object.Slot {
	table := map[uint64]object.Slot{}
	for slot := range slots {
		table[slot.Address] = slot
	}
	return table
}

// slotAt has no Kind unless address is in the global offset table.
func (c *CallTargets) slotAt(address uint64) object.Slot {
	if c.slots == nil {
		c.slots = byAddress(c.file.FunctionSlots())
	}
	return c.slots[address]
}

// WordAt is a word of data as the program finds it at its start.
func (c *CallTargets) WordAt(address uint64) (value uint64, known bool) {
	if c.pointers == nil {
		c.pointers = byAddress(c.file.Pointers())
	}
	if pointer, ok := c.pointers[address]; ok {
		return pointer.Target, pointer.Defined
	}
	if data := c.file.BytesAt(address); len(data) >= 8 {
		return binary.LittleEndian.Uint64(data), true
	}
	return 0, false
}

// isConstant reports whether the program cannot change the data at address.
func (c *CallTargets) isConstant(address uint64) bool {
	return slices.ContainsFunc(c.file.ELF.Progs, func(p *elf.Prog) bool {
		return address-p.Vaddr < p.Memsz &&
			(p.Type == elf.PT_GNU_RELRO || p.Type == elf.PT_LOAD && p.Flags&elf.PF_W == 0)
	})
}
