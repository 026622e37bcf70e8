// Package variable compiles variables, as the debug info describes them at one
// point, into values that a probe can fetch. Whatever it cannot be sure of is
// unavailable, with the reason.
package variable

import (
	"debug/dwarf"
	"debug/elf"
	"slices"

	"utrace/internal/binary/cfi"
	"utrace/internal/binary/cursor"
	"utrace/internal/binary/isa"
	"utrace/internal/binary/linkage"
	"utrace/internal/binary/object"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/dwarf/dwarfop"
	"utrace/internal/fetch"
	"utrace/internal/reason"
)

// Program keeps what the frames of one file have looked up.
type Program struct {
	// ReadGo, if set, reads Go's interfaces and maps. Without it they show as raw words.
	ReadGo GoReader

	data    *debuginfo.Data
	abi     *isa.ABI
	isARM   bool
	globals map[string][]dwarfdata.Entry
	// definitions completes types that a unit only declares.
	definitions map[string]dataType
	callSites   map[*debuginfo.Scope][]callSite
	branches    []branch
	linkage     *linkage.Table
	symbols     map[string][]object.Symbol
}

// NewProgram reads nothing yet.
func NewProgram(data *debuginfo.Data, table *linkage.Table) *Program {
	machine := data.File.ELF.Machine
	return &Program{
		data: data, linkage: table, abi: isa.ABIOf(machine), isARM: machine == elf.EM_AARCH64,
		globals: map[string][]dwarfdata.Entry{}, definitions: map[string]dataType{},
		callSites: map[*debuginfo.Scope][]callSite{},
	}
}

// Frame is a function's stack frame and registers at one point.
type Frame struct {
	*Program
	point debuginfo.Point
	// callee is set in the frame of a caller, whose registers it has saved.
	callee *Frame
	// calledAt is set in a caller that left by a tail call, so that its frame is gone.
	calledAt *callSite
	// callsLeft is how many more call sites the value in hand may consult.
	callsLeft *int
	// guard is what must hold for a value from the caller of this caller to be right.
	guard fetch.Expr
	// described is the address of the array whose bounds are being compiled.
	described fetch.Expr
	// nesting counts the variables whose locations are being compiled.
	nesting int
	// usedStack is set by any location that relies on the stack frame.
	usedStack bool
	locals    []Variable
}

// At returns the frame at point. With no point.Function it sees only globals.
func (p *Program) At(point debuginfo.Point) *Frame { return &Frame{Program: p, point: point} }

func (f *Frame) register(number uint64) (fetch.Expr, error) {
	const lastX86, lastARM = 15, 31
	switch {
	case !f.isARM && number == uint64(f.abi.ProgramCounter):
		return fetch.AtAddress(f.point.Address), nil
	case number > lastARM || !f.isARM && number > lastX86:
		return nil, inVectorRegister
	case f.calledAt != nil && int(number) == f.abi.StackPointer:
		return nil, optimizedOut
	case f.callee != nil:
		return f.callee.callerRegister(int(number))
	}
	f.usedStack = f.usedStack || int(number) == f.abi.StackPointer
	return fetch.InRegister(int(number)), nil
}

// static is the address of a variable, which is a placeholder if the linker dropped it.
func (f *Frame) static(address uint64) (fetch.Expr, error) {
	isLoaded := func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD && address-p.Vaddr <= p.Memsz }
	if address == 0 || !slices.ContainsFunc(f.data.File.ELF.Progs, isLoaded) {
		return nil, optimizedOut
	}
	return f.linkage.Global(address), nil
}

func (f *Frame) callFrameAddress() (fetch.Expr, error) {
	f.usedStack = true
	row, ok := f.data.Unwinding().Row(f.point.Address)
	switch {
	case !ok:
		return nil, reason.UnknownLocation.Because("the file has no call frame information for this function")
	case row.CFA.Kind == cfi.IsRegister:
		base, err := f.register(uint64(row.CFA.Register))
		return plus(base, row.CFA.Offset), err
	case f.nesting > maxNesting:
		return nil, damaged
	}
	f.nesting++
	defer func() { f.nesting-- }()
	return f.compile(f.point.Function.Entry.Unit, row.CFA.Expression).valueOf()
}

