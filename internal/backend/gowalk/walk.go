package gowalk

import "utrace/internal/fetch"

// Walk is the program for one fetch.GoWalkPlan.
type Walk struct {
	// First is the index of its first op.
	First uint32
	// Room is the most bytes that it writes, and Steps the most ops that it runs.
	Room, Steps int

	plan    fetch.GoWalkPlan
	types   []*fetch.GoType
	grouped bool
}

type walkKey struct {
	program *fetch.GoProgram
	index   int64
	grouped bool
}

// Outcomes tells how the kernel numbers the reasons for which a whole value is unavailable.
type Outcomes struct {
	Cut, Unreadable uint32
	// Required is that of the first of fetch.Failures.
	Required uint32
}

// Steps for one walk. A step writes a few bytes, so room mostly runs out first.
const (
	textSteps  = 8
	briefSteps = 256
	fullSteps  = 1024
)

// Walk compiles one of a program's walks. Where hits are grouped, it leaves out
// what would split the groups: an interface's data word, and the fields of an
// error whose text is known.
func (p *Programs) Walk(program *fetch.GoProgram, index int64, grouped bool, outcomes Outcomes) *Walk {
	key := walkKey{program, index, grouped}
	if known := p.walks[key]; known != nil {
		return known
	}
	const headers, moreParts = 32, 512
	plan := program.Walks[index]
	w := &Walk{Room: p.stringLength + headers, Steps: fullSteps, plan: plan, types: program.Types, grouped: grouped}
	switch {
	case plan.Brief:
		w.Steps = briefSteps
	case !grouped:
		w.Room += p.stringLength + moreParts
	}
	var table typeTable
	var exhausted uint32
	if plan.Kind != fetch.GoMapElement && plan.Kind != fetch.GoStringAt {
		table = p.table(program)
	}
	nilText := p.phrase("<nil>")
	w.First = p.emit(Op{})
	switch plan.Kind {
	case fetch.GoInterface:
		p.wholeInterface(plan.Type, grouped)
	case fetch.GoErrorText:
		w.Room, exhausted = p.stringLength, outcomes.Cut
		p.errorText(plan.Type, nilText, outcomes)
	case fetch.GoStringAt:
		w.Room, w.Steps = p.stringLength, textSteps
		p.emit(Op{Code: OpenText, Size: uint32(p.stringLength)})
		p.emit(Op{Code: TextString})
		p.failIf(Cut, outcomes.Cut)
		p.failIf(Unreadable, outcomes.Unreadable)
	case fetch.GoMapElement:
		w.Room, w.Steps, exhausted = 0, searchSteps, outcomes.Required+fetch.MapTooLarge
		p.search(plan, outcomes)
	default:
		p.value(plan.Type)
	}
	p.emit(Op{Code: Return})
	p.link()
	// The settings that go_begin reads.
	p.Ops[w.First] = Op{
		Offset: uint32(w.Room), Target: table.start, Size: table.mask, Arg: uint64(exhausted)<<32 | uint64(w.Steps),
	}
	if plan.Kind != fetch.GoValueAt && plan.Kind != fetch.GoStringAt {
		p.Ops[w.First].Code = typeHeld
	}
	p.walks[key] = w
	return w
}

// openInterface tries both layouts if t is nil, for an interface of unknown type.
func (p *Programs) openInterface(t *fetch.GoType) {
	if t != nil {
		p.emit(Op{Code: OpenInterface, Size: firstWordOf(t)})
		return
	}
	p.emit(Op{Code: OpenInterface, Size: firstIsType})
	p.emit(Op{Code: OpenInterface, Size: firstIsItabIfUnknown})
}

func (p *Programs) wholeInterface(t *fetch.GoType, grouped bool) {
	words := Op{Code: PutWords, Size: 1}
	if grouped {
		words.Size = 0
	}
	p.emit(words)
	p.openInterface(t)
	noValue := p.emit(Op{Code: PutType})
	noError := p.emit(Op{Code: OpenText, Size: uint32(p.stringLength)})
	p.emit(Op{Code: CallText})
	hasText := p.emit(Op{Code: CloseText})
	p.land(noError)
	p.emit(Op{Code: CallValue})
	p.land(noValue)
	if grouped {
		p.land(hasText)
	}
}

func (p *Programs) errorText(t *fetch.GoType, nilText uint32, outcomes Outcomes) {
	p.openInterface(t)
	p.emit(Op{Code: OpenText, Size: uint32(p.stringLength)})
	p.emit(Op{Code: CallText, Target: nilText})
	p.failIf(Cut, outcomes.Cut)
	p.failIf(Unreadable, outcomes.Unreadable)
	p.failIf(NoText, outcomes.Required+fetch.NoErrorText)
}

func (p *Programs) failIf(status Status, outcome uint32) {
	p.emit(Op{Code: FailIf, Size: uint32(status), Arg: uint64(outcome)})
}
