package object

import (
	"debug/elf"
	"encoding/binary"
)

// Imports returns the names that the loader has to find in other files. Unlike
// Symbols, it does not read those that the file defines, which can be megabytes.
func (f *File) Imports() map[string]bool {
	imports := map[string]bool{}
	entries, names := f.Stored(f.ELF.SectionByType(elf.SHT_DYNSYM)), f.dynamicTable(elf.DT_STRTAB)
	if entries == nil {
		entries = f.dynamicTable(elf.DT_SYMTAB)
		entries = entries[:min(uint64(len(entries)), f.countDynamicSymbols()*elf.Sym64Size)]
	}
	for ; len(entries) >= elf.Sym64Size; entries = entries[elf.Sym64Size:] {
		if elf.SectionIndex(binary.LittleEndian.Uint16(entries[6:])) == elf.SHN_UNDEF {
			imports[string(nameAt(names, uint64(binary.LittleEndian.Uint32(entries))))] = true
		}
	}
	return imports
}
