package place

import (
	"fmt"
	"slices"

	"utrace/internal/binary/isa"
)

const maxLandings = 1024

// callsAndJumpsTo adds to branchesTo those that go through the GOT or the PLT.
func (e *ExitFinder) callsAndJumpsTo(f Range) []branch {
	branches := slices.Collect(e.branches.branchesTo(f))
	for _, alias := range e.calls.aliasesOf(f.Start) {
		branches = slices.AppendSeq(branches, e.branches.branchesTo(Range{alias, alias + 1}))
	}
	return slices.DeleteFunc(branches, func(b branch) bool { return e.calls.inLinkageTable(b.address) })
}

// landings returns the instructions after the calls of f and of the
// functions that jump to it, and says which calls those let the tracer see.
func (e *ExitFinder) landings(f Function) ([]Exit, string) {
	var exits []Exit
	count := 0
	callees := []Range{f.bounds()}
	for i := 0; i < len(callees) && i <= maxTailCallees; i++ {
		for _, b := range e.callsAndJumpsTo(callees[i]) {
			if b.inst.Flow != isa.Call && b.inst.Flow != isa.IndirectCall {
				if !slices.Contains(callees, b.from) {
					callees = append(callees, b.from)
				}
			} else if exit, ok := e.landingAfter(b); ok {
				exits = append(append(exits, exit), e.bypasses(exit)...)
				count++
			}
			if count > maxLandings {
				const tooMany = "it has over %d callers to watch, so calls that end that way are unfinished"
				return nil, fmt.Sprintf(tooMany, maxLandings)
			}
		}
	}
	return exits, "calls that end that way are unfinished if they come from another file or through a pointer"
}

func (e *ExitFinder) landingAfter(call branch) (Exit, bool) {
	address := call.address + uint64(call.inst.Length)
	site, ok := e.exactSite(address)
	return Exit{Site: site, Kind: Landing, EntryStack: -e.abi.ReturnAddressSize}, ok && call.from.contains(address)
}

// bypasses returns the jumps to a landing. After a catch or a longjmp, control
// can come that way while the call that was left is still open.
func (e *ExitFinder) bypasses(landing Exit) (exits []Exit) {
	for b := range e.branches.branchesTo(Range{landing.Address, landing.Address + 1}) {
		if site, ok := e.exactSite(b.address); ok && b.inst.Flow != isa.Call {
			exits = append(exits, Exit{Site: site, Kind: Bypass, EntryStack: landing.EntryStack})
		}
	}
	return exits
}