// frameBaseCode returns the expression on which the function's stack slots are based.
func (f *Frame) frameBaseCode() ([]byte, *dwarfdata.Unit, error) {
	f.usedStack = true
	if f.point.Function == nil {
		return nil, nil, optimizedOut
	}
	function := f.point.Function.Outermost().Entry
	code, ok := f.expressionOf(function, dwarf.AttrFrameBase)
	if !ok {
		return nil, nil, optimizedOut
	}
	// clang names the frame pointer also for code in which it is the caller's.
	if len(code) == 1 && int(code[0]) == dwarfop.Register0+f.abi.FramePointer {
		row, ok := f.data.Unwinding().Row(f.point.Address)
		if ok && row.CFA.Kind == cfi.IsRegister && row.CFA.Register != f.abi.FramePointer {
			return nil, nil, frameNotReady
		}
	}
	return code, function.Unit, nil
}

// expressionOf picks from a location list the expression that holds at the point.
func (f *Frame) expressionOf(e dwarfdata.Entry, attr dwarf.Attr) (code []byte, found bool) {
	at := f.point.Position
	var later dwarfdata.Location
	for l := range e.Locations(attr) {
		if !at.Before(l.Start) && at.Before(l.End) {
			return l.Expression, true
		}
		if l.Start.Address == at.Address && at.Before(l.Start) && l.Start.Before(l.End) &&
			(!found || l.Start.Before(later.Start)) {
			later, found = l, true
		}
	}
	// A parameter may be bound a few views after its function's entry.
	if found && f.point.IsEntry && e.Tag() == dwarf.TagFormalParameter {
		return later.Expression, true
	}
	return nil, false
}

// locate compiles the location of a variable or parameter.
func (f *Frame) locate(e dwarfdata.Entry) location {
	if f.nesting >= maxNesting {
		return nowhere(damaged)
	}
	f.nesting++
	defer func() { f.nesting-- }()
	for ancestor := range e.Lineage() {
		if ancestor.Attr(dwarf.AttrLocation).Exists() {
			code, ok := f.expressionOf(ancestor, dwarf.AttrLocation)
			if !ok {
				break
			}
			return f.compile(ancestor.Unit, code)
		}
		if constant := ancestor.Attr(dwarf.AttrConstValue); constant.Exists() {
			return constantLocation(constant)
		}
	}
	return nowhere(optimizedOut)
}

func constantLocation(v dwarfdata.Value) location {
	switch {
	case v.IsConstant():
		return inWord(fetch.Constant(int64(v.Number)))
	case v.IsBlock():
		return location{{bytes: v.Bytes}}
	case v.Address() != 0:
		return inWord(fetch.AtAddress(v.Address()))
	}
	return location{{bytes: append([]byte(v.Text()), 0)}}
}

// integer reads a variable that another one depends on, such as an array's length.
func (f *Frame) integer(e dwarfdata.Entry) (fetch.Expr, error) {
	for _, v := range f.inScope() {
		if v.entry.Declaration() == e {
			e = v.entry
		}
	}
	t := typeOf(e).bare()
	if t.size() <= 0 || t.size() > wordSize {
		return nil, optimizedOut
	}
	word, err := f.settled(t.size(), func(f *Frame) location { return f.locate(e) }).read(8 * t.size())
	return extend(word, 8*t.size(), t.isSigned()), err
}

// registerOf returns the number of the register that an expression consists of.
func registerOf(code []byte) (number uint64, ok bool) {
	c := cursor.At(code, 0)
	switch op := c.U8(); {
	case op >= dwarfop.Register0 && op < dwarfop.BaseRegister0:
		return uint64(op - dwarfop.Register0), !c.More()
	case op == dwarfop.RegisterX:
		return c.ULEB(), !c.More()
	}
	return 0, false
}
