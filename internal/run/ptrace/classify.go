package ptrace

import (
	"debug/elf"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"utrace/internal/host/rawproc"
)

// This file too runs in the agent. It decides which stops are worth a trip to the client.

const (
	childTrapped = 4 // CLD_TRAPPED; the codes below it are exits
	syscallStop  = int32(unix.SIGTRAP | 0x80)
)

// marks is what the agent knows of one thread id.
type marks uint8

const (
	// wasTraced outlasts the thread, since its parent hears of it later.
	wasTraced marks = 1 << iota
	hasExeced
	isWatched
	inWantedCall
	// The upper bits count the calls of a watched thread, up to CallsPerTick.
	oneCall
)

//go:nosplit
//go:norace
func (a *agent) marksOf(tid int32) *marks { return &a.marks[tid&(pidLimit-1)] }

// classify describes the stop, and prepares the answer that changes nothing.
//
//go:nosplit
//go:norace
func (a *agent) classify() {
	tid, signal, event := a.change.sender, a.change.status&0xff, a.change.status>>8
	thread := a.marksOf(tid)
	*thread |= wasTraced
	a.stop.TID, a.stop.Kind = int(tid), routine
	a.answer = answer{request: unix.PTRACE_CONT}
	if *thread&isWatched != 0 {
		a.answer.request = unix.PTRACE_SYSCALL
	}
	switch {
	case a.change.code != childTrapped:
		a.tasks--
		*thread = wasTraced
		a.reportIfProcess(Ended)
	case signal == syscallStop:
		a.classifyCall(thread)
	case event == 0:
		a.classifySignal(signal)
	case event == unix.PTRACE_EVENT_STOP && signal != int32(unix.SIGTRAP):
		// Job control has stopped it, and SIGCONT is to start it again.
		a.answer.request = unix.PTRACE_LISTEN
	case event == unix.PTRACE_EVENT_STOP:
		a.reportIfProcess(Started)
	case event == unix.PTRACE_EVENT_EXIT:
		a.reportIfProcess(Exiting)
		a.stop.ExitsAlone = a.stop.Kind == Exiting && a.callNumber() == unix.SYS_EXIT
		if *thread&hasExeced == 0 && !a.stop.ExitsAlone {
			a.stop.Kind = routine
		}
	case event == unix.PTRACE_EVENT_EXEC:
		a.stop.Kind = Execed
		*thread = wasTraced | hasExeced
		a.readPosition()
		_ = request(unix.PTRACE_GETEVENTMSG, uintptr(tid), 0, uintptr(unsafe.Pointer(&a.stop.FormerTID)))
		if a.stop.FormerTID != a.stop.TID {
			a.tasks--
		}
	default:
		a.tasks++
		if event == unix.PTRACE_EVENT_CLONE && a.tasks > ManyTasks {
			a.stop.Kind = Crowded
		}
	}
}

//go:nosplit
//go:norace
func (a *agent) classifyCall(thread *marks) {
	a.readPosition()
	call := &a.stop.Call
	switch {
	case call.op != unix.PTRACE_SYSCALL_INFO_ENTRY:
		if *thread&inWantedCall != 0 {
			a.stop.Kind = SystemCall
		}
		*thread &^= inWantedCall
	case call.Number < uint64(len(a.wantedCalls)) && a.wantedCalls[call.Number]:
		a.stop.Kind = SystemCall
		*thread |= inWantedCall
	default:
		*thread += oneCall
		if *thread < oneCall {
			a.stop.Kind = Tick
		}
	}
}

//go:nosplit
//go:norace
func (a *agent) classifySignal(signal int32) {
	a.answer.signal = uintptr(signal)
	info := &a.signal
	if request(unix.PTRACE_GETSIGINFO, uintptr(a.stop.TID), 0, uintptr(unsafe.Pointer(info))) != 0 {
		return
	}
	fromKernel := info.code > 0
	switch syscall.Signal(signal) {
	case unix.SIGSTOP, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU:
		a.stoppedByOutsider = 0
		if !fromKernel && *a.marksOf(info.sender)&wasTraced == 0 {
			a.stoppedByOutsider = 1
		}
	case unix.SIGCHLD:
		if fromKernel && info.code < childTrapped && *a.marksOf(info.sender)&wasTraced == 0 {
			a.stop.Kind = UnknownChild
		}
	case unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE:
		if fromKernel {
			a.stop.Kind = Fault
			a.readPosition()
		}
	case unix.SIGTRAP:
		if info.code == breakpointCode {
			a.stop.Kind = Breakpoint
			a.readPosition()
		}
	}
}

// reportIfProcess leaves out all threads but the main one, which alone is found
// in the group of its own id.
//
//go:nosplit
//go:norace
func (a *agent) reportIfProcess(kind Kind) {
	tid := uintptr(a.stop.TID)
	if _, errno := rawproc.Call(unix.SYS_TGKILL, tid, tid, 0); errno != unix.ESRCH {
		a.stop.Kind = kind
	}
}

//go:nosplit
//go:norace
func (a *agent) readPosition() {
	call := &a.stop.Call
	_ = request(unix.PTRACE_GET_SYSCALL_INFO, uintptr(a.stop.TID), unsafe.Sizeof(*call), uintptr(unsafe.Pointer(call)))
}

// callNumber is that of the system call which the stopped thread is in.
//
//go:nosplit
//go:norace
func (a *agent) callNumber() uint64 {
	a.registers[callNumberRegister] = 0
	a.vector = [2]uintptr{uintptr(unsafe.Pointer(&a.registers)), unsafe.Sizeof(a.registers)}
	_ = request(unix.PTRACE_GETREGSET, uintptr(a.stop.TID), uintptr(elf.NT_PRSTATUS), uintptr(unsafe.Pointer(&a.vector)))
	return a.registers[callNumberRegister]
}
