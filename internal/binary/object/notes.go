package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"iter"
)

// Note is one entry of a note section or segment.
type Note struct {
	Owner       string
	Type        uint32
	Description []byte
}

// Notes walks data up to its end or its first damaged entry.
func Notes(data []byte) iter.Seq[Note] {
	const headerSize = 12
	padded := func(size uint64) uint64 { return (size + 3) &^ 3 }
	return func(yield func(Note) bool) {
		for rest := data; len(rest) >= headerSize; {
			ownerSize := uint64(binary.LittleEndian.Uint32(rest))
			size := uint64(binary.LittleEndian.Uint32(rest[4:]))
			start := headerSize + padded(ownerSize)
			if start+size > uint64(len(rest)) {
				return
			}
			owner := bytes.TrimRight(rest[headerSize:headerSize+ownerSize], "\x00")
			if !yield(Note{string(owner), binary.LittleEndian.Uint32(rest[8:]), rest[start : start+size]}) {
				return
			}
			rest = rest[min(start+padded(size), uint64(len(rest))):]
		}
	}
}

// BuildID returns the GNU build-id in hex, or "".
func (f *File) BuildID() string {
	const gnuBuildID = 3
	for _, data := range f.noteAreas() {
		for note := range Notes(data) {
			if note.Owner == "GNU" && note.Type == gnuBuildID {
				return hex.EncodeToString(note.Description)
			}
		}
	}
	return ""
}

// noteAreas returns the note sections, or the note segments if there are none.
func (f *File) noteAreas() [][]byte {
	var areas [][]byte
	for _, section := range f.ELF.Sections {
		if section.Type == elf.SHT_NOTE {
			areas = append(areas, f.Stored(section))
		}
	}
	if len(areas) > 0 {
		return areas
	}
	for _, p := range f.ELF.Progs {
		if p.Type == elf.PT_NOTE {
			areas = append(areas, f.Slice(p.Off, p.Filesz))
		}
	}
	return areas
}
