// Package binary is the one way to open a program or a library. A File joins what
// the packages below this one read: symbols, unwind tables, Go's function table
// and SDT markers, and with package dwarf, the separate debug file and DWARF.
package binary

import (
	"debug/elf"
	"errors"
	"slices"
	"sync"

	"utrace/internal/binary/cfi"
	"utrace/internal/binary/gotable"
	"utrace/internal/binary/gotype"
	"utrace/internal/binary/isa"
	"utrace/internal/binary/object"
	"utrace/internal/binary/sdt"
	"utrace/internal/dwarf/debugfile"
)

// File is an ELF file with all that is known of it, each part read on first use.
// Frames, GoTable and Markers may be called from several goroutines at once.
// The other methods share the debugfile.Finder, and may not.
type File struct {
	*object.File
	ABI *isa.ABI

	finder    *debugfile.Finder
	frames    *cfi.Table
	goTable   func() (*gotable.Table, error)
	goTypes   func() (*gotype.Set, error)
	markers   func() []sdt.Marker
	functions *FunctionTable
	debug     debugState
}

// New reads nothing yet. The caller keeps file and finder, and closes them.
func New(file *object.File, finder *debugfile.Finder) *File {
	f := &File{
		File:    file,
		ABI:     isa.ABIOf(file.ELF.Machine),
		finder:  finder,
		frames:  cfi.Load(file),
		goTable: sync.OnceValues(func() (*gotable.Table, error) { return gotable.Load(file) }),
		markers: sync.OnceValue(func() []sdt.Marker { return sdt.Markers(file) }),
	}
	f.goTypes = sync.OnceValues(func() (*gotype.Set, error) {
		if f.GoTable() == nil {
			return nil, errors.New("it is not a Go program")
		}
		return gotype.Load(file, f.GoTable())
	})
	return f
}

// Frames is the file's own call frame information.
func (f *File) Frames() *cfi.Table { return f.frames }

// Markers returns the file's SDT (USDT) markers.
func (f *File) Markers() []sdt.Marker { return f.markers() }

// StrippedSymbols returns the symbols that only a debug file or MiniDebugInfo has.
func (f *File) StrippedSymbols() []object.Symbol { return f.finder.Symbols(f.File) }

// AllSymbols returns the file's own symbols and those that were stripped from it.
func (f *File) AllSymbols() []object.Symbol {
	return append(slices.Clip(f.Symbols()), f.StrippedSymbols()...)
}

// IsStripped reports whether only the exported functions have names.
func (f *File) IsStripped() bool {
	return f.ELF.SectionByType(elf.SHT_SYMTAB) == nil && f.StrippedSymbols() == nil && f.GoTable() == nil
}

// Functions returns the code that has a name.
func (f *File) Functions() *FunctionTable {
	if f.functions == nil {
		f.functions = newFunctionTable(f.File, f.GoTable(), f.Symbols(), f.StrippedSymbols())
	}
	return f.functions
}
