package variable

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"slices"
	"strings"

	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/dwarf/dwarfop"
	"utrace/internal/reason"
)

const tagGNUParameterPack dwarf.Tag = 0x4108

// Variable is a name in scope.
type Variable struct {
	Name string
	// IsParameter is false for Go's results, which DWARF lists as parameters.
	IsParameter bool

	entry    dwarfdata.Entry
	isGlobal bool
	// escaped marks a Go variable on the heap, of which DWARF has the address.
	escaped bool
}

// Locals returns the parameters in order, then the other variables from the
// outermost block inwards. It leaves out those that the compiler made up, and
// names that an inner one hides.
func (f *Frame) Locals() []Variable {
	return slices.DeleteFunc(slices.Clone(f.inScope()), func(v Variable) bool {
		// gfortran marks as made up the parameters that come with a descriptor.
		isOwn := v.Name == "this" || v.IsParameter && typeOf(v.entry).bare().Attr(dwarf.AttrDataLocation).Exists()
		return !isUsersName(v.Name) || v.entry.Inherited(dwarf.AttrArtificial).Number != 0 && !isOwn
	})
}

func (f *Frame) inScope() []Variable {
	if f.locals != nil || f.point.Function == nil {
		return f.locals
	}
	f.locals = []Variable{}
	for _, scope := range slices.Backward(f.point.Scopes()) {
		for _, e := range declaredIn(scope.Entry) {
			f.addLocal(e)
		}
	}
	return f.locals
}

func (f *Frame) addLocal(e dwarfdata.Entry) {
	name, escaped := strings.CutPrefix(e.Name(), "&")
	isParameter := e.Tag() == dwarf.TagFormalParameter && e.Inherited(dwarf.AttrVarParam).Number == 0
	v := Variable{Name: name, IsParameter: isParameter, entry: e, escaped: escaped}
	v.isGlobal = e.Declaration().Flag(dwarf.AttrExternal)
	switch i := slices.IndexFunc(f.locals, func(other Variable) bool { return other.Name == name }); {
	case i < 0 || name == "":
		f.locals = append(f.locals, v)
	case !f.isDeclaredLater(e) && (!f.point.IsEntry || !f.locals[i].IsParameter):
		f.locals = append(slices.Delete(f.locals, i, i+1), v)
	}
}

// isUsersName leaves out what compilers make up, but keeps Go's ~r0 and ~p0.
func isUsersName(name string) bool {
	return name != "" && name != "_" && name[0] != '.' && name[0] != '#' && !strings.HasPrefix(name, "__for_")
}

// isDeclaredLater reports whether the point comes before e hides another variable.
func (f *Frame) isDeclaredLater(e dwarfdata.Entry) bool {
	return f.point.Line > 0 && e.Inherited(dwarf.AttrDeclLine).Number > uint64(f.point.Line)
}

// declaredIn returns a scope's variables in the order of the source. A copy of a
// function may leave out some that its abstract description has.
func declaredIn(scope dwarfdata.Entry) []dwarfdata.Entry {
	own := variablesOf(scope)
	abstract := scope.Attr(dwarf.AttrAbstractOrigin).Entry()
	if !abstract.Exists() {
		return own
	}
	if deeper := abstract.Attr(dwarf.AttrAbstractOrigin).Entry(); deeper.Exists() {
		abstract = deeper
	}
	var all []dwarfdata.Entry
	for _, declared := range variablesOf(abstract) {
		i := slices.IndexFunc(own, func(e dwarfdata.Entry) bool { return e.Declaration() == declared.Declaration() })
		switch {
		case i >= 0:
			all, own = append(all, own[i]), slices.Delete(own, i, i+1)
		case debuginfo.LanguageOf(declared) != debuginfo.Go: // which lists those of all blocks together
			all = append(all, declared)
		}
	}
	return append(all, own...)
}

func variablesOf(scope dwarfdata.Entry) []dwarfdata.Entry {
	var parameters, others []dwarfdata.Entry
	scope.Walk(func(e dwarfdata.Entry, _ int) bool {
		switch e.Tag() {
		case dwarf.TagFormalParameter:
			parameters = append(parameters, e)
		case dwarf.TagVariable:
			others = append(others, e)
		}
		// clang keeps a function's statics in a block without code.
		isBareBlock := e.Tag() == dwarf.TagLexDwarfBlock && !e.HasCode() && scope.HasCode() && !e.Origin().Exists()
		return e.Tag() == tagGNUParameterPack || isBareBlock
	})
	return append(parameters, others...)
}

