package place

import (
	"slices"

	"utrace/internal/binary/isa"
)

// Loop is a branch back to a function's first instruction. Probes on it tell a
// further pass from a new call.
type Loop struct {
	Branch Site
	// After is where control goes on if the branch is not taken; nil for a jump.
	After *Site
}

// loopsToStart returns the branches from f and its cold parts to its start. It
// reports false if there are some that cannot be watched.
func (c *Code) loopsToStart(f Function) (loops []Loop, ok bool) {
	for _, part := range append([]Range{f.bounds()}, f.Cold...) {
		b := c.body(part)
		for _, address := range c.branchesFrom(b, f.Start) {
			loop, ok := c.watchLoop(b, address)
			if !ok {
				return nil, false
			}
			loops = append(loops, loop)
		}
	}
	return loops, true
}

func (c *Code) watchLoop(b *body, address uint64) (Loop, bool) {
	branch, ok := c.exactSite(address)
	if !ok || !b.sound {
		return Loop{}, false
	}
	inst, _ := c.decode(address)
	if inst.Flow == isa.Jump {
		return Loop{Branch: branch}, true
	}
	next := address + uint64(inst.Length)
	if !b.contains(next) {
		return Loop{}, false
	}
	after, err := c.Place(Request{Kind: Literal, Address: next, Timed: true})
	return Loop{branch, &after}, err == nil
}

// exactSite reports whether a probe may go on the instruction at address.
func (c *Code) exactSite(address uint64) (Site, bool) {
	inst, ok := c.decode(address)
	cost, hazard := c.assess(&inst, address)
	return Site{Address: address, Point: address, Cost: cost}, ok && hazard == isa.Harmless
}

// branchesFrom returns the jumps in b that lead to target, which is its start or outside it.
func (c *Code) branchesFrom(b *body, target uint64) (sources []uint64) {
	if target == b.Start && !b.loopsToStart || target != b.Start && !slices.Contains(b.leaves, target) {
		return nil
	}
	for address := b.Start; address < b.decodedEnd; {
		inst, _ := c.decode(address)
		if (inst.Flow == isa.Jump || inst.Flow == isa.Branch) && inst.Target == target {
			sources = append(sources, address)
		}
		address += uint64(inst.Length)
	}
	return sources
}
