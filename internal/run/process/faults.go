package process

import "golang.org/x/sys/unix"

// A handler that makes this many system calls is taken never to return.
const maxHandlerCalls = 1000

// Fault is a fault of a followed thread that a Follower has asked to watch.
type Fault struct {
	// Resumed is called if a signal handler returns to an address from First to
	// Last, with the stack as it was.
	First, Last uint64
	Resumed     func()

	stack uint64
}

// faultWatch holds the faults of one thread from which it may still resume.
type faultWatch struct {
	faults    []*Fault
	stopsLeft int
}

// watchFaults looks at a stopped thread, and reports whether it must also stop at
// its system calls, since one of those ends a signal handler.
func (f *following) watchFaults(tid int, signal unix.Signal) bool {
	watch := f.watches[tid]
	switch {
	case f.Faulted == nil:
	case signal == systemCallStop && watch != nil:
		watch.checkResumption(tid)
	case (signal == unix.SIGSEGV || signal == unix.SIGBUS || signal == unix.SIGFPE) && wasRaisedByInstruction(tid):
		pc, stack := position(tid)
		if fault := f.Faulted(tid, pc); fault != nil {
			fault.stack = stack
			if watch == nil {
				watch = &faultWatch{}
				f.watches[tid] = watch
			}
			const maxNesting = 8
			watch.faults = append(watch.faults[max(len(watch.faults)-maxNesting, 0):], fault)
			watch.stopsLeft = 2 * maxHandlerCalls
		}
	}
	if watch == nil || len(watch.faults) == 0 || watch.stopsLeft <= 0 {
		delete(f.watches, tid)
		return false
	}
	return true
}

func (w *faultWatch) checkResumption(tid int) {
	w.stopsLeft--
	pc, stack := position(tid)
	for i := len(w.faults) - 1; i >= 0; i-- {
		if fault := w.faults[i]; stack == fault.stack && pc >= fault.First && pc <= fault.Last {
			fault.Resumed()
			w.faults = w.faults[:i]
			return
		}
	}
}

func wasRaisedByInstruction(tid int) bool {
	info, err := signalTakenBy(tid)
	return err == nil && info.isFromKernel()
}

// position is zero for a thread that has been killed meanwhile.
func position(tid int) (pc, stack uint64) {
	var registers unix.PtraceRegs
	_ = unix.PtraceGetRegs(tid, &registers)
	return registers.PC(), stackPointer(&registers)
}