// object returns where a variable is and what type it has.
func (f *Frame) object(v Variable) instance {
	o := instance{dataType: typeOf(v.entry)}
	switch {
	case v.isGlobal:
		o.at = f.locateGlobal(v.entry)
	case isStatic(v.entry):
		o.at = f.locate(v.entry)
	case f.point.Detached:
		o.at = nowhere(reason.UnknownLocation.Because("the debug info does not say which inlined copy this is"))
	case f.atFirstInstruction() && !f.point.Function.IsInlined() &&
		debuginfo.LanguageOf(f.point.Function.Entry) == debuginfo.Go:
		if parameter, ok := f.goAtEntry(v); ok {
			return parameter
		}
		o.at = nowhere(NotSetYet)
	case f.point.IsEntry && v.entry.Tag() != dwarf.TagFormalParameter &&
		!v.entry.Inherited(dwarf.AttrConstValue).Exists():
		o.at = nowhere(NotSetYet)
	default:
		o.at = f.locateLocal(v)
	}
	if v.escaped {
		return f.target(o, o.bare(), 0)
	}
	return o
}

func isStatic(e dwarfdata.Entry) bool {
	code := e.Inherited(dwarf.AttrLocation).Bytes
	if len(code) == 0 {
		return false
	}
	first, last := code[0], code[len(code)-1]
	isAddress := first == dwarfop.Address || first == dwarfop.AddressIndex || first == dwarfop.GNUAddressIndex
	return isAddress && last != dwarfop.StackValue ||
		first != dwarfop.FrameBase && (last == dwarfop.ThreadLocal || last == dwarfop.GNUThreadLocal)
}

// locateLocal distrusts stack slots in a prologue: compilers describe them as
// filled from the function's first instruction.
func (f *Frame) locateLocal(v Variable) location {
	function := f.point.Function
	f.usedStack = false
	at := f.locate(v.entry)
	usedStack := f.usedStack
	isPassed := v.IsParameter && f.atFirstInstruction() && !function.IsInlined()
	if !isPassed || !usedStack && !errors.Is(at.whyMissing(), optimizedOut) {
		if usedStack && f.inPrologue() {
			return f.inCallersFrame(v)
		}
		return at
	}
	stored := nowhere(frameNotReady)
	// In optimised code, a parameter may have its next value when the prologue ends.
	if !function.IsOptimized() || usedStack && debuginfo.IsFromLLVM(function.Entry.Unit) {
		size := f.complete(typeOf(v.entry).bare()).size()
		stored = f.beforePrologue(size, func(later *Frame) location { return later.locate(v.entry) })
	}
	isLost := func(p piece) bool { return errors.Is(p.missing, frameNotReady) || errors.Is(p.missing, optimizedOut) }
	if !slices.ContainsFunc(stored, isLost) {
		return stored
	}
	switch passed, ok := f.passedByConvention(v.entry); {
	case ok:
		return passed
	case stored.whyMissing() == nil:
		return stored
	case usedStack:
		return f.inCallersFrame(v)
	}
	return at
}

// settled is locate for what a type depends on, such as an array's length,
// with locateLocal's distrust of a prologue.
func (f *Frame) settled(size int64, locate func(*Frame) location) location {
	before := f.usedStack
	f.usedStack = false
	at := locate(f)
	if f.usedStack && f.point.Function != nil && f.inPrologue() {
		at = f.beforePrologue(size, locate)
	}
	f.usedStack = f.usedStack || before
	return at
}

func (f *Frame) inPrologue() bool {
	function := f.point.Function.Outermost()
	start := function.Start().Address
	return f.point.Address == start || f.point.Address > start && f.point.Address < function.PrologueEnd() &&
		debuginfo.LanguageOf(function.Entry) != debuginfo.Go
}

// inCallersFrame finds an argument that was passed on the stack, by where it is
// relative to the caller's frame once the prologue has run.
func (f *Frame) inCallersFrame(v Variable) location {
	later := f.point
	later.Address = later.Function.Outermost().PrologueEnd()
	settled := f.At(later)
	at := settled.locate(v.entry)
	laterTop, laterErr := settled.callFrameAddress()
	top, err := f.callFrameAddress()
	base, offset := splitOffset(at[0].address)
	topBase, topOffset := splitOffset(laterTop)
	if err != nil || laterErr != nil || len(at) != 1 || !v.IsParameter ||
		!slices.Equal(base, topBase) || offset < topOffset {
		return nowhere(frameNotReady)
	}
	return inMemory(plus(top, offset-topOffset))
}

// symbolOf is the name by which the linker knows a variable.
func symbolOf(e dwarfdata.Entry) string { return cmp.Or(e.LinkageName(), e.Name()) }
