package unwind

import (
	"debug/elf"
	"math"

	"utrace/internal/binary/cfi"
	"utrace/internal/reason"
	"utrace/internal/stacks/addrspace"
	"utrace/internal/stacks/capture"
)

// These numbers stand for no point, but for GapFrame and SignalFrame.
const (
	gap = math.MaxUint32 - iota
	signal
)

// registers are those of one frame.
type registers struct {
	values [cfi.Registers + 1]uint64
	// known has a bit for each value that could be recovered.
	known uint64
}

func (r *registers) get(number int) (uint64, bool) { return r.values[number], r.known>>number&1 != 0 }

func (r *registers) set(number int, value uint64, known bool) {
	r.values[number] = value
	r.known &^= 1 << number
	if known {
		r.known |= 1 << number
	}
}

// walker is the state of one walk. It is reused, so that a hit allocates nothing.
type walker struct {
	*Unwinder
	registers
	sample *capture.Sample
	space  *addrspace.Space
	// found lists the numbers of the points so far.
	found []uint32
	reach capture.Reach
	// unsure is set while frames are found by a frame pointer that may be stale.
	unsure bool
	// switched is set once a frame may have led to another stack.
	switched bool
	// missed is the last address that was not in the copy.
	missed uint64
}

// walk fills found, and returns why it stopped short, if it did.
func (w *walker) walk(sample *capture.Sample, origin *Origin, quickly bool) (cut reason.Code) {
	w.sample, w.space = sample, w.history.At(sample.PID, sample.Time)
	w.found, w.reach, w.unsure, w.switched = w.found[:0], capture.Reach{}, false, false
	copy(w.values[:], sample.Registers[:])
	w.known = 1<<cfi.Registers - 1

	point := w.start(origin)
	if point == nil {
		return reason.UnknownMemoryMap
	}
	r := w.ruleOf(point)
	w.reach.Links = r.inGo
	if r.method == byFramePointer && origin.KnowsEntry && !origin.Returned {
		r = w.entryRule(origin.EntryStack)
	}
	for len(w.found) < MaxDepth {
		if r.method == outermost {
			w.end(0)
			return ""
		}
		if !quickly || r.quick == nil || !w.stepQuickly(r.quick) {
			if cut := w.step(r); cut != "" {
				return cut
			}
		}
		pc := w.values[w.abi.ProgramCounter]
		if !r.interrupted {
			pc-- // A call can be the last instruction of its function.
		}
		point = w.locate(pc)
		if point == nil {
			return w.whyNotCode(r, pc)
		}
		r = w.ruleOf(point)
		if w.unsure && r.method != byFramePointer {
			w.found, w.unsure = append(w.found, gap), false
		}
		if r.signal {
			w.found = append(w.found, signal)
		} else if r.cut != reason.HiddenByReturnProbe {
			w.found = append(w.found, point.number)
		}
	}
	return reason.StackTooDeep
}

// start records the innermost frames, and returns the probed point.
func (w *walker) start(origin *Origin) *Point {
	pc := w.values[w.abi.ProgramCounter]
	probed := w.locate(pc)
	if origin.Shown != nil {
		w.found = append(w.found, origin.Shown.number)
	}
	shown := probed
	if origin.Returned {
		shown = w.locate(pc - uint64(origin.Moved) - 1)
	}
	if shown != nil && (origin.Returned || origin.Shown == nil) {
		w.found = append(w.found, shown.number)
	}
	return probed
}

// entryRule serves where a function without unwind info has only just begun.
func (w *walker) entryRule(size int64) *rule {
	r := w.frameRule(size)
	sp, fp := w.values[w.abi.StackPointer], w.values[w.abi.FramePointer]
	if fp-sp < uint64(size) {
		r.save(w.abi.FramePointer, int64(fp-sp)-r.cfa.Offset)
	}
	return r
}

func (w *walker) locate(address uint64) *Point {
	if point := w.pointAt(w.sample.PID, w.space, address); point != nil {
		return point
	}
	w.space = w.history.Reread(w.sample.PID)
	return w.pointAt(w.sample.PID, w.space, address)
}

func (w *walker) whyNotCode(last *rule, address uint64) reason.Code {
	if mapping := w.space.Find(address + 1); mapping != nil && mapping.Path == addrspace.Trampolines {
		return reason.HiddenByReturnProbe
	}
	if w.space.Partial {
		return reason.UnknownMemoryMap
	}
	if last.method == byFramePointer {
		return reason.NoUnwindInfo
	}
	return reason.BadReturnAddress
}

// end notes that nothing is needed of this stack beyond extra bytes of the current frame.
func (w *walker) end(extra uint64) {
	sp, known := w.get(w.abi.StackPointer)
	if memory := &w.sample.Memory; known && w.reach.End == 0 && sp >= memory.Start && sp <= memory.End {
		w.reach.End, w.reach.FromGo = sp+extra, extra > 0
	}
}

