package variable

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"slices"

	"utrace/internal/binary/isa"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
)

// callersOf finds direct calls in the code, which is quicker than in the debug
// info and shows which clone each one reaches. Calls of wrappers that jump to the
// function come last.
func (p *Program) callersOf(function *debuginfo.Scope) []callSite {
	sites, known := p.callSites[function]
	if known {
		return sites
	}
	p.callSites[function] = nil
	if p.mayTailCallItself(function) {
		return nil
	}
	sites = p.sitesTo(function, true)
	for _, jump := range p.sitesTo(function, false) {
		if len(sites) < maxCallers && p.hasOneWay(jump.caller, function) {
			for _, call := range p.sitesTo(jump.caller, true) {
				call.onward = &jump
				sites = append(sites, call)
			}
		}
	}
	sites = sites[:min(len(sites), maxCallers)]
	p.callSites[function] = sites
	return sites
}

// sitesTo returns the described calls of a function, or else its tail calls.
func (p *Program) sitesTo(function *debuginfo.Scope, calls bool) (sites []callSite) {
	file := p.data.File
	for _, source := range p.branchesTo(function.Start().Address) {
		var inst isa.Inst
		if len(sites) < maxCallers && inst.Decode(file.ELF.Machine, file.BytesAt(source), source) &&
			(inst.Flow == isa.Call) == calls {
			sites = p.appendCallSite(sites, source, source+uint64(inst.Length), !calls)
		}
	}
	return sites
}

// branchesTo returns the places whose bytes read as a call or a jump to address.
func (p *Program) branchesTo(address uint64) (sources []uint64) {
	if p.branches == nil {
		file := p.data.File
		for _, segment := range file.ELF.Progs {
			if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_X != 0 {
				code := file.BytesAt(segment.Vaddr)
				isa.ScanBranches(file.ELF.Machine, code, segment.Vaddr, func(source, target uint64) {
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

// branch is a direct call or jump in the file's code.
type branch struct{ source, target uint64 }

func (p *Program) appendCallSite(sites []callSite, start, end uint64, wantTail bool) []callSite {
	caller := p.data.FunctionAt(start)
	if caller == nil {
		return sites
	}
	eachCallSite(caller.Entry, func(site dwarfdata.Entry) {
		isHere := cmp.Or(site.Attr(dwarf.AttrCallReturnPC).Address(), site.Attr(dwarf.AttrLowpc).Address()) == end ||
			site.Attr(dwarf.AttrCallPC).Address() == start
		if isHere && isTailCall(site) == wantTail {
			sites = append(sites, callSite{entry: site, caller: caller, returnAddress: end})
		}
	})
	return sites
}

func isTailCall(site dwarfdata.Entry) bool {
	return site.Flag(dwarf.AttrCallTailCall) || site.Flag(attrGNUTailCall)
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
	jumps, ok := p.jumpsBetween(function, function)
	return !ok || jumps > 0
}

// hasOneWay reports whether a call of wrapper, which jumps to function, can get
// there by no other jump, and with no other arguments.
func (p *Program) hasOneWay(wrapper, function *debuginfo.Scope) bool {
	jumps, ok := p.jumpsBetween(wrapper, function)
	return ok && jumps == 1 && !p.mayTailCallItself(wrapper)
}

// jumpsBetween counts the tail calls of to that a call of from can lead to.
func (p *Program) jumpsBetween(from, to *debuginfo.Scope) (jumps int, ok bool) {
	reached := []*debuginfo.Scope{from}
	for i := 0; i < len(reached); i++ {
		targets, ok := p.tailCallsOf(reached[i])
		if !ok || len(reached) > maxTailCallsToExplore {
			return 0, false
		}
		for _, target := range targets {
			if target == to {
				jumps++
			}
			if !slices.Contains(reached, target) {
				reached = append(reached, target)
			}
		}
	}
	return jumps, true
}

// tailCallsOf returns the functions that function jumps to. It fails if they are
// not all known. A function of another file is taken not to jump back.
func (p *Program) tailCallsOf(function *debuginfo.Scope) (targets []*debuginfo.Scope, ok bool) {
	e := function.Entry
	ok = e.Flag(dwarf.AttrCallAllCalls) || e.Flag(dwarf.AttrCallAllTailCalls) ||
		e.Flag(attrGNUAllCallSites) || e.Flag(attrGNUAllTailCalls)
	eachCallSite(e, func(site dwarfdata.Entry) {
		if isTailCall(site) {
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
