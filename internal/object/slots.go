package object

import (
	"debug/elf"

	"utrace/internal/cursor"
)

// AddressSlot returns the word in which the loader puts the address of the
// variable that the file defines at address. The file's own code goes through
// it, because the program may hold the live copy of a library's variable.
func (f *File) AddressSlot(address uint64) (slot uint64, ok bool) {
	return f.findSlot(uint32(elf.R_X86_64_GLOB_DAT), uint32(elf.R_AARCH64_GLOB_DAT), address)
}

// ThreadOffsetSlot returns the word in which the loader puts the distance from
// the thread pointer to the thread-local at offset in the file's block.
func (f *File) ThreadOffsetSlot(offset uint64) (slot uint64, ok bool) {
	return f.findSlot(uint32(elf.R_X86_64_TPOFF64), uint32(elf.R_AARCH64_TLS_TPREL64), offset)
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

func (f *File) findSlot(x86Type, armType uint32, target uint64) (slot uint64, ok bool) {
	wanted := x86Type
	if f.ELF.Machine == elf.EM_AARCH64 {
		wanted = armType
	}
	table, symbols := f.dynamicTable(elf.DT_RELA), f.dynamicTable(elf.DT_SYMTAB)
	for size := range f.dynamicValues(elf.DT_RELASZ) {
		table = table[:min(size, uint64(len(table)))]
	}
	for c := cursor.At(table, 0); c.More(); {
		slot, kind, index, addend := c.U64(), c.U32(), uint64(c.U32()), c.U64()
		if kind != wanted {
			continue
		}
		symbol := cursor.At(symbols, index*elf.Sym64Size+6)
		defined := elf.SectionIndex(symbol.U16()) != elf.SHN_UNDEF || index == 0
		if defined && symbol.U64()+addend == target && !symbol.Failed() && !c.Failed() {
			return slot, true
		}
	}
	return 0, false
}
