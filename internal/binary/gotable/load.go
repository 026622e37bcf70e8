package gotable

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"

	"utrace/internal/binary/cursor"
	"utrace/internal/binary/object"
)

// Words of the runtime's moduledata, which holds the table's base addresses.
const (
	wordHeader = 0
	wordNames  = 1
	wordText   = 22
	// Go 1.20 put two words before the function data.
	wordFunctionDataGo118 = 38
	wordFunctionDataGo120 = 40
	moduleWords           = 41
)

// Load returns nil if the file has no Go code, or no table that can be read.
func Load(file *object.File) *Table {
	if !slices.ContainsFunc(file.ELF.Sections, isGoSection) {
		return nil
	}
	// Go's own linker writes the values into the file too.
	image := image{file: file, relocations: file.Stored(file.ELF.Section(".rela.dyn"))}
	// Go 1.26 gives the module a section. Before, it lay among other data.
	for _, name := range []string{".go.module", ".noptrdata"} {
		if section := file.ELF.Section(name); section != nil {
			if t := image.findModule(section); t != nil {
				return t
			}
		}
	}
	return nil
}

func isGoSection(section *elf.Section) bool {
	return section.Name == ".go.buildinfo" || section.Name == ".gopclntab" || section.Name == ".note.go.buildid"
}

// image reads a file's data as it is after loading at its link-time address.
type image struct {
	file        *object.File
	relocations []byte
}

// findModule looks for a pointer to a table followed by one to that table's names.
func (m image) findModule(section *elf.Section) *Table {
	data := m.relocated(section)
	for offset := 0; offset+8*moduleWords <= len(data); offset += 8 {
		word := func(i int) uint64 { return binary.LittleEndian.Uint64(data[offset+8*i:]) }
		const longestHeader = 256
		distance := word(wordNames) - word(wordHeader)
		if distance == 0 || distance > longestHeader {
			continue
		}
		header := m.file.BytesAt(word(wordHeader))
		t := parseHeader(header)
		if t == nil || t.namesOffset != distance {
			continue
		}
		t.text, t.functionData = word(wordText), m.file.BytesAt(word(wordFunctionDataGo118))
		if t.hasStartLines {
			t.functionData = m.file.BytesAt(word(wordFunctionDataGo120))
		}
		return t
	}
	return nil
}

// relocated returns a section's bytes with relative relocations applied: some
// linkers leave zeros where the loader will write.
func (m image) relocated(section *elf.Section) []byte {
	data := bytes.Clone(m.file.Stored(section))
	for c := cursor.At(m.relocations, 0); c.More(); {
		offset, kind, addend := c.U64()-section.Addr, c.U64(), c.U64()
		relative := kind == uint64(elf.R_X86_64_RELATIVE) || kind == uint64(elf.R_AARCH64_RELATIVE)
		if relative && offset < uint64(len(data)) && offset+8 <= uint64(len(data)) {
			binary.LittleEndian.PutUint64(data[offset:], addend)
		}
	}
	return data
}
