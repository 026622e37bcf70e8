package object

import (
	"debug/elf"
	"encoding/binary"
	"slices"
)

// AddressesOf looks up a few variables in .symtab without building the list of
// all symbols. It returns nil unless it finds every one.
func (f *File) AddressesOf(names ...string) []uint64 {
	section := f.ELF.SectionByType(elf.SHT_SYMTAB)
	if section == nil || int(section.Link) >= len(f.ELF.Sections) {
		return nil
	}
	table := f.Stored(f.ELF.Sections[section.Link])
	addresses := make([]uint64, len(names))
	for entries := f.Stored(section); len(entries) >= elf.Sym64Size; entries = entries[elf.Sym64Size:] {
		if elf.ST_TYPE(entries[4]) != elf.STT_OBJECT {
			continue
		}
		if i := slices.Index(names, string(nameAt(table, uint64(binary.LittleEndian.Uint32(entries))))); i >= 0 {
			addresses[i] = binary.LittleEndian.Uint64(entries[8:])
			if !slices.Contains(addresses, 0) {
				return addresses
			}
		}
	}
	return nil
}
