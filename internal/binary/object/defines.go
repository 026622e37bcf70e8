package object

import (
	"debug/elf"
	"slices"

	"utrace/internal/binary/cursor"
)

// Defines reports whether the loader could bind a name to this file. It asks the
// hash table as the loader does, and so reads no other symbols.
func (f *File) Defines(name string) bool {
	table := f.dynamicTable(elf.DT_GNU_HASH)
	if table == nil {
		return slices.ContainsFunc(f.dynamicSymbols().appendTo(nil), func(s Symbol) bool {
			return s.Name == name && !s.Imported && !s.Local
		})
	}
	hash := uint32(5381)
	for _, b := range []byte(name) {
		hash = hash*33 + uint32(b)
	}
	c := cursor.At(table, 0)
	buckets, firstHashed, filterWords := uint64(c.U32()), uint64(c.U32()), uint64(c.U32())
	if buckets == 0 {
		return false
	}
	bucketsAt := 16 + 8*filterWords
	c.Seek(bucketsAt + 4*(uint64(hash)%buckets))
	index := uint64(c.U32())
	if index == 0 || index < firstHashed {
		return false
	}
	for c.Seek(bucketsAt + 4*(buckets+index-firstHashed)); c.More(); index++ {
		// The low bit of a hash marks the end of its chain.
		stored := c.U32()
		if stored|1 == hash|1 && f.dynamicSymbolDefines(index, name) {
			return true
		}
		if stored&1 != 0 {
			break
		}
	}
	return false
}

func (f *File) dynamicSymbolDefines(index uint64, name string) bool {
	symbol := cursor.At(f.dynamicTable(elf.DT_SYMTAB), index*elf.Sym64Size)
	nameOffset := uint64(symbol.U32())
	symbol.Skip(2) // Its type and visibility.
	return elf.SectionIndex(symbol.U16()) != elf.SHN_UNDEF &&
		string(nameAt(f.dynamicTable(elf.DT_STRTAB), nameOffset)) == name
}
