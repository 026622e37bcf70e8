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
func (p *Placer) loopsToStart(f Function) (loops []Loop, ok bool) {
	for _, part := range append([]Range{f.bounds()}, f.Cold...) {
		b := p.body(part)
		for _, address := range p.branchesFrom(b, f.Start) {
			loop, ok := p.watchLoop(b, address)
			if !ok {
				return nil, false
			}
			loops = append(loops, loop)
		}
	}
	return loops, true
}

func (p *Placer) watchLoop(b *body, address uint64) (Loop, bool) {
	branch, ok := p.exactSite(address)
	if !ok || !b.sound {
		return Loop{}, false
	}
	inst, _ := p.decode(address)
	if inst.Flow == isa.Jump {
		return Loop{Branch: branch}, true
	}
	next := address + uint64(inst.Length)
	if !b.contains(next) {
		return Loop{}, false
	}
	after, err := p.Place(Request{Kind: Literal, Address: next, Timed: true})
	return Loop{branch, &after}, err == nil
}

// branchesFrom returns the jumps in b that lead to target, which is its start or outside it.
func (p *Placer) branchesFrom(b *body, target uint64) (sources []uint64) {
	if target == b.Start && !b.loopsToStart || target != b.Start && !slices.Contains(b.leaves, target) {
		return nil
	}
	for address := b.Start; address < b.decodedEnd; {
		inst, _ := p.decode(address)
		if (inst.Flow == isa.Jump || inst.Flow == isa.Branch) && inst.Target == target {
			sources = append(sources, address)
		}
		address += uint64(inst.Length)
	}
	return sources
}
