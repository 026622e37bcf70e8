// Package gotable reads the function table that Go's linker leaves in every
// program, stripped or not, from Go 1.18 on. All addresses are link-time addresses.
//
// debug/gosym reads the same table, but knows neither frame sizes nor inlining,
// which stacks need. It also decodes every function before the first question:
// listing those of the go command takes it three times as long and 16,000
// allocations in place of 4 (BenchmarkOpen).
package gotable

import (
	"encoding/binary"
	"sort"
	"strings"

	"utrace/internal/binary/cursor"
)

const (
	magicGo118 = 0xfffffff0
	magicGo120 = 0xfffffff1
)

// Table is a program's function table. It is safe for concurrent use until the
// file is closed. What its methods return stays valid after that.
type Table struct {
	// hasStartLines is the one change in layout that Go 1.20 made.
	hasStartLines bool
	// quantum is the unit in which the tables count code.
	quantum uint64
	count   int
	// text is the address that function entries count from.
	text uint64
	// The offsets count from the header.
	namesOffset, functionsOffset uint64
	// release is as in "go1.22", or "" if the program does not say.
	release string
	types   Range

	// These parts lie in the mapped file.
	names, unitFiles, fileNames, values, functions []byte
	// functionData gives nil if it cannot be found.
	functionData func() []byte
}

// Range is the addresses from Start up to End.
type Range struct{ Start, End uint64 }

// Function is one function of the table.
type Function struct {
	// Name has "[...]" in place of type arguments in some Go versions.
	Name string
	// End is where the next function starts, so padding is included.
	Start, End uint64
	// Asm functions are written in assembly and may follow any convention.
	Asm bool
	// Outermost functions begin a stack.
	Outermost bool
	// SwitchesStack is set if the function writes the stack pointer at will.
	SwitchesStack bool
	// DeferReturn is where a recovered panic resumes the function, or 0.
	DeferReturn uint64
}

// record is the runtime's _func. Its Name is left for those who need it to look up.
type record struct {
	Function
	nameOffset                     uint32
	frameSizes, files, lines, unit uint32
	// startLine is 0 before Go 1.20.
	startLine uint32
	// end is the offset in the table at which the record ends.
	end uint64
	// valueTables and data are arrays of 32-bit offsets.
	valueTables, data []byte
}

// parseHeader returns nil unless data starts with a table.
func parseHeader(data []byte) *Table {
	c := cursor.At(data, 0)
	magic, padding, quantum, pointerSize := c.U32(), c.U16(), c.U8(), c.U8()
	if magic != magicGo118 && magic != magicGo120 || padding != 0 || quantum == 0 || pointerSize != 8 {
		return nil
	}
	count := c.U64()
	c.Skip(16) // The number of files, and a text address that newer linkers leave out.
	t := &Table{hasStartLines: magic == magicGo120, quantum: uint64(quantum)}
	offsets := c
	t.namesOffset = offsets.U64()
	offsets.Skip(3 * 8)
	t.functionsOffset = offsets.U64()
	for _, part := range []*[]byte{&t.names, &t.unitFiles, &t.fileNames, &t.values, &t.functions} {
		start := cursor.At(data, c.U64())
		*part = start.Rest()
	}
	if c.Failed() || count >= uint64(len(t.functions))/8 {
		return nil
	}
	t.count = int(count)
	t.names = t.names[:max(0, len(t.names)-len(t.unitFiles))]
	return t
}

// Functions returns every function, in address order.
func (t *Table) Functions() []Function {
	functions := make([]Function, 0, t.count)
	names := string(t.names) // One copy serves all.
	for i := range t.count {
		if r, ok := t.record(i); ok {
			r.Name, _, _ = strings.Cut(names[r.nameOffset:], "\x00")
			functions = append(functions, r.Function)
		}
	}
	return functions
}

// FunctionAt returns the Go function around pc.
func (t *Table) FunctionAt(pc uint64) (Function, bool) {
	r, ok := t.recordAt(pc)
	r.Name = stringAt(t.names, r.nameOffset)
	return r.Function, ok
}

func (t *Table) start(i int) uint64 {
	return t.text + uint64(binary.LittleEndian.Uint32(t.functions[8*i:]))
}

func (t *Table) recordAt(pc uint64) (record, bool) {
	i := sort.Search(t.count+1, func(i int) bool { return t.start(i) > pc })
	if i == 0 || i > t.count {
		return record{}, false
	}
	return t.record(i - 1)
}

func (t *Table) record(i int) (record, bool) {
	const (
		flagTopFrame = 1 << iota
		flagWritesSP
		flagAsm
	)
	c := cursor.At(t.functions, t.recordOffset(i))
	r := record{Function: Function{Start: t.start(i), End: t.start(i + 1)}}
	c.Skip(4) // The entry again.
	r.nameOffset = c.U32()
	c.Skip(4) // The size of the arguments.
	if offset := c.U32(); offset != 0 {
		r.DeferReturn = r.Start + uint64(offset)
	}
	r.frameSizes, r.files, r.lines = c.U32(), c.U32(), c.U32()
	valueTables := uint64(c.U32())
	r.unit = c.U32()
	if t.hasStartLines {
		r.startLine = c.U32()
	}
	c.Skip(1) // An identity whose numbering differs between versions.
	flags := c.U8()
	c.Skip(1)
	data := uint64(c.U8())
	r.valueTables, r.data = c.Bytes(4*valueTables), c.Bytes(4*data)
	r.end = c.Offset()
	r.Outermost, r.SwitchesStack, r.Asm = flags&flagTopFrame != 0, flags&flagWritesSP != 0, flags&flagAsm != 0
	hasName := int(r.nameOffset) < len(t.names) && t.names[r.nameOffset] != 0
	// C code that Go's own linker placed has an entry, but no tables.
	return r, !c.Failed() && hasName && r.Start < r.End && r.frameSizes != 0
}

func (t *Table) recordOffset(i int) uint64 {
	return uint64(binary.LittleEndian.Uint32(t.functions[8*i+4:]))
}

// hasKnownRecords checks a sample: each record must repeat its function's entry,
// and end where the next begins.
func (t *Table) hasKnownRecords() bool {
	const samples, alignment = 16, 8
	for i := 0; i+1 < t.count; i += 1 + t.count/samples {
		r, _ := t.record(i)
		entry, _ := element(t.functions, t.recordOffset(i)/4)
		if t.text+uint64(entry) != r.Start || t.recordOffset(i+1)-r.end >= alignment {
			return false
		}
	}
	return t.count > 0
}

func stringAt(table []byte, offset uint32) string {
	c := cursor.At(table, uint64(offset))
	return c.CString()
}

// element reads an array of 32-bit numbers.
func element(array []byte, i uint64) (uint32, bool) {
	c := cursor.At(array, 4*i)
	return c.U32(), !c.Failed()
}
