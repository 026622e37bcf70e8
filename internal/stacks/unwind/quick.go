package unwind

import "utrace/internal/binary/cfi"

// quickRule restores only the three registers that nearly every frame is found
// by. If a frame needs another, the walk is done again with the full rules.
type quickRule struct {
	// The frame address is base plus size; the two places count from there.
	base                 int
	size                 uint64
	returnAddress, saved uint64
	savesFramePointer    bool
}

func (u *Unwinder) quickRuleOf(r *rule) *quickRule {
	base := r.cfa.Register
	if r.method != byTable || r.interrupted || r.cfa.Kind != cfi.IsRegister ||
		base != u.abi.StackPointer && base != u.abi.FramePointer {
		return nil
	}
	q := &quickRule{base: base, size: uint64(r.cfa.Offset)}
	savesReturnAddress := false
	for _, saved := range r.saved {
		switch {
		case saved.Kind != cfi.AtOffset || saved.number == u.abi.StackPointer:
			return nil
		case saved.number == r.returnRegister:
			q.returnAddress, savesReturnAddress = uint64(saved.Offset), true
		case saved.number == u.abi.FramePointer:
			q.saved, q.savesFramePointer = uint64(saved.Offset), true
		}
	}
	if !savesReturnAddress || q.size == 0 {
		return nil
	}
	return q
}

// stepQuickly changes nothing unless it succeeds.
func (w *walker) stepQuickly(q *quickRule) bool {
	abi, memory := w.abi, &w.sample.Memory
	base, known := w.get(q.base)
	cfa := base + q.size
	pc, found := memory.Copied(cfa + q.returnAddress)
	if !known || !found || pc == 0 {
		return false
	}
	if q.savesFramePointer {
		fp, found := memory.Copied(cfa + q.saved)
		if !found {
			return false
		}
		w.set(abi.FramePointer, fp, true)
	}
	w.values[abi.StackPointer], w.values[abi.ProgramCounter] = cfa, pc&w.addressMask
	w.known = w.known&(1<<abi.FramePointer) | 1<<abi.StackPointer | 1<<abi.ProgramCounter
	return true
}
