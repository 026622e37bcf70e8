package place

import (
	"slices"

	"utrace/internal/binary/isa"
)

// exitWalk follows control from a function's entry. It does not trust a linear
// pass alone, since a breakpoint in a table among the instructions would change it.
type exitWalk struct {
	*ExitFinder
	needs Needs
	root  Function
	parts []*part
	exits []Exit
	lost  []string
	// replaceable is set if a tail call was followed that the loader may redirect.
	replaceable bool
	// reentered is set if the tail calls lead back to the root's entry.
	reentered bool
}

// part is a function, or a cold part, that the walk has reached.
type part struct {
	Function
	body    *body
	jumps   int
	visited bitmap
	pending []uint64
	swept   bool
}

func (w *exitWalk) lose(reason string) {
	if !slices.Contains(w.lost, reason) {
		w.lost = append(w.lost, reason)
	}
}

func (w *exitWalk) newPart(f Function, jumps int) *part {
	b := w.body(f.bounds())
	p := &part{Function: f, body: b, jumps: jumps, visited: newBitmap(b.End - b.Start)}
	pads, ok := w.landingPads(f.Start)
	for _, pad := range pads {
		w.enter(p, pad)
	}
	// After a recovered panic, Go resumes at code that no branch leads to.
	if !ok || f.Go {
		w.enterAllBlocks(p)
	}
	return p
}

func (w *exitWalk) enter(p *part, address uint64) {
	if p.body.contains(address) {
		p.pending = append(p.pending, address)
	}
}

// enterAllBlocks stands in for jumps whose targets are not known.
func (w *exitWalk) enterAllBlocks(p *part) {
	if p.swept || !p.body.sound {
		return
	}
	p.swept = true
	reached := false
	for address := p.body.Start; address < p.body.End; {
		inst, _ := w.decode(address)
		if !reached && !inst.Is(isa.Nop) {
			w.enter(p, address)
			reached = true
		}
		reached = reached && (inst.Flow == isa.Next || inst.Flow == isa.Branch)
		address += uint64(inst.Length)
	}
}

// walkNearestPart takes the parts in order of their jumps, so each gets its fewest.
func (w *exitWalk) walkNearestPart() bool {
	var nearest *part
	for _, p := range w.parts {
		if len(p.pending) > 0 && (nearest == nil || p.jumps < nearest.jumps) {
			nearest = p
		}
	}
	for nearest != nil && len(nearest.pending) > 0 {
		last := len(nearest.pending) - 1
		address := nearest.pending[last]
		nearest.pending = nearest.pending[:last]
		w.walk(nearest, address)
	}
	return nearest != nil
}

func (w *exitWalk) walk(p *part, address uint64) {
	mayBeDead := false
	for p.body.contains(address) {
		if p.visited.has(address - p.Start) {
			return
		}
		p.visited.set(address - p.Start)
		inst, ok := w.decode(address)
		// What follows a call that never returns need not be code.
		if !ok || mayBeDead && !p.body.sound && !w.isPlausible(p, address) {
			w.lose("has code that cannot be decoded")
			return
		}
		if !w.follow(p, address, &inst) {
			return
		}
		mayBeDead = inst.Flow == isa.Call || inst.Flow == isa.IndirectCall || inst.Flow == isa.System ||
			mayBeDead && inst.Is(isa.Nop)
		address += uint64(inst.Length)
	}
	if !mayBeDead {
		w.fallOut(p, address)
	}
}

// isPlausible reports whether the bytes at address decode up to a branch or return.
func (w *exitWalk) isPlausible(p *part, address uint64) bool {
	for p.body.contains(address) {
		inst, ok := w.decode(address)
		if !ok || inst.Flow != isa.Next {
			return ok && inst.Flow != isa.Halt
		}
		address += uint64(inst.Length)
	}
	return false
}

// fallOut follows assembly that runs on, past padding, into the next function.
func (w *exitWalk) fallOut(p *part, address uint64) {
	if p.Go {
		return // on arm64, constants end a function
	}
	for {
		inst, ok := w.decode(address)
		if _, known := w.boundsAt(address); !ok || known || !inst.Is(isa.Nop) {
			break
		}
		address += uint64(inst.Length)
	}
	w.jump(p, address)
}

