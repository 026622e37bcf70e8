package variable

import (
	"debug/dwarf"
	"slices"

	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/spec"
)

var (
	returnsNothing   = reason.NoResult.Because("the function returns nothing")
	changedSignature = reason.OptimizedOut.Because(
		"the compiler changed this copy's signature, and may have dropped its result")
	unknownConvention = reason.UnknownLocation.Because(
		"the calling convention of this language or compiler is not known; a TYPE reads the first result register")
	unknownReturn = reason.UnknownLocation.Because("the way in which this type is returned is not known")
)

// Result compiles $retval, with its steps, as it is at a return instruction of
// the function that the frame enters.
func (f *Frame) Result(wanted spec.Value) (Operand, error) {
	if f.point.Function.WrittenIn() == debuginfo.Go {
		return f.goResult(wanted)
	}
	o := instance{dataType: typeOf(f.point.Function.Entry)}
	switch {
	case !f.hasKnownConvention() && wanted.Type.Kind != spec.Natural && len(wanted.Steps) == 0:
		return Operand{Value: fetch.Value{Kind: fetch.Hex, Size: wordSize, Expr: fetch.InRegister(f.abi.Result)}}, nil
	case !o.Exists():
		return Operand{Value: missing(fetch.Value{Name: wanted.Name, TypeName: "void"}, returnsNothing)}, nil
	}
	o.at = f.resultLocation(f.complete(o.bare()))
	return f.operand(o, wanted)
}

// Error compiles $error as Result does $retval. It is nil where the function succeeds.
func (f *Frame) Error(wanted spec.Value) (Operand, error) {
	if f.point.Function.WrittenIn() == debuginfo.Go {
		return f.goError(wanted)
	}
	o := instance{dataType: typeOf(f.point.Function.Entry)}
	if !o.bare().isRust("core::result::Result") {
		return Operand{}, reason.NoErrorResult.Because("the function returns neither a Go error nor a Rust Result")
	}
	o.at = f.resultLocation(o.bare())
	c, _ := f.choice(o, o.bare())
	failure := slices.Index(c.names(), "Err")
	if failure < 0 {
		return Operand{}, reason.NoErrorResult.Because("the function's Result cannot be an Err")
	}
	v := fetch.Value{Name: wanted.Name, TypeName: o.bare().typeArgument(1).name(), Kind: fetch.Choice}
	if c.missing != nil {
		return Operand{Value: missing(v, c.missing)}, nil
	}
	payload := fetch.Value{Kind: fetch.Struct}
	if c.alternatives[failure].payload != nil {
		operand, err := f.operand(c.payloadOf(failure), wanted)
		if err != nil || len(wanted.Steps) > 0 || wanted.Type.Kind != spec.Natural {
			return operand, err
		}
		v.AsText = &operand.Value
		r := renderer{f, MaxLeaves}
		payload = r.render("", *c.alternatives[failure].payload, 0)
	}
	v.Expr, v.NonNil = c.isActive(failure), c.isActive(failure)
	v.Members = []fetch.Value{{Kind: fetch.Nothing}, payload}
	return Operand{Value: v}, nil
}

func (f *Frame) resultLocation(t dataType) location {
	const secondResult, floatResults = 1, 4 // rdx or x1
	how := f.classify(t, true)
	switch {
	case !f.hasKnownConvention():
		return nowhere(unknownConvention)
	case !f.followsConvention() || len(how.words) != 1 && f.mayHaveChangedUnmarked():
		return nowhere(changedSignature)
	case !how.known:
		return nowhere(unknownReturn)
	case returnsInMemory(t, how):
		return f.resultInMemory(how)
	case how.words == nil:
		return nowhere(inVectorRegister)
	}
	c := caller{Frame: f, integers: []int{f.abi.Result, secondResult}, floats: floatResults}
	if how.scalars != nil {
		return spread(how.scalars, c.inRegisters(how.words))
	}
	return c.inRegisters(how.words)
}

// mayHaveChangedUnmarked reports whether an old rustc may have dropped a part of
// the result, or a parameter, without a trace. It takes direct calls for that.
func (f *Frame) mayHaveChangedUnmarked() bool {
	function := f.point.Function
	return function.WrittenIn() == debuginfo.Rust && f.rustRelease() < rustMarksChanges && function.IsOptimized() &&
		!isExternal(function.Entry) && len(f.sitesTo(function, true)) > 0
}

// resultInMemory is the room that the caller provided. Its address comes in the
// first argument's register, or on arm64 in x8, and x86-64 returns it too. But
// where LLVM sees all calls, it may make an ordinary parameter of that address.
func (f *Frame) resultInMemory(how passing) location {
	const armResultAddress = 8
	function := f.point.Function
	mayBeParameter := function.WrittenIn() == debuginfo.Rust ||
		debuginfo.IsFromLLVM(function.Entry.Unit) && function.IsOptimized() &&
			function.Entry.Inherited(dwarf.AttrExternal).Number == 0
	atEntry := func(register int) fetch.Expr { return fetch.Expr{{Op: fetch.EntryRegister, Arg: int64(register)}} }
	returned := fetch.InRegister(f.abi.Result)
	switch {
	case f.isARM && mayBeParameter && !f.usesOnEntryARM(function.Start().Address, armResultAddress):
		return nowhere(unknownReturn)
	case f.isARM:
		return inMemory(atEntry(armResultAddress))
	case how.unverified:
		return inMemory(returned.Provided(returned.Combine(fetch.Equal, atEntry(f.abi.Arguments[0])), fetch.OptimizedOut))
	case mayBeParameter:
		return inMemory(atEntry(f.abi.Arguments[0]))
	}
	return inMemory(returned)
}
