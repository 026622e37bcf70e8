package gotable

import (
	"debug/elf"
	"encoding/binary"
	"sync"
)

// Words of the runtime's moduledata, which holds the table's base addresses.
// Those after wordText move between releases.
const (
	wordHeader     = 0
	wordNames      = 1
	wordFunctions  = 13
	wordLowestPC   = 20
	wordHighestPC  = 21
	wordText       = 22
	wordTypesGo118 = 35
	wordTypesGo120 = 37
	moduleWords    = 56
)

// findModule returns the table that the runtime's moduledata describes, or nil.
func findModule(image Image) *Table {
	for _, area := range moduleAreas(image) {
		data := image.BytesAt(area.Start)
		data = data[:min(uint64(len(data)), area.End-area.Start)]
		for offset := 0; offset+8*(wordText+1) <= len(data); offset += 8 {
			// The length of the names is never relocated, and rules out most places at once.
			length, capacity := data[offset+8*(wordNames+1):], data[offset+8*(wordNames+2):]
			if n := binary.LittleEndian.Uint64(length); n == 0 || n != binary.LittleEndian.Uint64(capacity) {
				continue
			}
			if t := moduleAt(image, area.Start+uint64(offset)); t != nil {
				return t
			}
		}
	}
	return nil
}

// moduleAreas lists where to look. Go 1.26 gives moduledata a section; before,
// it lay among other data.
func moduleAreas(image Image) []Range {
	var areas []Range
	for _, name := range []string{".go.module", ".noptrdata"} {
		if section := image.ELF.Section(name); section != nil {
			areas = append(areas, Range{section.Addr, section.Addr + section.Size})
		}
	}
	for _, segment := range image.ELF.Progs {
		if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_W != 0 {
			areas = append(areas, Range{segment.Vaddr, segment.Vaddr + segment.Filesz})
		}
	}
	return areas
}

// moduleAt returns nil unless the words at address agree with the table that they lead to.
func moduleAt(image Image, address uint64) *Table {
	word := func(i int) uint64 { return image.Word(address + 8*uint64(i)) }
	header := word(wordHeader)
	t := parseHeader(image.BytesAt(header))
	if t == nil || word(wordNames) != header+t.namesOffset || word(wordFunctions) != header+t.functionsOffset {
		return nil
	}
	t.text = word(wordText)
	if t.start(0) != word(wordLowestPC) || t.start(t.count) != word(wordHighestPC) ||
		!image.IsCode(t.start(0)) || !t.hasKnownRecords() {
		return nil
	}
	var laterWords []uint64
	for i := wordText + 1; i < moduleWords; i++ {
		laterWords = append(laterWords, word(i))
	}
	t.functionData = sync.OnceValue(func() []byte { return t.findFunctionData(image, laterWords) })
	types := wordTypesGo118
	if t.hasStartLines {
		types = wordTypesGo120
	}
	// Go 1.27 put a length between the start and the end. Before, the word after
	// the end was the start of the constants, which is no higher.
	t.types = Range{word(types), max(word(types+1), word(types+2))}
	return t
}

// Types is where the runtime's type descriptors should lie. Their reader checks it.
func (t *Table) Types() Range { return t.types }
