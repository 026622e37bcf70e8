// Package cfi reads call frame information from .eh_frame and .debug_frame:
// where functions begin and end, and how to get from a frame to its caller's.
// All addresses are link-time addresses. Damaged entries count as absent.
//
// It searches .eh_frame_hdr and decodes only the entry that is asked for. Delve's
// reader decodes all first: 40 ms for the 118,000 of libLLVM 19, against 0.1 ms.
package cfi

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
	"sort"
	"sync"

	"utrace/internal/binary/cursor"
	"utrace/internal/binary/object"
	"utrace/internal/dwarf/debugfile"
)

// Range is the code that one frame description covers, without End.
type Range struct{ Start, End uint64 }

// Table is a file's call frame information. It is safe for concurrent use.
type Table struct {
	// sections are tried in order. Each is read when it is first needed.
	sections []func() *section
}

// section is .eh_frame or .debug_frame.
type section struct {
	data    []byte
	address uint64
	isDebug bool
	// search is the sorted table of .eh_frame_hdr: pairs of a function's and its
	// description's distance from searchBase. Without one, index takes its place.
	search     []byte
	searchBase uint64
	index      func() []indexEntry
	// bytesAt reads the language-specific data that descriptions point to.
	bytesAt func(address uint64) []byte
}

type indexEntry struct {
	Range
	offset uint64
}

// Load reads nothing until the table is asked.
func Load(file *object.File) *Table {
	return &Table{sections: []func() *section{
		sync.OnceValue(func() *section { return loadEHFrame(file) }),
		sync.OnceValue(func() *section { return loadDebugFrame(file) }),
	}}
}

func newSection(data []byte, address uint64, isDebug bool) *section {
	s := &section{data: data, address: address, isDebug: isDebug}
	s.index = sync.OnceValue(s.scan)
	return s
}

func loadEHFrame(file *object.File) *section {
	s := newSection(nil, 0, false)
	s.bytesAt = file.BytesAt
	for _, p := range file.ELF.Progs {
		if p.Type == elf.PT_GNU_EH_FRAME {
			s.readHeader(file.Slice(p.Off, p.Filesz), p.Vaddr)
			s.data = file.BytesAt(s.address)
		}
	}
	if header := file.ELF.Section(".eh_frame"); header != nil {
		s.data, s.address = file.Stored(header), header.Addr
	}
	return s
}

func (s *section) readHeader(data []byte, address uint64) {
	c := cursor.At(data, 0)
	version, pointerEncoding, countEncoding, tableEncoding := c.U8(), c.U8(), c.U8(), c.U8()
	if version != 1 {
		return
	}
	s.address = readPointer(&c, pointerEncoding, address)
	if tableEncoding == relativeToData|formatS32 {
		count := readPointer(&c, countEncoding, address)
		s.search, s.searchBase = c.Bytes(count*8), address
	}
}

// AddDebugFile extends the table by the .debug_frame of the file that find
// returns, if any. Find is called only if the table has a gap.
func (t *Table) AddDebugFile(find func() *object.File) {
	t.sections = append(t.sections, sync.OnceValue(func() *section { return loadDebugFrame(find()) }))
}

func loadDebugFrame(file *object.File) *section {
	var data []byte
	if file != nil {
		data, _ = debugfile.OpenSection(file, ".debug_frame").All()
	}
	return newSection(data, 0, true)
}

// Range returns the bounds of the description that covers pc.
func (t *Table) Range(pc uint64) (start, end uint64, ok bool) {
	d, ok := t.find(pc)
	return d.Start, d.End, ok
}

func (t *Table) find(pc uint64) (description, bool) {
	for _, load := range t.sections {
		s := load()
		if offset, ok := s.lastBefore(pc); ok {
			if d, ok := s.description(offset); ok && d.Start <= pc && pc < d.End {
				return d, true
			}
		}
	}
	return description{}, false
}

// lastBefore returns the offset of the last description that starts at or before pc.
func (s *section) lastBefore(pc uint64) (uint64, bool) {
	if len(s.search) == 0 {
		index := s.index()
		i := sort.Search(len(index), func(i int) bool { return index[i].Start > pc })
		if i == 0 {
			return 0, false
		}
		return index[i-1].offset, true
	}
	field := func(i int) uint64 {
		return s.searchBase + uint64(int32(binary.LittleEndian.Uint32(s.search[4*i:])))
	}
	i := sort.Search(len(s.search)/8, func(i int) bool { return field(2*i) > pc })
	if i == 0 {
		return 0, false
	}
	return field(2*i-1) - s.address, true
}

func (s *section) scan() []indexEntry {
	var index []indexEntry
	for c := cursor.At(s.data, 0); c.More(); {
		offset := c.Offset()
		if entry, _ := c.Unit(); !entry.More() && !s.isDebug {
			break
		}
		// Linkers leave descriptions of discarded functions behind, at address 0.
		if d, ok := s.description(offset); ok && d.Start != 0 && d.Start < d.End {
			index = append(index, indexEntry{d.Range, offset})
		}
	}
	slices.SortFunc(index, func(a, b indexEntry) int { return cmp.Compare(a.Start, b.Start) })
	return index
}
