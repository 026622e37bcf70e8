package place

import (
	"debug/elf"
	"errors"

	"utrace/internal/binary/cfi"
	"utrace/internal/binary/isa"
)

// maxCallDepth stays well below the 64 returns that the kernel keeps for a thread.
const maxCallDepth = 8

// KernelReturnValid returns an error if a kernel return probe on f is sure to do harm.
func (e *ExitFinder) KernelReturnValid(f Function) error {
	row, described := e.frames.Row(f.Start)
	switch {
	case f.Go:
		return errors.New("a kernel return probe would crash Go code when its stack moves")
	case f.Start == e.file.ELF.Entry && e.file.ELF.Entry != 0,
		described && row.ReturnRegister < cfi.Registers && row.Registers[row.ReturnRegister].Kind == cfi.Undefined:
		return errors.New("it is not called, so it has no return address for a kernel return probe to replace")
	case e.isCold(f), described && row.SignalFrame:
		return errors.New("it is not entered by a call, so it has no return address for a kernel return probe to replace")
	}
	return nil
}

// KernelReturnSafe reports whether nothing can notice that the return address
// of f was replaced, and whether that is cheaper than probing its returns.
func (e *ExitFinder) KernelReturnSafe(f Function) bool {
	// On arm64 the kernel emulates ret, so there is nothing to gain.
	if e.machine != elf.EM_X86_64 || !e.options.SoundKernelReturns || e.KernelReturnValid(f) != nil {
		return false
	}
	f = e.sized(f)
	return e.callee(f.bounds(), 0).closed && !e.body(f.bounds()).loopsToStart && !e.isJumpedTo(f) && !e.mayUnwindFromSignal()
}

// callee is the verdict on a function with all that it calls.
type callee struct {
	// closed means that all of that code is known, and leaves return addresses alone.
	closed bool
	depth  int
}

func (e *ExitFinder) callee(bounds Range, above int) callee {
	verdict, known := e.callees[bounds.Start]
	if known || above > maxCallDepth {
		return verdict
	}
	// Recursion, which can pass the kernel's limit, meets this entry.
	e.callees[bounds.Start] = callee{}
	verdict = e.judge(e.body(bounds), above)
	e.callees[bounds.Start] = verdict
	return verdict
}

func (e *ExitFinder) judge(b *body, above int) callee {
	if pads, ok := e.landingPads(b.Start); !ok || len(pads) > 0 || !b.sound || b.End == b.Start {
		return callee{}
	}
	var inst isa.Inst
	var targets, stackUsers []uint64
	for address := b.Start; address < b.End; address += uint64(inst.Length) {
		inst, _ = e.decode(address)
		switch inst.Flow {
		case isa.IndirectCall, isa.IndirectJump, isa.System, isa.Halt:
			return callee{}
		case isa.Call, isa.Jump, isa.Branch:
			if inst.Flow == isa.Call || !b.contains(inst.Target) {
				targets = append(targets, inst.Target)
			}
		default:
			if int(inst.Base) == e.abi.StackPointer || int(inst.Base) == e.abi.FramePointer || inst.Writes.Has(e.abi.StackPointer) {
				stackUsers = append(stackUsers, address)
			}
		}
	}
	verdict := callee{closed: inst.Flow != isa.Next && inst.Flow != isa.Branch}
	for _, target := range targets {
		start, end, ok := e.frames.Range(target)
		if !ok || start != target || e.hasFrame(target) {
			return callee{}
		}
		below := e.callee(Range{start, end}, above+1)
		if !below.closed || below.depth >= maxCallDepth {
			return callee{}
		}
		verdict.depth = max(verdict.depth, below.depth+1)
	}
	for _, address := range stackUsers {
		if !e.keepsToOwnFrame(address) {
			return callee{}
		}
	}
	return verdict
}

// keepsToOwnFrame reports whether an instruction that uses the stack or frame
// pointer stays clear of the return address, the chain of frames and other stacks.
func (e *ExitFinder) keepsToOwnFrame(address uint64) bool {
	inst, _ := e.decode(address)
	row, ok := e.frames.Row(address)
	if !ok || row.CFA.Kind != cfi.IsRegister {
		return false
	}
	framed := row.CFA.Register == e.abi.FramePointer
	if inst.Writes.Has(e.abi.StackPointer) {
		isLeave := inst.Writes == isa.SetOf(e.abi.StackPointer, e.abi.FramePointer)
		return framed && (isLeave || inst.Is(isa.Forms) && int(inst.Base) == e.abi.FramePointer)
	}
	if int(inst.Base) != row.CFA.Register {
		return true
	}
	const word = 8
	offset, lowest := int64(inst.Displacement)-row.CFA.Offset, int64(-word)
	if framed {
		lowest -= word
	}
	// A pointer above the return address could be used to reach it.
	return offset < lowest || offset >= 0 && !inst.Is(isa.Forms)
}

// isJumpedTo reports whether another function ends in a jump to f. Timing that
// one compares return addresses at the returns of f.
func (e *ExitFinder) isJumpedTo(f Function) bool {
	for b := range e.branches.branchesTo(f.bounds()) {
		if b.inst.Flow != isa.Call {
			return true
		}
	}
	before, ok := e.boundsAt(f.Start - 1)
	if !ok {
		return false
	}
	_, last := e.branches.instructionAround(e.body(before), f.Start-1)
	return last.Flow == isa.Next || last.Flow == isa.Branch
}

// mayUnwindFromSignal reports whether a signal handler that interrupts a function
// of the file could throw, walk the stack or switch to another. Of a library
// nothing can be said, since any program may load it.
func (e *ExitFinder) mayUnwindFromSignal() bool {
	if e.unwindsFromSignal == nil {
		handles, unwinds := false, false
		for _, symbol := range e.file.Symbols() {
			switch symbol.Name {
			case "signal", "sigaction", "sigset", "bsd_signal", "sysv_signal", "__sysv_signal":
				handles = true
			case "pthread_setcanceltype":
				handles, unwinds = true, true
			case "__cxa_throw", "_Unwind_RaiseException", "_Unwind_Resume", "_Unwind_Backtrace", "backtrace",
				"sigaltstack", "swapcontext", "setcontext", "pthread_exit", "__gxx_personality_v0":
				unwinds = true
			}
		}
		e.unwindsFromSignal = new(!e.file.IsProgram() || len(e.file.Symbols()) == 0 || handles && unwinds)
	}
	return *e.unwindsFromSignal
}
