package object

import (
	"debug/elf"
	"iter"

	"utrace/internal/binary/cursor"
)

// SlotKind is what the loader puts in a slot.
type SlotKind uint8

// The kinds.
const (
	AddressSlot      SlotKind = iota + 1
	ThreadOffsetSlot          // a thread-local's distance from the thread pointer
	ModuleSlot                // the number of a file's thread-local block, then an offset in it
	DescriptorSlot            // a function that finds a thread-local, then its argument
	ResolvedSlot              // what the IFUNC resolver at Target returns
)

// Slot is a place in the global offset table.
type Slot struct {
	Kind    SlotKind
	Address uint64
	// Symbol is "" for something private to the file.
	Symbol string
	// Defined is set if the file itself has the variable, at the address or
	// thread-local offset Target.
	Defined bool
	Target  uint64
	// IsFunction is false where the file does not say.
	IsFunction bool
}

// IsProgram tells a program, whose thread-locals lie at a fixed place, from a library.
func (f *File) IsProgram() bool {
	for flags := range f.dynamicValues(elf.DT_FLAGS_1) {
		if elf.DynFlag1(flags)&elf.DF_1_PIE != 0 {
			return true
		}
	}
	return f.ELF.Type == elf.ET_EXEC || f.Interpreter() != "" && len(f.DynamicStrings(elf.DT_SONAME)) == 0
}

// Slots yields the slots through which the file's code reaches variables.
func (f *File) Slots() iter.Seq[Slot] { return f.slots(slotKind) }

// FunctionSlots yields the slots through which it may call functions.
func (f *File) FunctionSlots() iter.Seq[Slot] { return f.slots(functionSlotKind) }

// Pointers yields the words of data that the loader sets to an address.
func (f *File) Pointers() iter.Seq[Slot] {
	return f.slots(func(relocation uint32) SlotKind {
		switch relocation {
		case uint32(elf.R_X86_64_RELATIVE), uint32(elf.R_AARCH64_RELATIVE),
			uint32(elf.R_X86_64_64), uint32(elf.R_AARCH64_ABS64):
			return AddressSlot
		}
		return 0
	})
}

func (f *File) slots(kindOf func(relocation uint32) SlotKind) iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		symbols, names := f.dynamicTable(elf.DT_SYMTAB), f.dynamicNames()
		tables := [][]byte{f.dynamicTable(elf.DT_RELA), f.dynamicTable(elf.DT_JMPREL)}
		for i, sizeTag := range []elf.DynTag{elf.DT_RELASZ, elf.DT_PLTRELSZ} {
			for size := range f.dynamicValues(sizeTag) {
				tables[i] = tables[i][:min(size, uint64(len(tables[i])))]
			}
			for c := cursor.At(tables[i], 0); c.More(); {
				address, kind, index, addend := c.U64(), kindOf(c.U32()), uint64(c.U32()), c.U64()
				if kind == 0 {
					continue
				}
				symbol := cursor.At(symbols, index*elf.Sym64Size)
				name := names.at(symbol.U32())
				symbolType := elf.ST_TYPE(symbol.U8())
				if symbolType == elf.STT_GNU_IFUNC {
					kind = ResolvedSlot
				}
				symbol.Skip(1)
				defined := elf.SectionIndex(symbol.U16()) != elf.SHN_UNDEF || index == 0
				isFunction := kind == ResolvedSlot || symbolType == elf.STT_FUNC
				slot := Slot{kind, address, name, defined, symbol.U64() + addend, isFunction}
				if !symbol.Failed() && !c.Failed() && !yield(slot) {
					return
				}
			}
		}
	}
}

// slotKind needs no machine: the two number their relocations far apart.
func slotKind(relocation uint32) SlotKind {
	switch relocation {
	case uint32(elf.R_X86_64_GLOB_DAT), uint32(elf.R_AARCH64_GLOB_DAT):
		return AddressSlot
	case uint32(elf.R_X86_64_TPOFF64), uint32(elf.R_AARCH64_TLS_TPREL64):
		return ThreadOffsetSlot
	case uint32(elf.R_X86_64_DTPMOD64), uint32(elf.R_AARCH64_TLS_DTPMOD64):
		return ModuleSlot
	case uint32(elf.R_X86_64_TLSDESC), uint32(elf.R_AARCH64_TLSDESC):
		return DescriptorSlot
	}
	return 0
}

func functionSlotKind(relocation uint32) SlotKind {
	switch relocation {
	case uint32(elf.R_X86_64_JMP_SLOT), uint32(elf.R_AARCH64_JUMP_SLOT),
		uint32(elf.R_X86_64_GLOB_DAT), uint32(elf.R_AARCH64_GLOB_DAT):
		return AddressSlot
	case uint32(elf.R_X86_64_IRELATIVE), uint32(elf.R_AARCH64_IRELATIVE):
		return ResolvedSlot
	}
	return 0
}
