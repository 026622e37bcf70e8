package resolve

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"utrace/internal/binary/cfi"
	"utrace/internal/binary/gotable"
	"utrace/internal/binary/isa"
	"utrace/internal/binary/linkage"
	"utrace/internal/binary/object"
	"utrace/internal/binary/sdt"
	"utrace/internal/binary/symname"
	"utrace/internal/plan"
	"utrace/internal/resolve/place"
	"utrace/internal/spec"
)

// binary is one target file. All that is known of it is read on first use.
type binary struct {
	*builder
	file    *object.File
	planned *plan.File
	abi     *isa.ABI
	code    *place.Code

	frames   func() *cfi.Table
	goTable  func() *gotable.Table
	markers  func() []sdt.Marker
	operands *sdt.Compiler
	linkage  *linkage.Table
	readable map[string]string
	table    *functionTable
	// implementers maps code that an IFUNC may choose to the IFUNCs that do.
	implementers map[uint64][]*function
	globals      map[string]func() (global, error)
	debug        debugState
}

func (b *builder) binary(file *object.File) *binary {
	if known := b.binaries[file]; known != nil {
		return known
	}
	bin := &binary{
		builder:  b,
		file:     file,
		planned:  &plan.File{Path: file.Path, Descriptor: file.Descriptor(), Opened: file.Opened()},
		globals:  map[string]func() (global, error){},
		readable: map[string]string{},
		abi:      isa.ABIOf(file.ELF.Machine),
		frames:   sync.OnceValue(func() *cfi.Table { return cfi.Load(file) }),
		goTable:  sync.OnceValue(func() *gotable.Table { return gotable.Load(file) }),
		markers:  sync.OnceValue(func() []sdt.Marker { return sdt.Markers(file) }),
	}
	bin.code = place.New(file, b.options.Placement, bin.codeAt)
	bin.operands = sdt.NewCompiler(file, sync.OnceValue(bin.symbols))
	bin.linkage = linkage.New(file, bin.operands.ThreadBlock())
	b.binaries[file] = bin
	return bin
}

// symbols returns the file's own symbols and those that were stripped from it.
func (b *binary) symbols() []object.Symbol {
	return append(slices.Clip(b.file.Symbols()), b.finder.Symbols(b.file)...)
}

func (b *binary) functions() *functionTable {
	if b.table == nil {
		b.table = newFunctionTable(b.file, b.goTable(), b.file.Symbols(), b.finder.Symbols(b.file))
	}
	return b.table
}

// codeAt tells the placer which function holds address.
func (b *binary) codeAt(address uint64) (place.Function, bool) {
	f := b.functions().at(address)
	if f == nil {
		return place.Function{}, false
	}
	return b.extent(f), true
}

func (b *binary) extent(f *function) place.Function {
	return place.Function{Name: f.symbol, Start: f.start, End: f.end, Go: f.isGo, Cold: b.functions().coldParts(f)}
}

// shown is a function's symbol as reports spell it.
func (b *binary) shown(symbol string) string {
	if b.options.NoDemangle || !symname.IsMangled(symbol) {
		return symbol
	}
	function, piece := symname.Split(symbol)
	readable, known := b.readable[function]
	if !known {
		readable = symname.Readable(function)
		b.readable[function] = readable
	}
	if piece == symname.Whole {
		return readable
	}
	return readable + strings.TrimPrefix(symbol, function)
}

// label names address as a point, within f if that holds it.
func (b *binary) label(address uint64, f *function) (label, functionName string) {
	if f == nil || address < f.start || address > f.start && address >= f.end {
		f = b.functions().at(address)
	}
	if f == nil {
		return fmt.Sprintf("%#x", address), ""
	}
	functionName = b.shown(f.symbol)
	point := spec.Point{Kind: spec.FunctionOffset, Name: spec.Exactly(functionName), Offset: address - f.start}
	if f.hasNamesake {
		point.File = f.sourceFile
	}
	return point.String(), functionName
}
