package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"unsafe"
)

// Symbol is an entry of .symtab or .dynsym.
type Symbol struct {
	Name string
	// Address is the link-time address, or the offset of a thread-local.
	Address, Size uint64
	Type          elf.SymType
	Local         bool
	// Imported symbols are defined by another file.
	Imported bool
}

// Symbols returns .symtab followed by .dynsym, so a name may come twice.
func (f *File) Symbols() []Symbol { return f.symbols() }

func (f *File) readSymbols() []Symbol {
	var symbols []Symbol
	for _, kind := range []elf.SectionType{elf.SHT_SYMTAB, elf.SHT_DYNSYM} {
		section := f.ELF.SectionByType(kind)
		if section == nil || int(section.Link) >= len(f.ELF.Sections) {
			continue
		}
		names := f.Stored(f.ELF.Sections[section.Link])
		for entries := f.Stored(section); len(entries) >= elf.Sym64Size; entries = entries[elf.Sym64Size:] {
			name := stringAt(names, binary.LittleEndian.Uint32(entries))
			if name == "" {
				continue
			}
			symbols = append(symbols, Symbol{
				Name:     name,
				Address:  binary.LittleEndian.Uint64(entries[8:]),
				Size:     binary.LittleEndian.Uint64(entries[16:]),
				Type:     elf.ST_TYPE(entries[4]),
				Local:    elf.ST_BIND(entries[4]) == elf.STB_LOCAL,
				Imported: elf.SectionIndex(binary.LittleEndian.Uint16(entries[6:])) == elf.SHN_UNDEF,
			})
		}
	}
	return symbols
}

// stringAt does not copy: large programs have megabytes of names.
func stringAt(table []byte, offset uint32) string {
	if uint64(offset) >= uint64(len(table)) {
		return ""
	}
	length := bytes.IndexByte(table[offset:], 0)
	if length <= 0 {
		return ""
	}
	return unsafe.String(&table[offset], length)
}
