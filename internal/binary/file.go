// Package binary is the one way to open a program or a library. A File joins what
// the packages below this one read: symbols, unwind tables, Go's function table
// and SDT markers, and with package dwarf, the separate debug file and DWARF.
package binary

import (
	"debug/elf"
	"slices"
	"sync"

	"utrace/internal/binary/cfi"
	"utrace/internal/binary/gotable"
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
	goTable   func() *gotable.Table
	markers   func() []sdt.Marker
	functions *FunctionTable
	debug     debugState
}

// New reads nothing yet. The caller keeps file and finder, and closes them.
func New(file *object.File, finder *debugfile.Finder) *File {
	return &File{
		File:    file,
		ABI:     isa.ABIOf(file.ELF.Machine),
		finder:  finder,
		frames:  cfi.Load(file),
		goTable: sync.OnceValue(func() *gotable.Table { return gotable.Load(file) }),
		markers: sync.OnceValue(func() []sdt.Marker { return sdt.Markers(file) }),
	}
}

// Frames is the file's own call frame information.
func (f *File) Frames() *cfi.Table { return f.frames }

// GoTable is nil if the file has no Go code.
func (f *File) GoTable() *gotable.Table { return f.goTable() }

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

// GoSource returns the source file of a function that Go's table lists.
func (f *File) GoSource(function *Function) string {
	frames := f.GoTable().Frames(function.Start)
	if len(frames) == 0 {
		return ""
	}
	return frames[len(frames)-1].File
}
