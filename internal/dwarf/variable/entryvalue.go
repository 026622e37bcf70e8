package variable

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"utrace/internal/binary/cfi"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/fetch"
)

// When a parameter's register has been reused, the debug info may say "its value
// at entry". A probe at the entry keeps that. For a call that began unseen, each
// caller describes what it passed, in terms of registers that survive the call,
// so the probe picks a description by the return address.

const (
	// maxCallers bounds the work of each hit. Calls from others read as optimized out.
	maxCallers = 24

	tagGNUCallSite        dwarf.Tag  = 0x4109
	attrGNUCallSiteValue  dwarf.Attr = 0x2111
	attrGNUTailCall       dwarf.Attr = 0x2115
	attrGNUAllTailCalls   dwarf.Attr = 0x2116
	attrGNUAllCallSites   dwarf.Attr = 0x2117
	maxTailCallsToExplore            = 32
)

// argument names what a caller passed: a register, or a parameter that was removed.
type argument struct {
	register  uint64
	parameter dwarfdata.Entry
}

// callSite is a call as the caller's debug info describes it.
type callSite struct {
	entry         dwarfdata.Entry
	caller        *debuginfo.Scope
	returnAddress uint64
	// onward is set if the call reaches the function by way of this tail call.
	onward *callSite
}

func (f *Frame) entryValue(wanted argument) (fetch.Expr, error) {
	if f.calledAt != nil {
		return f.passedValue(wanted)
	}
	word, err := f.register(wanted.register)
	if f.callee == nil && (err != nil || f.atFirstInstruction()) {
		return word, err
	}
	return f.passedValue(wanted)
}

func (f *Frame) atFirstInstruction() bool {
	return f.point.Function != nil && f.point.Address == f.point.Function.Outermost().Start().Address
}

func (f *Frame) passedValue(wanted argument) (fetch.Expr, error) {
	if f.calledAt != nil {
		passed, guard, err := f.callee.passedAt(*f.calledAt, wanted)
		if guard != nil {
			f.guard = both(f.guard, guard)
		}
		return passed, err
	}
	if f.point.Function == nil || f.callee != nil && f.callee.callee != nil {
		return nil, optimizedOut
	}
	if f.callee == nil {
		f.callsLeft = new(2 * maxCallers)
	}
	// The caller's frame is in place wherever this function is.
	defer func(used bool) { f.usedStack = used }(f.usedStack)
	returnAddress, err := f.returnAddress()
	if err != nil {
		return nil, optimizedOut
	}
	reason := int64(fetch.OptimizedOut)
	value, known := f.keptValue(wanted)
	if value != nil {
		reason = fetch.BeganUnseen
	}
	for _, site := range f.callersOf(f.point.Function.Outermost()) {
		*f.callsLeft--
		if *f.callsLeft < 0 {
			break
		}
		passed, guard, err := f.passedAt(site, wanted)
		isCaller := returnAddress.Combine(fetch.Equal, fetch.AtAddress(site.returnAddress))
		passed, isCaller = f.loadingOnlyIf(isCaller, passed), both(f.loadingOnlyIf(isCaller, guard), isCaller)
		if err != nil || len(value)+len(passed)+len(known)+len(isCaller) > maxTermSteps/2 {
			continue
		}
		if value == nil {
			value, known = passed, isCaller
			continue
		}
		// In this order the stack stays shallow however many callers there are.
		value = choose(returnAddress.Combine(fetch.Xor, fetch.AtAddress(site.returnAddress)), value, passed)
		known = known.Combine(fetch.Or, isCaller)
	}
	if value == nil {
		return nil, optimizedOut
	}
	// The descriptions of all callers are evaluated, so none of them may fail.
	if f.callee != nil {
		f.guard = both(f.guard, known)
		return value, nil
	}
	return value.Provided(known, reason), nil
}

// loadingOnlyIf points e's loads at the top of the stack where condition fails,
// so that they cannot fault. Those relative to the stack pointer stay as they are.
func (f *Frame) loadingOnlyIf(condition, e fetch.Expr) fetch.Expr {
	stack := fetch.InRegister(f.abi.StackPointer)
	var safe fetch.Expr
	for _, step := range e {
		if base, _ := splitOffset(safe); step.Op == fetch.Load && len(base) > 0 && base[len(base)-1] != stack[0] {
			safe = choose(condition, safe, stack)
		}
		safe = append(safe, step)
	}
	return safe
}

