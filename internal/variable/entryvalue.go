package variable

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"slices"

	"utrace/internal/cfi"
	"utrace/internal/debuginfo"
	"utrace/internal/dwarfdata"
	"utrace/internal/fetch"
	"utrace/internal/isa"
)

// When a parameter's register has been reused, the debug info may say "its value
// at entry". Each caller describes what it passed, in terms of registers that
// survive the call, so the probe picks a description by the return address.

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

type callSite struct {
	entry         dwarfdata.Entry
	caller        *debuginfo.Scope
	returnAddress uint64
}

func (f *Frame) entryValue(wanted argument) (fetch.Expr, error) {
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
	var value, known fetch.Expr
	for _, site := range f.callersOf(f.point.Function.Outermost()) {
		if *f.callsLeft--; *f.callsLeft < 0 {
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
	return value.Provided(known, fetch.OptimizedOut), nil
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
	for child := range site.entry.Children() {
		register, inRegister := registerOf(child.Attr(dwarf.AttrLocation).Bytes)
		parameter := cmp.Or(child.Attr(dwarf.AttrCallParameter).Entry(), child.Origin())
		if wanted.parameter.Exists() && parameter != wanted.parameter || !wanted.parameter.Exists() && (!inRegister || register != wanted.register) {
			continue
		}
		value := child.Attr(dwarf.AttrCallValue)
		if !value.Exists() {
			value = child.Attr(attrGNUCallSiteValue)
		}
		caller := f.At(debuginfo.Point{Position: dwarfdata.Position{Address: site.returnAddress - 1, View: dwarfdata.LastView}, Function: site.caller})
		caller.callee, caller.nesting, caller.callsLeft = f, f.nesting, f.callsLeft
		passed, err = caller.compile(child.Unit, value.Bytes).valueOf()
		return passed, caller.guard, err
	}
	return nil, nil, optimizedOut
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
	preserved := number == 3 || number == 6 || number >= 12
	if f.isARM {
		preserved = number >= 19 && number <= 29
	}
	row, ok := f.data.Unwinding().Row(f.point.Address)
	if !ok || !preserved {
		return nil, optimizedOut
	}
	return f.saved(row, number)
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

// callersOf finds direct calls in the code, which is quicker than in the debug
// info and shows which clone each one reaches.
func (p *Program) callersOf(function *debuginfo.Scope) []callSite {
	sites, known := p.callSites[function]
	if known {
		return sites
	}
	p.callSites[function] = nil
	if p.mayTailCallItself(function) {
		return nil
	}
	file := p.data.File
	for _, source := range p.branchesTo(function.Start().Address) {
		var inst isa.Inst
		if len(sites) < maxCallers && inst.Decode(file.ELF.Machine, file.BytesAt(source), source) && inst.Flow == isa.Call {
			sites = p.appendCallSite(sites, source+uint64(inst.Length))
		}
	}
	p.callSites[function] = sites
	return sites
}

// branchesTo returns the places whose bytes read as a call or a jump to address.
func (p *Program) branchesTo(address uint64) (sources []uint64) {
	if p.branches == nil {
		file := p.data.File
		for _, segment := range file.ELF.Progs {
			if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_X != 0 {
				isa.ScanBranches(file.ELF.Machine, file.BytesAt(segment.Vaddr), segment.Vaddr, func(source, target uint64) {
					if target-segment.Vaddr < segment.Filesz {
						p.branches = append(p.branches, branch{source, target})
					}
				})
			}
		}
	}
	for _, b := range p.branches {
		if b.target == address {
			sources = append(sources, b.source)
		}
	}
	return sources
}

type branch struct{ source, target uint64 }

func (p *Program) appendCallSite(sites []callSite, returnAddress uint64) []callSite {
	caller := p.data.FunctionAt(returnAddress - 1)
	if caller == nil {
		return sites
	}
	eachCallSite(caller.Entry, func(site dwarfdata.Entry) {
		if cmp.Or(site.Attr(dwarf.AttrCallReturnPC).Address(), site.Attr(dwarf.AttrLowpc).Address()) == returnAddress {
			sites = append(sites, callSite{site, caller, returnAddress})
		}
	})
	return sites
}

func eachCallSite(function dwarfdata.Entry, visit func(dwarfdata.Entry)) {
	function.Walk(func(e dwarfdata.Entry, _ int) bool {
		if e.Tag() == dwarf.TagCallSite || e.Tag() == tagGNUCallSite {
			visit(e)
		}
		return e.Tag() == dwarf.TagLexDwarfBlock || e.Tag() == dwarf.TagInlinedSubroutine
	})
}

// mayTailCallItself reports whether the function can be entered again, with other
// arguments, under the same return address.
func (p *Program) mayTailCallItself(function *debuginfo.Scope) bool {
	reached := []*debuginfo.Scope{function}
	for i := 0; i < len(reached); i++ {
		targets, ok := p.tailCallsOf(reached[i])
		if !ok || slices.Contains(targets, function) || len(reached) > maxTailCallsToExplore {
			return true
		}
		for _, target := range targets {
			if !slices.Contains(reached, target) {
				reached = append(reached, target)
			}
		}
	}
	return false
}

// tailCallsOf returns the functions that function jumps to. It fails if they are
// not all known. A function of another file is taken not to jump back.
func (p *Program) tailCallsOf(function *debuginfo.Scope) (targets []*debuginfo.Scope, ok bool) {
	e := function.Entry
	ok = e.Flag(dwarf.AttrCallAllCalls) || e.Flag(dwarf.AttrCallAllTailCalls) || e.Flag(attrGNUAllCallSites) || e.Flag(attrGNUAllTailCalls)
	eachCallSite(e, func(site dwarfdata.Entry) {
		if site.Flag(dwarf.AttrCallTailCall) || site.Flag(attrGNUTailCall) {
			ok = ok && (site.Attr(dwarf.AttrCallOrigin).Exists() || site.Attr(dwarf.AttrAbstractOrigin).Exists())
		}
	})
	for _, address := range function.JumpsOut() {
		if target := p.data.FunctionAt(address); target != nil {
			targets = append(targets, target)
		}
	}
	return targets, ok
}