// follow reports whether control can go on to the next instruction.
func (w *exitWalk) follow(p *part, address uint64, inst *isa.Inst) bool {
	switch inst.Flow {
	case isa.Branch, isa.Jump:
		if inst.Flow == isa.Jump && w.isVeneer(address, inst.Target) {
			return true
		}
		w.jump(p, inst.Target)
		return inst.Flow == isa.Branch
	case isa.Call:
		if p.body.contains(inst.Target) && inst.Target != p.Start && inst.Target != address+uint64(inst.Length) {
			w.lose("jumps through a thunk")
		}
	case isa.IndirectJump:
		w.jumpIndirectly(p, address, inst)
		return false
	case isa.Return:
		w.addReturn(p, address)
		return false
	case isa.Halt:
		return false
	default:
	}
	return true
}

func (w *exitWalk) jump(from *part, target uint64) {
	if from.body.contains(target) {
		w.enter(from, target)
		return
	}
	w.reentered = w.reentered || target == w.root.Start && from.jumps > 0
	for _, p := range w.parts {
		if p.body.contains(target) {
			w.enter(p, target)
			return
		}
	}
	if w.calls.inLinkageTable(target) {
		if !w.jumpThrough(from, w.calls.slotOfStub(target)) {
			w.lose("makes a tail call through the PLT")
		}
		return
	}
	f, ok := w.FunctionAt(target)
	if named, isNamed := w.functionAt(target); !ok && isNamed && named.Start == target {
		f = named
		f.End = w.nextSymbol(target)
		ok = f.End > target
	}
	jumps := from.jumps
	if !w.isColdPartOf(from.Function, f, target) {
		jumps++
	}
	switch {
	case !ok || !w.file.IsCode(target):
		w.lose("jumps to code that is in no known function")
	case jumps > maxJumps || len(w.parts) > maxTailCallees:
		w.lose("makes more tail calls than are followed")
	default:
		p := w.newPart(f, jumps)
		w.parts = append(w.parts, p)
		w.enter(p, target)
	}
}

// jumpThrough reports whether the slot leads back into the file.
func (w *exitWalk) jumpThrough(from *part, slot uint64) bool {
	functions, name := w.calls.functionsIn(slot)
	functions = slices.DeleteFunc(functions, w.calls.inLinkageTable)
	for _, target := range functions {
		w.jump(from, target)
	}
	if len(functions) > 0 && name != "" {
		w.replaceable = true
	}
	return len(functions) > 0
}

func (w *exitWalk) jumpIndirectly(p *part, address uint64, inst *isa.Inst) {
	if inst.Target != 0 && w.jumpThrough(p, inst.Target) {
		return
	}
	if inst.Target == 0 {
		w.enterAllBlocks(p)
		for _, cold := range p.Cold {
			w.jump(p, cold.Start)
			for _, other := range w.parts {
				if other.Start == cold.Start {
					w.enterAllBlocks(other)
				}
			}
		}
	}
	switch {
	case !w.branches.isSwitch(p.Function, address, inst):
		w.lose("makes an indirect tail call")
	case !p.body.sound:
		w.lose("has code that cannot be decoded")
	}
}

func (w *exitWalk) addReturn(p *part, address uint64) {
	exit, needs := Exit{Jumps: p.jumps}, w.needs
	needs.Registers |= isa.SetOf(w.abi.StackPointer)
	if p.jumps > 0 {
		exit.Kind = TailReturn
		if w.abi.ReturnAddressSize == 0 {
			needs.Registers |= isa.SetOf(isa.LinkRegister)
		}
	}
	m := mover{Placer: w.Placer, body: p.body, start: Site{Address: address, Point: address},
		Request: Request{Kind: Line, Address: address, Function: p.Function, Needs: needs, Timed: true}}
	site, err := m.place()
	if err != nil {
		w.lose("has a return instruction that cannot be probed")
		return
	}
	if site.Cost == isa.Stepped && site.Moved() == 0 && p.body.sound && !w.options.NoMove && p.Start == w.root.Start {
		// Stopping short of the first block keeps the exit after the entry's probe.
		if cheap, ok := m.search(site, false, cheaper); ok && w.followsBranch(p.body, cheap.Address) {
			site = cheap
		}
	}
	exit.Site, exit.EntryStack = site, site.StackDelta
	w.exits = append(w.exits, exit)
}

// followsBranch reports whether address lies beyond any site of b's entry.
func (w *exitWalk) followsBranch(b *body, address uint64) bool {
	for at := b.Start; at < address; {
		inst, _ := w.decode(at)
		if inst.Flow != isa.Next {
			return true
		}
		at += uint64(inst.Length)
	}
	return false
}
