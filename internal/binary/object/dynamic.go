package object

import (
	"debug/elf"
	"iter"

	"utrace/internal/binary/cursor"
)

// The dynamic segment is read as the loader reads it, through program headers,
// so a file needs no section headers.

// DynamicStrings returns the values of a tag such as DT_NEEDED.
func (f *File) DynamicStrings(tag elf.DynTag) []string {
	var values []string
	names := f.dynamicTable(elf.DT_STRTAB)
	for offset := range f.dynamicValues(tag) {
		if value := nameAt(names, offset); len(value) > 0 {
			values = append(values, string(value))
		}
	}
	return values
}

// Interpreter is the path of the file's dynamic loader, or "".
func (f *File) Interpreter() string { return string(nameAt(f.segment(elf.PT_INTERP), 0)) }

func (f *File) segment(kind elf.ProgType) []byte {
	for _, p := range f.ELF.Progs {
		if p.Type == kind {
			return f.Slice(p.Off, p.Filesz)
		}
	}
	return nil
}

func (f *File) dynamicValues(tag elf.DynTag) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for c := cursor.At(f.segment(elf.PT_DYNAMIC), 0); c.More(); {
			found, value := elf.DynTag(c.U64()), c.U64()
			if found == elf.DT_NULL || found == tag && !yield(value) {
				return
			}
		}
	}
}

// dynamicTable returns the bytes from where a tag points to the end of the segment.
func (f *File) dynamicTable(tag elf.DynTag) []byte {
	for address := range f.dynamicValues(tag) {
		return f.BytesAt(address)
	}
	return nil
}

func (f *File) readDynamicNames() stringTable {
	for address := range f.dynamicValues(elf.DT_STRTAB) {
		offset, _ := f.Offset(address)
		for size := range f.dynamicValues(elf.DT_STRSZ) {
			return f.readStrings(offset, min(size, uint64(len(f.BytesAt(address)))))
		}
	}
	return ""
}

func (f *File) dynamicSymbols() symbolTable {
	var table symbolTable
	if f.dynamicTable(elf.DT_STRTAB) == nil {
		table = f.sectionSymbols(elf.SHT_DYNSYM) // as in a debug file
	} else {
		table = symbolTable{entries: f.Stored(f.ELF.SectionByType(elf.SHT_DYNSYM)), names: f.dynamicNames()}
	}
	if table.entries == nil {
		entries := f.dynamicTable(elf.DT_SYMTAB)
		size := min(uint64(len(entries)), f.countDynamicSymbols()*elf.Sym64Size)
		table.entries = entries[:size]
	}
	table.versionOf = f.dynamicTable(elf.DT_VERSYM)
	table.versions = definedVersions(f.dynamicTable(elf.DT_VERDEF), table.names)
	return table
}

// countDynamicSymbols asks the hash tables, since no tag gives the number.
func (f *File) countDynamicSymbols() uint64 {
	if table := f.dynamicTable(elf.DT_HASH); table != nil {
		c := cursor.At(table, 4)
		return uint64(c.U32())
	}
	c := cursor.At(f.dynamicTable(elf.DT_GNU_HASH), 0)
	buckets, firstHashed, filterWords := uint64(c.U32()), uint64(c.U32()), uint64(c.U32())
	c.Skip(4 + 8*filterWords)
	var last uint64
	for chains := c.Take(4 * buckets); chains.More(); {
		last = max(last, uint64(chains.U32()))
	}
	if last < firstHashed {
		return firstHashed
	}
	// The low bit of a hash marks the end of its chain.
	for c.Skip(4 * (last - firstHashed)); c.More() && c.U32()&1 == 0; {
		last++
	}
	return last + 1
}

func definedVersions(table []byte, names stringTable) map[uint16]string {
	const fileItself = 1
	versions := map[uint16]string{}
	for offset := uint64(0); ; {
		c := cursor.At(table, offset+2)
		flags, index := c.U16(), c.U16()
		c.Skip(6) // The number of names, and a hash.
		name := cursor.At(table, offset+uint64(c.U32()))
		next := c.U32()
		if !c.Failed() && flags&fileItself == 0 {
			versions[index] = names.at(name.U32())
		}
		if next == 0 {
			return versions
		}
		offset += uint64(next)
	}
}
