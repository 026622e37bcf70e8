package place

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"

	"utrace/internal/isa"
	"utrace/internal/object"
)

// Implementations returns, in order, the functions whose addresses an IFUNC
// resolver forms or takes from a table, itself or in the helpers that it calls.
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
		if !formed {
			target = dataReadBy(&inst)
		}
		if target != 0 && !c.file.IsCode(target) {
			found = append(found, c.functionsInTable(target)...)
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

// dataReadBy returns the constant address that an x86-64 load starts from, or 0.
func dataReadBy(inst *isa.Inst) uint64 {
	if inst.Flow != isa.Next || !inst.Is(isa.Loads) || inst.Base != isa.NoRegister {
		return 0
	}
	return cmp.Or(inst.Target, uint64(inst.Displacement))
}

// functionsInTable returns the contents of the constant at address, if that is an
// array of functions. Only its symbol tells where it ends and another begins.
func (c *Code) functionsInTable(address uint64) (functions []uint64) {
	const word, maxEntries = 8, 64
	if !c.isConstant(address) {
		return nil
	}
	symbols := c.file.Symbols()
	i := slices.IndexFunc(symbols, func(s object.Symbol) bool { return s.Type == elf.STT_OBJECT && address-s.Address < s.Size })
	if i < 0 || symbols[i].Size > word*maxEntries || uint64(len(c.file.BytesAt(symbols[i].Address))) < symbols[i].Size {
		return nil
	}
	table := symbols[i]
	for at := table.Address; at+word <= table.Address+table.Size; at += word {
		functions = append(functions, binary.LittleEndian.Uint64(c.file.BytesAt(at)))
	}
	for pointer := range c.file.Pointers() {
		if entry := (pointer.Address - table.Address) / word; entry < uint64(len(functions)) {
			if functions[entry] = pointer.Target; !pointer.Defined {
				return nil
			}
		}
	}
	functions = slices.DeleteFunc(functions, func(entry uint64) bool { return entry == 0 })
	if slices.ContainsFunc(functions, func(entry uint64) bool { return !c.startsFunction(entry) }) {
		return nil
	}
	return functions
}

// isConstant reports whether the program cannot change the data at address.
func (c *Code) isConstant(address uint64) bool {
	return slices.ContainsFunc(c.file.ELF.Progs, func(p *elf.Prog) bool {
		return address-p.Vaddr < p.Memsz && (p.Type == elf.PT_GNU_RELRO || p.Type == elf.PT_LOAD && p.Flags&elf.PF_W == 0)
	})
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
