package place

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"utrace/internal/binary/isa"
)

const maxLandings = 1024

// callers is a hash table from the target of each long branch to its source.
type callers struct {
	// heads and next hold an index into links, plus one.
	heads []uint32
	links []link
	base  uint64
}

// link has its addresses relative to base, to keep a large file's table small.
type link struct{ source, target, next uint32 }

func (t *callers) head(target uint32) *uint32 { return &t.heads[int(target>>4)%len(t.heads)] }

func (c *Code) indexCallers() *callers {
	code := c.instructions()
	t, size := &callers{base: math.MaxUint64}, 0
	for _, s := range code {
		t.base, size = min(t.base, s.start), size+len(s.bytes)
	}
	t.heads = make([]uint32, size/128+1)
	add := func(source, target uint64) {
		if source-t.base <= math.MaxUint32 && target-t.base <= math.MaxUint32 {
			head := t.head(uint32(target - t.base))
			t.links = append(t.links, link{uint32(source - t.base), uint32(target - t.base), *head})
			*head = uint32(len(t.links))
		}
	}
	for _, s := range code {
		isa.ScanBranches(c.machine, s.bytes, s.start, add)
		isa.ScanSlotBranches(c.machine, s.bytes, s.start, add)
	}
	return t
}

// branchesTo yields the calls of f and the jumps to it from known functions.
func (c *Code) branchesTo(f Range) iter.Seq[branch] {
	if c.callers == nil {
		c.callers = c.indexCallers()
	}
	t := c.callers
	return func(yield func(branch) bool) {
		report := func(opcode uint64) bool {
			b, verdict := c.confirmBranch(opcode, f.Start)
			return verdict != confirmed || yield(b)
		}
		for i := *t.head(uint32(f.Start - t.base)); i != 0; i = t.links[i-1].next {
			if l := t.links[i-1]; t.base+uint64(l.target) == f.Start && !report(t.base+uint64(l.source)) {
				return
			}
		}
		if !c.file.IsCode(f.Start) {
			return
		}
		for opcode := range c.shortJumpsFromOutside(c.body(f), Range{f.Start, f.Start + 1}) {
			if !report(opcode) {
				return
			}
		}
	}
}

// callsAndJumpsTo adds to branchesTo those that go through the GOT or the PLT.
func (c *Code) callsAndJumpsTo(f Range) []branch {
	branches := slices.Collect(c.branchesTo(f))
	for _, alias := range c.aliasesOf(f.Start) {
		branches = slices.AppendSeq(branches, c.branchesTo(Range{alias, alias + 1}))
	}
	return slices.DeleteFunc(branches, func(b branch) bool { return c.inLinkageTable(b.address) })
}

// landings returns the instructions after the calls of f and of the
// functions that jump to it, and says which calls those let the tracer see.
func (c *Code) landings(f Function) ([]Exit, string) {
	var exits []Exit
	count := 0
	callees := []Range{f.bounds()}
	for i := 0; i < len(callees) && i <= maxTailCallees; i++ {
		for _, b := range c.callsAndJumpsTo(callees[i]) {
			if b.inst.Flow != isa.Call && b.inst.Flow != isa.IndirectCall {
				if !slices.Contains(callees, b.from) {
					callees = append(callees, b.from)
				}
			} else if exit, ok := c.landingAfter(b); ok {
				exits = append(append(exits, exit), c.bypasses(exit)...)
				count++
			}
			if count > maxLandings {
				return nil, fmt.Sprintf("it has over %d callers to watch, so calls that end that way are unfinished", maxLandings)
			}
		}
	}
	return exits, "calls that end that way are unfinished if they come from another file or through a pointer"
}

func (c *Code) landingAfter(call branch) (Exit, bool) {
	address := call.address + uint64(call.inst.Length)
	site, ok := c.exactSite(address)
	return Exit{Site: site, Kind: Landing, EntryStack: -c.abi.ReturnAddressSize}, ok && call.from.contains(address)
}

// bypasses returns the jumps to a landing. After a catch or a longjmp, control
// can come that way while the call that was left is still open.
func (c *Code) bypasses(landing Exit) (exits []Exit) {
	for b := range c.branchesTo(Range{landing.Address, landing.Address + 1}) {
		if site, ok := c.exactSite(b.address); ok && b.inst.Flow != isa.Call {
			exits = append(exits, Exit{Site: site, Kind: Bypass, EntryStack: landing.EntryStack})
		}
	}
	return exits
}
