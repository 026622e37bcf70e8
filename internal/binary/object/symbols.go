package object

import (
	"debug/elf"
	"encoding/binary"
	"strings"

	"utrace/internal/binary/cursor"
)

// Symbol is an entry of .symtab or .dynsym.
type Symbol struct {
	// Name has no version, also where the table spells one out.
	Name, Version string
	// SourceFile is the file that a local symbol comes from, if the table says.
	SourceFile string
	// Address is the link-time address, or the offset of a thread-local.
	Address, Size uint64
	Type          elf.SymType
	Local         bool
	// Obsolete marks a version that only programs linked long ago can call.
	Obsolete bool
	// Imported symbols are defined by another file.
	Imported bool
}

// Symbols returns .symtab followed by .dynsym, so a name may come twice.
func (f *File) Symbols() []Symbol { return f.symbols() }

// symbolTable is a table of symbols as it lies in the file.
type symbolTable struct {
	entries []byte
	names   stringTable
	// versionOf holds, for each entry, a key of versions.
	versionOf []byte
	versions  map[uint16]string
}

func (f *File) readSymbols() []Symbol {
	static, dynamic := f.sectionSymbols(elf.SHT_SYMTAB), f.dynamicSymbols()
	symbols := make([]Symbol, 0, (len(static.entries)+len(dynamic.entries))/elf.Sym64Size)
	return dynamic.appendTo(static.appendTo(symbols))
}

func (f *File) sectionSymbols(kind elf.SectionType) symbolTable {
	section := f.ELF.SectionByType(kind)
	if section == nil || int(section.Link) >= len(f.ELF.Sections) {
		return symbolTable{}
	}
	names := f.ELF.Sections[section.Link]
	return symbolTable{entries: f.Stored(section), names: f.readStrings(names.Offset, uint64(len(f.Stored(names))))}
}

func (t symbolTable) appendTo(symbols []Symbol) []Symbol {
	const hiddenVersion = 0x8000
	var sourceFile string
	versionOf := cursor.At(t.versionOf, 0)
	for entry := t.entries; len(entry) >= elf.Sym64Size; entry = entry[elf.Sym64Size:] {
		version := versionOf.U16()
		symbol := Symbol{
			Name:     t.names.at(binary.LittleEndian.Uint32(entry)),
			Version:  t.versions[version&^hiddenVersion],
			Obsolete: version&hiddenVersion != 0,
			Address:  binary.LittleEndian.Uint64(entry[8:]),
			Size:     binary.LittleEndian.Uint64(entry[16:]),
			Type:     elf.ST_TYPE(entry[4]),
			Local:    elf.ST_BIND(entry[4]) == elf.STB_LOCAL,
			Imported: elf.SectionIndex(binary.LittleEndian.Uint16(entry[6:])) == elf.SHN_UNDEF,
		}
		switch {
		case symbol.Type == elf.STT_FILE:
			sourceFile = symbol.Name
			continue
		case symbol.Name == "":
			continue
		case symbol.Local && elf.ST_VISIBILITY(entry[5]) == elf.STV_DEFAULT:
			// A hidden symbol was made local by the linker, and follows any file.
			symbol.SourceFile = sourceFile
		}
		if at := strings.IndexByte(symbol.Name, '@'); at > 0 {
			symbol.Obsolete = !strings.HasPrefix(symbol.Name[at:], "@@")
			symbol.Name, symbol.Version = symbol.Name[:at], strings.TrimLeft(symbol.Name[at:], "@")
		}
		symbols = append(symbols, symbol)
	}
	return symbols
}
