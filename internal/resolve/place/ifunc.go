package place

import (
	"cmp"
	"debug/elf"
	"slices"

	"utrace/internal/binary/isa"
	"utrace/internal/binary/object"
)

// Implementations returns, in order, the functions whose addresses an IFUNC
// resolver forms or loads, itself or in the helpers that it calls. They are not
// complete if it also reads pointers to functions that cannot be listed.
func (c *CallTargets) Implementations(resolver Function) (found []uint64, complete bool) {
	const helperDepth = 1
	s := choices{CallTargets: c}
	for _, part := range append([]Range{c.sized(resolver).bounds()}, resolver.Cold...) {
		s.addFormed(part, helperDepth)
	}
	slices.Sort(s.found)
	return slices.Compact(s.found), !s.incomplete
}

// choices gathers what one resolver may return.
type choices struct {
	*CallTargets
	found      []uint64
	incomplete bool
}

func (s *choices) addFormed(bounds Range, depth int) {
	var helpers []uint64
	var pages pageRegisters
	// reused are the registers that no longer hold their page.
	var reused isa.RegisterSet
	b := s.body(bounds)
	for address := b.Start; address < b.decodedEnd; {
		inst, _ := s.decode(address)
		address += uint64(inst.Length)
		target, formed := pages.formedBy(&inst)
		if !formed {
			target = s.dataReadBy(&inst, &pages, reused)
		} else if inst.Is(isa.Immediate) && s.file.ELF.Type != elf.ET_EXEC {
			target = 0 // only a number, in position-independent code
		}
		if formed && s.startsFunction(target) {
			s.found = append(s.found, target)
		} else if target != 0 && !s.file.IsCode(target) {
			s.addData(target)
		}
		switch {
		case inst.Is(isa.Page):
			reused &^= inst.Writes
		case inst.Flow == isa.Return || inst.Flow == isa.Jump:
			reused = 0
		default:
			reused |= inst.Writes
		}
		if (inst.Flow == isa.Call || inst.Flow == isa.Jump || inst.Flow == isa.Branch) && !b.contains(inst.Target) {
			helpers = append(helpers, inst.Target)
		}
	}
	const maxHelpers = 8
	if depth == 0 || len(helpers) > maxHelpers {
		return
	}
	for _, helper := range helpers {
		if bounds, ok := s.boundsAt(helper); ok {
			s.addFormed(bounds, depth-1)
		}
	}
}

// dataReadBy returns the constant address that a load starts from, or 0.
func (c *CallTargets) dataReadBy(inst *isa.Inst, p *pageRegisters, reused isa.RegisterSet) uint64 {
	switch {
	case inst.Flow != isa.Next || !inst.Is(isa.Loads):
	case inst.Base == isa.NoRegister && c.file.ELF.Type != elf.ET_EXEC:
		return inst.Target
	case inst.Base == isa.NoRegister:
		return cmp.Or(inst.Target, uint64(inst.Displacement))
	case (p.known &^ reused).Has(int(inst.Base)):
		return p.pages[inst.Base] + uint64(inst.Displacement)
	}
	return 0
}

// addData takes what the resolver reads at address, which may be a slot of the
// global offset table.
func (s *choices) addData(address uint64) {
	slot := s.slotAt(address)
	switch {
	case slot.Kind == 0:
		s.addTable(address)
	case slot.Kind == object.ResolvedSlot || !slot.Defined:
		s.incomplete = s.incomplete || slot.IsFunction
	case s.startsFunction(slot.Target):
		s.found = append(s.found, slot.Target)
	default:
		s.addTable(slot.Target)
	}
}

// addTable takes the contents of the data at address, if that is a constant array
// of functions. Only its symbol tells where it ends and another begins.
func (s *choices) addTable(address uint64) {
	const word, maxEntries, guessedEntries = 8, 64, 4
	table := object.Symbol{Address: address &^ (word - 1), Size: word * guessedEntries}
	symbols := s.file.Symbols()
	i := slices.IndexFunc(symbols, func(s object.Symbol) bool {
		return s.Type == elf.STT_OBJECT && address-s.Address < s.Size
	})
	if i >= 0 {
		table = symbols[i]
	}
	isArray := i >= 0 && s.isConstant(address) && table.Size <= word*maxEntries
	var functions []uint64
	for entry := range min(table.Size/word, maxEntries) {
		switch value, known := s.WordAt(table.Address + entry*word); {
		case known && s.startsFunction(value):
			functions = append(functions, value)
		case !known || value != 0:
			isArray = false
		}
	}
	if isArray {
		s.found = append(s.found, functions...)
	} else if len(functions) > 0 {
		s.incomplete = true
	}
}
