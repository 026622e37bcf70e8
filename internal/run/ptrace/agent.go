package ptrace

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"utrace/internal/host/rawproc"
)

const (
	// pidLimit is the kernel's PID_MAX_LIMIT.
	pidLimit = 1 << 22
	// watchSlots is the size of a table in which threads may share a slot.
	watchSlots = 4096
	// A client that is silent for this long is checked for having been stopped.
	patienceNanoseconds = 50e6
	// stopLatency is what a stop costs a thread beyond the time that the agent
	// sees: two trips through the scheduler.
	stopLatency = 5000

	childTrapped = 4 // CLD_TRAPPED; the codes below it are exits
	syscallStop  = int32(unix.SIGTRAP | 0x80)

	threadOption = unix.PTRACE_O_TRACECLONE
	allOptions   = unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | threadOption |
		unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACEEXIT | unix.PTRACE_O_TRACESYSGOOD
)

// agent is the memory that the tracing process shares with utrace, its client.
// Its methods run in that process, under the rules of package rawproc.
//
// A stop is only ever peeked at, with WNOWAIT. Collecting it would clear its
// signal, which would then be lost if the agent ended before resuming the thread.
type agent struct {
	// Set by the client before the fork.
	root       uintptr
	clientStat [32]byte

	// The two sides take turns with these.
	stop   Stop
	answer answer
	// watched counts, by slot, the threads whose every stop the client wants.
	watched [watchSlots]uint16

	// The agent writes these, and the client may read them at any time.
	tasks             int32
	stoppedByOutsider int32
	// finished is set when no tracee is left.
	finished int32
	// heldNanoseconds sums the times for which tracees were stopped.
	heldNanoseconds int64

	// change is what waitid says, and known has a bit for each tracee's id.
	change signalInfo
	known  [pidLimit / 8]uint8
	// A nosplit stack has no room for these.
	clock   unix.Timespec
	waiting unix.PollFd
	text    [64]byte
}

// answer tells the agent how to go on with a stopped thread.
type answer struct {
	request, signal uintptr
	// pc and options are set unless they are 0.
	pc, options uintptr
}

// Run is the tracing process. The kernel lets go of every tracee when it ends.
//
//go:nosplit
//go:norace
func (a *agent) Run(socket uintptr) {
	// Under its own name, a signal to everything called utrace passes it by.
	name := [...]byte{'p', 't', 'r', 'a', 'c', 'e', '-', 'a', 'g', 'e', 'n', 't', 0}
	_, _ = rawproc.Call(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&name)), 0)
	_, _ = rawproc.Call(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0)
	_, _ = rawproc.Call(unix.SYS_DUP3, socket, 0, 0)
	_, _ = rawproc.Call(unix.SYS_CLOSE_RANGE, 1, uintptr(^uint32(0)), 0)
	errno := request(unix.PTRACE_SEIZE, a.root, 0, allOptions)
	if !rawproc.SendByte(0, byte(errno)) || errno != 0 {
		return
	}
	a.remember(int32(a.root))
	for {
		errno := a.wait(unix.P_ALL, 0, unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT)
		if errno == unix.ECHILD {
			a.finished = 1
			return
		}
		if errno != 0 || !a.collectExec() {
			continue
		}
		began := a.now()
		a.classify()
		if a.stop.Kind != routine && !a.ask() {
			return
		}
		a.heldNanoseconds += a.now() - began + stopLatency
		a.resume()
	}
}

// collectExec is the exception: after a thread has taken its main thread's id,
// the kernel refuses every request until that stop, which has no signal, has
// been collected. It is false if the process has been killed meanwhile.
//
//go:nosplit
//go:norace
func (a *agent) collectExec() bool {
	if a.change.code != childTrapped || a.change.status>>8 != unix.PTRACE_EVENT_EXEC {
		return true
	}
	return a.wait(unix.P_PID, uintptr(a.change.sender), unix.WSTOPPED|unix.WNOHANG) == 0 && a.change.sender != 0
}

