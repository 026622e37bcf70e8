package place

import (
	"errors"

	"utrace/internal/binary/isa"
)

// Options describe the user's wishes and the back end.
type Options struct {
	// NoMove keeps a probe at its point unless it is unsafe or miscounts there.
	NoMove bool
	// Costs is the back end's. Without one, all instructions cost the same, and
	// every hazard applies.
	Costs isa.CostModel
}

// Placer chooses the instructions that get probes.
type Placer struct {
	*Code
	options    Options
	branches   *branchIndex
	hasMarkers bool
	fences     map[uint64]bool
	forbidden  []forbidden
}

// NewPlacer reads nothing yet.
func NewPlacer(code *Code, options Options) *Placer {
	if options.Costs == nil {
		options.Costs = func(inst *isa.Inst, _ uint64) (isa.Cost, isa.Hazard) { return isa.Stepped, inst.Hazard }
	}
	return &Placer{
		Code: code, options: options, branches: &branchIndex{Code: code},
		hasMarkers: code.file.ELF.Section(".note.stapsdt") != nil, fences: map[uint64]bool{},
	}
}

// Fence keeps the probes of other points from reaching or passing address, so
// that hits come in the order of their points. It must precede Place.
func (p *Placer) Fence(address uint64) { p.fences[address] = true }

// forbidden is code that no probe may change.
type forbidden struct {
	Range
	why error
}

// Forbid keeps every probe out of code. It must precede Place.
func (p *Placer) Forbid(code Range, why error) {
	p.forbidden = append(p.forbidden, forbidden{code, why})
}

func (p *Placer) whyForbidden(address uint64) error {
	for _, f := range p.forbidden {
		if f.contains(address) {
			return f.why
		}
	}
	return nil
}

// Place chooses the instruction for a point. The error says why there is none.
func (p *Placer) Place(r Request) (Site, error) {
	if !p.file.IsCode(r.Address) {
		return Site{}, errors.New("the address is not in the file's code")
	}
	if r.Function.Start == 0 {
		r.Function, _ = p.FunctionAt(r.Address)
	}
	r.Function = p.sized(r.Function)
	// Go recovers from faults as a matter of course.
	r.FaultsWatched = r.FaultsWatched && r.Kind == Entry && !r.Function.Go
	m := mover{Placer: p, Request: r, start: Site{Address: r.Address, Point: r.Address}}
	if f := r.Function; f.bounds().contains(r.Address) {
		m.body = p.body(f.bounds())
		if m.body.sound && !m.body.startsInstruction(r.Address) {
			return Site{}, p.checkBoundary(f, r.Address)
		}
		m.countEachCallOnce()
	}
	if r.Timed {
		m.Needs.Registers |= isa.SetOf(p.abi.StackPointer)
		if r.Kind == Entry && p.abi.ReturnAddressSize == 0 {
			m.Needs.Registers |= isa.SetOf(isa.LinkRegister)
		}
	}
	return m.place()
}
