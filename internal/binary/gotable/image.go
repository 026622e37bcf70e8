package gotable

import (
	"debug/elf"
	"encoding/binary"
	"sort"

	"utrace/internal/binary/object"
)

// Image reads a file's data as it is after loading at its link-time address.
type Image struct {
	*object.File
	relocations []byte
}

// NewImage reads nothing yet.
func NewImage(file *object.File) Image {
	return Image{file, file.Stored(file.ELF.Section(".rela.dyn"))}
}

// Word returns the eight bytes at address, or 0 if the file has none there.
func (m Image) Word(address uint64) uint64 {
	data := m.BytesAt(address)
	if len(data) < 8 {
		return 0
	}
	if word := binary.LittleEndian.Uint64(data); word != 0 {
		return word
	}
	return m.relocated(address)
}

// relocated serves linkers that leave zeros where the loader will write. They
// put the relative relocations first, in order.
func (m Image) relocated(address uint64) uint64 {
	const entrySize = 24
	field := func(i, n int) uint64 { return binary.LittleEndian.Uint64(m.relocations[entrySize*i+8*n:]) }
	isRelative := func(i int) bool {
		return field(i, 1) == uint64(elf.R_X86_64_RELATIVE) || field(i, 1) == uint64(elf.R_AARCH64_RELATIVE)
	}
	count := len(m.relocations) / entrySize
	i := sort.Search(count, func(i int) bool { return !isRelative(i) || field(i, 0) >= address })
	if i == count || !isRelative(i) || field(i, 0) != address {
		return 0
	}
	return field(i, 2)
}