// classify describes the stop, and prepares the answer that changes nothing.
//
//go:nosplit
//go:norace
func (a *agent) classify() {
	tid, signal, event := a.change.sender, a.change.status&0xff, a.change.status>>8
	a.stop.TID, a.stop.Kind = int(tid), routine
	a.answer = answer{request: unix.PTRACE_CONT}
	a.remember(tid)
	switch {
	case a.change.code != childTrapped:
		a.tasks--
		a.reportIfProcess(Ended)
		return
	case signal == syscallStop:
		a.stop.Kind = SystemCall
	case event == 0:
		a.classifySignal(signal)
	case event == unix.PTRACE_EVENT_STOP && signal != int32(unix.SIGTRAP):
		// Job control has stopped it, and SIGCONT is to start it again.
		a.answer.request = unix.PTRACE_LISTEN
		return
	case event == unix.PTRACE_EVENT_STOP:
		a.reportIfProcess(Started)
	case event == unix.PTRACE_EVENT_EXIT:
		a.reportIfProcess(Exiting)
	case event == unix.PTRACE_EVENT_EXEC:
		a.stop.Kind = Execed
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
	if a.stop.Kind == routine && a.watched[tid&(watchSlots-1)] > 0 {
		a.stop.Kind = Other
	}
	if a.stop.Kind != routine {
		_ = request(unix.PTRACE_GET_SYSCALL_INFO, uintptr(tid),
			unsafe.Sizeof(a.stop.Call), uintptr(unsafe.Pointer(&a.stop.Call)))
	}
}

//go:nosplit
//go:norace
func (a *agent) classifySignal(signal int32) {
	a.answer.signal = uintptr(signal)
	info := &a.stop.signal
	if request(unix.PTRACE_GETSIGINFO, uintptr(a.stop.TID), 0, uintptr(unsafe.Pointer(info))) != 0 {
		return
	}
	fromKernel := info.code > 0
	switch syscall.Signal(signal) {
	case unix.SIGSTOP, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU:
		a.stoppedByOutsider = 0
		if !fromKernel && !a.knows(info.sender) {
			a.stoppedByOutsider = 1
		}
	case unix.SIGCHLD:
		if fromKernel && info.code < childTrapped && !a.knows(info.sender) {
			a.stop.Kind = UnknownChild
		}
	case unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE:
		if fromKernel {
			a.stop.Kind = Fault
		}
	case unix.SIGTRAP:
		if info.code == breakpointCode {
			a.stop.Kind = Breakpoint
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

// ask waits for the client's answer. It is false if the client is gone or has
// been stopped, which must not hold up the tracees.
//
//go:nosplit
//go:norace
func (a *agent) ask() bool {
	for sent := rawproc.SendByte(0, 0); sent; {
		a.waiting, a.clock = unix.PollFd{Events: unix.POLLIN}, unix.Timespec{Nsec: patienceNanoseconds}
		ready, _, errno := syscall.RawSyscall6(unix.SYS_PPOLL,
			uintptr(unsafe.Pointer(&a.waiting)), 1, uintptr(unsafe.Pointer(&a.clock)), 0, 0, 0)
		if errno == 0 && ready > 0 {
			_, ok := rawproc.ReceiveByte(0)
			return ok
		}
		if a.clientIsStopped() {
			break
		}
	}
	return false
}

//go:nosplit
//go:norace
func (a *agent) clientIsStopped() bool {
	file, errno := rawproc.Call(unix.SYS_OPENAT, 0, uintptr(unsafe.Pointer(&a.clientStat)), unix.O_RDONLY)
	if errno != 0 {
		return false
	}
	_, _ = rawproc.Call(unix.SYS_READ, file, uintptr(unsafe.Pointer(&a.text)), uintptr(len(a.text)))
	_, _ = rawproc.Call(unix.SYS_CLOSE, file, 0, 0)
	// The state follows the name, which is in parentheses.
	for i := len(a.text) - 3; i >= 0; i-- {
		if a.text[i] == ')' {
			return a.text[i+2] == 'T'
		}
	}
	return false
}

// resume fails only for a thread that has been killed meanwhile.
//
//go:nosplit
//go:norace
func (a *agent) resume() {
	tid := uintptr(a.stop.TID)
	if a.change.code != childTrapped {
		_ = a.wait(unix.P_PID, tid, unix.WEXITED|unix.WNOHANG)
		return
	}
	if runtime.GOARCH == "amd64" && a.answer.pc != 0 {
		const offsetOfPC = 16 * 8
		_ = request(unix.PTRACE_POKEUSR, tid, offsetOfPC, a.answer.pc)
	}
	if a.answer.options != 0 {
		_ = request(unix.PTRACE_SETOPTIONS, tid, 0, a.answer.options)
	}
	if a.answer.request == unix.PTRACE_DETACH {
		a.tasks--
	}
	_ = request(a.answer.request, tid, 0, a.answer.signal)
}

//go:nosplit
//go:norace
func (a *agent) wait(idType, id, options uintptr) syscall.Errno {
	_, _, errno := syscall.RawSyscall6(unix.SYS_WAITID, idType, id,
		uintptr(unsafe.Pointer(&a.change)), options|unix.WALL, 0, 0)
	return errno
}

//go:nosplit
//go:norace
func (a *agent) now() int64 {
	_, _ = rawproc.Call(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&a.clock)), 0)
	return a.clock.Sec*1e9 + a.clock.Nsec
}

//go:nosplit
//go:norace
func (a *agent) remember(tid int32) { a.known[tid&(pidLimit-1)>>3] |= 1 << (tid & 7) }

//go:nosplit
//go:norace
func (a *agent) knows(tid int32) bool { return a.known[tid&(pidLimit-1)>>3]&(1<<(tid&7)) != 0 }

//go:nosplit
//go:norace
func request(request, tid, address, data uintptr) syscall.Errno {
	_, _, errno := syscall.RawSyscall6(unix.SYS_PTRACE, request, tid, address, data, 0, 0)
	return errno
}
