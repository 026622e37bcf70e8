package place

import (
	"errors"
	"fmt"

	"utrace/internal/binary/isa"
)

// How many instructions a probe may pass.
const (
	maxPassed      = 32
	maxPassedTimed = 12
)

// Kind is the kind of a named point.
type Kind uint8

// The kinds.
const (
	Entry   Kind = iota // a function's first instruction
	Line                // a source line, or the start of an inlined copy
	Marker              // moves only to the fast nop that follows it
	Literal             // moves only if it is unsafe
)

// Request names a point.
type Request struct {
	Kind    Kind
	Address uint64
	// Function contains Address. If it is zero, it is looked up.
	Function Function
	Needs    Needs
	// Timed marks a point at which a clock starts or stops.
	Timed bool
	// KeepStack marks the site of a kernel return probe.
	KeepStack bool
	// FaultsWatched lets an entry move past an instruction that may fault: the
	// caller counts a call that does.
	FaultsWatched bool
}

// Site is where the probe for a point goes.
type Site struct {
	Address, Point uint64
	// StackDelta, added to the stack pointer at Address, gives that at Point.
	StackDelta int64
	Cost       isa.Cost
	// PassesFault is set if the site relies on FaultsWatched.
	PassesFault bool
	// Loops lead back to an entry without a new call.
	Loops []Loop
	// CountsPasses is set instead if one of those cannot be watched.
	CountsPasses bool

	// lost is what changes between Point and Address.
	lost Needs
}

// Moved is the distance in bytes from the named point.
func (s Site) Moved() int64 { return int64(s.Address - s.Point) }

// pass accounts for an instruction that lies between the point and the site.
func (s *Site) pass(inst *isa.Inst, forward bool) {
	change := int64(inst.StackChange)
	if forward {
		change = -change
	}
	s.StackDelta += change
	s.lost.Registers |= inst.Writes
	// What lies below the stack pointer when the probe fires is not to be relied on.
	s.lost.Memory = s.lost.Memory || inst.Is(isa.Stores) || change < 0
}

// mover looks for an instruction equivalent to start.
type mover struct {
	*Placer
	Request
	// body is nil outside any known function.
	body  *body
	start Site
}

func (m *mover) countEachCallOnce() {
	if m.Kind == Literal || m.Kind == Marker {
		return
	}
	if m.Function.Go {
		if site, ok := m.afterStackCheck(m.Function, m.Address); ok {
			m.start = site
			return
		}
	}
	if m.Kind == Entry {
		loops, watched := m.loopsToStart(m.Function)
		m.start.Loops, m.start.CountsPasses = loops, !watched
		// A fault does not show whether it came in the first pass.
		m.FaultsWatched = m.FaultsWatched && len(loops) == 0
	}
}

func (m *mover) place() (Site, error) {
	if err := m.whyForbidden(m.start.Address); err != nil {
		return Site{}, err
	}
	inst, ok := m.decode(m.start.Address)
	if !ok {
		return Site{}, errors.New("the instruction cannot be decoded")
	}
	cost, hazard := m.assess(&inst, m.start.Address)
	m.start.Cost = cost
	if hazard == isa.Harmless {
		if m.body == nil || !m.body.sound || m.options.NoMove {
			return m.start, nil
		}
		return m.cheapest(m.start, inst), nil
	}
	if m.body != nil {
		if site, ok := m.nearestSafe(); ok {
			return site, nil
		}
	}
	return Site{}, fmt.Errorf("the instruction %v, and no equivalent one is safe", hazard)
}

// cheapest improves on a site that is safe.
func (m *mover) cheapest(site Site, inst isa.Inst) Site {
	switch {
	case m.Kind == Marker:
		return m.fastNopAfter(site, inst)
	case site.Cost != isa.Stepped, m.Kind == Literal, m.Kind != Entry && m.Timed:
		return site
	case m.Kind == Line && m.isCold(m.Function):
		// The tables of its other half, which is not known, may lead here.
		return site
	}
	if cheap, ok := m.search(site, true, cheaper); ok {
		return cheap
	}
	if m.Kind == Line && site.Address == site.Point {
		if cheap, ok := m.search(site, false, cheaper); ok {
			return cheap
		}
	}
	return site
}