// step replaces the registers by the caller's.
func (w *walker) step(r *rule) (cut reason.Code) {
	w.missed = 0
	switch r.method {
	case impossible:
		return r.cut
	case byFramePointer:
		return w.followFramePointer(r)
	case byGoSwitch:
		const savedGoroutineAndDepth = 16
		w.end(savedGoroutineAndDepth)
		// On arm64, Go does not hand its frame pointer on to C.
		if memory := &w.sample.Memory; len(memory.Links) > 0 && memory.CalledFromGo == w.values[w.abi.StackPointer] {
			w.set(w.abi.FramePointer, memory.Links[0].Address, true)
		}
	}
	w.switched = w.switched || r.signal || r.method == byGoSwitch
	sp, knowsSP := w.get(w.abi.StackPointer)
	calleePC := w.values[w.abi.ProgramCounter]
	cfa, ok := w.frameAddress(r)
	if !ok {
		return w.whyUnknown()
	}
	// Every rule reads the registers of this frame, so none is set until all are known.
	var values [cfi.Registers + 3]uint64
	var known uint64
	for i := range r.saved {
		saved := &r.saved[i].Rule
		if saved.Kind == cfi.AtOffset {
			values[i], ok = w.load(cfa + uint64(saved.Offset))
		} else {
			values[i], ok = w.recover(saved, cfa)
		}
		if ok {
			known |= 1 << i
		}
	}
	w.set(w.abi.StackPointer, cfa, true)
	for i := range r.saved {
		w.set(r.saved[i].number, values[i], known>>i&1 != 0)
	}
	pc, ok := w.get(r.returnRegister)
	if !ok {
		return w.whyUnknown()
	}
	pc &= w.addressMask
	if knowsSP && cfa == sp && pc == calleePC {
		return reason.BadUnwindInfo
	}
	if pc == 0 && !r.interrupted {
		return reason.StackUnreadable
	}
	w.set(w.abi.ProgramCounter, pc, true)
	return ""
}

func (w *walker) frameAddress(r *rule) (uint64, bool) {
	if r.cfa.Kind == cfi.IsExpression {
		return w.evaluate(r.cfa.Expression)
	}
	if base, ok := w.get(r.cfa.Register); ok {
		return base + uint64(r.cfa.Offset), true
	}
	// On arm64 a frame pointer does not give the caller's stack pointer, but the
	// caller's own points at the place where it saved the one before.
	for _, saved := range r.saved {
		if saved.number == w.abi.FramePointer && saved.Kind == cfi.AtOffset && r.cfa.Register == w.abi.StackPointer {
			fp, ok := w.get(saved.number)
			return fp - uint64(saved.Offset), ok
		}
	}
	return 0, false
}

func (w *walker) recover(r *cfi.Rule, cfa uint64) (uint64, bool) {
	switch r.Kind {
	case cfi.IsOffset:
		return cfa + uint64(r.Offset), true
	case cfi.IsRegister:
		return w.get(r.Register)
	case cfi.IsExpression:
		return w.evaluate(r.Expression, cfa)
	case cfi.AtExpression:
		if address, ok := w.evaluate(r.Expression, cfa); ok {
			return w.load(address)
		}
	}
	return 0, false
}

func (w *walker) load(address uint64) (uint64, bool) {
	value, ok := w.sample.Memory.Word(address)
	if !ok {
		w.missed = address
	}
	return value, ok
}

func (w *walker) whyUnknown() reason.Code {
	// A frame is less than largestFrame, and that of a signal less than farStack.
	const largestFrame, farStack = 8 << 20, 16 << 10
	memory := &w.sample.Memory
	sp := w.values[w.abi.StackPointer]
	switch {
	case w.missed == 0:
		return reason.BadUnwindInfo
	case w.missed-memory.End > largestFrame || w.switched && sp-memory.Start > memory.End-memory.Start+farStack:
		w.reach.Links = true
		return reason.OtherStack
	case memory.IsFull():
		return reason.StackTooDeep
	}
	w.reach.Short = true
	return reason.StackUnreadable
}

func (w *walker) followFramePointer(r *rule) (cut reason.Code) {
	fp, ok := w.get(w.abi.FramePointer)
	sp := w.values[w.abi.StackPointer]
	callerFP, _ := w.load(fp)
	pc, _ := w.load(fp + 8)
	if !ok || fp < sp || pc == 0 {
		w.reach.Short = ok && fp >= w.sample.Memory.End && fp-sp < uint64(len(w.sample.Memory.Window))
		return reason.NoUnwindInfo
	}
	w.known, w.unsure = 0, w.unsure || r.unsure
	w.set(w.abi.StackPointer, fp+16, w.machine == elf.EM_X86_64)
	w.set(w.abi.FramePointer, callerFP, true)
	w.set(w.abi.ProgramCounter, pc&w.addressMask, true)
	return ""
}