func both(optional, condition fetch.Expr) fetch.Expr {
	if optional == nil {
		return condition
	}
	return optional.Combine(fetch.And, condition)
}

// passedAt returns what one call passed, and the condition, if any, on which that holds.
func (f *Frame) passedAt(site callSite, wanted argument) (passed, guard fetch.Expr, err error) {
	var calledAt *callSite
	if site.onward != nil {
		calledAt = &callSite{entry: site.entry, caller: site.caller, returnAddress: site.returnAddress}
		site = *site.onward
	}
	for child := range site.entry.Children() {
		register, inRegister := registerOf(child.Attr(dwarf.AttrLocation).Bytes)
		parameter := cmp.Or(child.Attr(dwarf.AttrCallParameter).Entry(), child.Origin())
		if wanted.parameter.Exists() && parameter != wanted.parameter ||
			!wanted.parameter.Exists() && (!inRegister || register != wanted.register) {
			continue
		}
		value := child.Attr(dwarf.AttrCallValue)
		if !value.Exists() {
			value = child.Attr(attrGNUCallSiteValue)
		}
		inCall := dwarfdata.Position{Address: site.returnAddress - 1, View: dwarfdata.LastView}
		caller := f.At(debuginfo.Point{Position: inCall, Function: site.caller})
		caller.callee, caller.nesting, caller.callsLeft, caller.calledAt = f, f.nesting, f.callsLeft, calledAt
		passed, err = caller.compile(child.Unit, value.Bytes).valueOf()
		return passed, caller.guard, err
	}
	return nil, nil, optimizedOut
}

// keptValue is the register as a probe at the entry saw it, and whether one did.
func (f *Frame) keptValue(wanted argument) (value, known fetch.Expr) {
	function := f.point.Function.Outermost()
	// A jump back to the entry may be a loop, whose registers are not the call's.
	if f.callee != nil || wanted.parameter.Exists() || slices.Contains(function.JumpsOut(), function.Start().Address) {
		return nil, nil
	}
	call, err := f.Call()
	if err != nil {
		return nil, nil
	}
	return call.Then(fetch.AtEntry, int64(wanted.register)), call.Then(fetch.AtEntry, int64(f.abi.StackPointer))
}

// Call names the call that the frame belongs to. Its checksum is of the caller's registers.
func (f *Frame) Call() (fetch.Expr, error) {
	position, err := f.callFrameAddress()
	if err != nil {
		return nil, err
	}
	row, _ := f.data.Unwinding().Row(f.point.Address) // which gave the position
	checksum := fetch.Constant(0)
	for number := range f.abi.ProgramCounter {
		if !f.isPreserved(number) {
			continue
		}
		word, err := f.saved(row, number)
		if err != nil {
			return nil, err
		}
		checksum = checksum.Combine(fetch.Add, word)
	}
	return fetch.Call(position, f.point.Function.Outermost().Start().Address, checksum), nil
}

func (f *Frame) returnAddress() (fetch.Expr, error) {
	row, ok := f.data.Unwinding().Row(f.point.Address)
	if !ok {
		return nil, optimizedOut
	}
	return f.saved(row, row.ReturnRegister)
}

// callerRegister recovers a register that calls preserve.
func (f *Frame) callerRegister(number int) (fetch.Expr, error) {
	if number == f.abi.StackPointer {
		return f.callFrameAddress()
	}
	row, ok := f.data.Unwinding().Row(f.point.Address)
	if !ok || !f.isPreserved(number) {
		return nil, optimizedOut
	}
	return f.saved(row, number)
}

func (p *Program) isPreserved(register int) bool {
	if p.isARM {
		return register >= 19 && register <= 29
	}
	return register == 3 || register == 6 || register >= 12
}

func (f *Frame) saved(row cfi.Row, number int) (fetch.Expr, error) {
	switch rule := row.Registers[number]; rule.Kind {
	case cfi.Unchanged:
		return f.register(uint64(number))
	case cfi.AtOffset:
		base, err := f.callFrameAddress()
		return plus(base, rule.Offset).Deref(wordSize), err
	}
	return nil, optimizedOut
}