func (m *mover) fastNopAfter(site Site, marker isa.Inst) Site {
	next := site.Address + uint64(marker.Length)
	inst, ok := m.decode(next)
	cost, _ := m.assess(&inst, next)
	if ok && marker.Is(isa.Nop) && cost == isa.Fast && !m.branches.isEntered(m.Function, site.Address, next) {
		site.Address, site.Cost = next, cost
	}
	return site
}

// nearestSafe gives up values, which Rebase then reports, before it gives up the count.
func (m *mover) nearestSafe() (Site, bool) {
	site, ok := m.search(m.start, true, safe)
	if !ok && m.start.Address == m.start.Point && m.body.sound {
		site, ok = m.search(m.start, false, safe)
	}
	if !ok {
		site, ok = m.search(m.start, true, safeAtAnyLoss)
	}
	if ok && site.Address > site.Point && m.body.sound && !m.options.NoMove && m.Kind != Marker {
		inst, _ := m.decode(site.Address)
		site = m.cheapest(site, inst)
	}
	return site, ok
}

// goal is what a search looks for.
type goal uint8

const (
	cheaper goal = iota
	safe
	safeAtAnyLoss
)

// search walks from site, in one direction, to the first instruction that meets the goal.
func (m *mover) search(site Site, forward bool, want goal) (Site, bool) {
	from := site.Address
	limit := maxPassed
	if m.Timed {
		limit = maxPassedTimed
	}
	inst, _ := m.decode(from)
	for range limit {
		passed := inst
		var ok bool
		if forward {
			site.Address += uint64(passed.Length)
			inst, ok = m.decode(site.Address)
		} else {
			site.Address, ok = m.body.previous(site.Address)
			if ok {
				inst, ok = m.decode(site.Address)
				passed = inst
			}
		}
		site.pass(&passed, forward)
		site.PassesFault = site.PassesFault || m.FaultsWatched && passed.Is(isa.MayFault)
		inReach := m.body.contains(site.Address) && m.whyForbidden(site.Address) == nil
		if !ok || !inReach || !m.mayPass(&passed, site, want) {
			break
		}
		cost, hazard := m.assess(&inst, site.Address)
		if hazard == isa.Harmless && m.mayStopAt(&inst, site.Address, want) {
			site.Cost = cost
			return site, !m.branches.isEntered(m.Function, min(from, site.Address), max(from, site.Address))
		}
	}
	return Site{}, false
}

// mayPass judges the instruction that was just passed to reach site.
func (m *mover) mayPass(inst *isa.Inst, site Site, want goal) bool {
	losesStack := inst.Writes.Has(m.abi.StackPointer) && want != safeAtAnyLoss
	if inst.Flow != isa.Next || inst.Is(isa.LoadsExclusive) || losesStack {
		return false
	}
	if m.KeepStack && (site.StackDelta != 0 || inst.Writes.Has(isa.LinkRegister)) {
		return false
	}
	if m.Timed && (inst.Hazard == isa.Repeats || inst.Writes.Has(m.abi.StackPointer)) {
		return false
	}
	switch want {
	case cheaper:
		// A call that dies of a fault, or recovers from it, is still a call.
		mayFault := inst.Is(isa.MayFault) && !m.FaultsWatched
		if mayFault || inst.Hazard == isa.Repeats || m.Timed && !inst.Is(isa.Light) || m.fences[site.Address] {
			return false
		}
		return !m.Needs.meet(site.lost)
	case safe:
		return !m.Needs.meet(site.lost)
	default:
		return true
	}
}

func (m *mover) mayStopAt(inst *isa.Inst, address uint64, want goal) bool {
	cost, hazard := m.options.Costs(inst, address)
	switch {
	case inst.Is(isa.Nop) && m.hasMarkers:
		// It may be a marker, and all probes on one must agree on its semaphore.
		return false
	case hazard == isa.PushesReturnAddress:
		// A file that rules out shadow stacks is trusted only where the user chose the place.
		return false
	case want != cheaper:
		return true
	case m.Timed && inst.Flow == isa.Return:
		return false
	}
	// The fast path maps a trampoline into the target, so it is kept for markers.
	return cost == isa.Emulated
}
