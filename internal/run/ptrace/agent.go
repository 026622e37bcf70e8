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
	// A client that is silent for this long is checked for having been stopped.
	patienceNanoseconds = 50e6
	// stopLatency is what a stop costs a thread beyond the time that the agent
	// sees: two trips through the scheduler.
	stopLatency = 5000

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
	root        uintptr
	clientStat  [32]byte
	wantedCalls [512]bool

	// The two sides take turns with these.
	stop   Stop
	answer answer

	// The agent writes these, and the client may read them at any time.
	tasks             int32
	stoppedByOutsider int32
	// finished is set when no tracee is left.
	finished int32
	// heldNanoseconds sums the times for which tracees were stopped.
	heldNanoseconds int64

	// The rest is the agent's own, for which a nosplit stack has no room. change
	// is what waitid says.
	change, signal signalInfo
	clock          unix.Timespec
	waiting        unix.PollFd
	text           [64]byte
	registers      [callNumberRegister + 1]uint64
	vector         [2]uintptr
	// Only those pages of marks take memory that are touched.
	marks [pidLimit]marks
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
	*a.marksOf(int32(a.root)) = wasTraced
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
	switch thread := a.marksOf(int32(tid)); a.answer.request {
	case unix.PTRACE_SYSCALL:
		*thread |= isWatched
	case unix.PTRACE_CONT:
		*thread &= wasTraced | hasExeced
	case unix.PTRACE_DETACH:
		*thread = wasTraced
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
func request(request, tid, address, data uintptr) syscall.Errno {
	_, _, errno := syscall.RawSyscall6(unix.SYS_PTRACE, request, tid, address, data, 0, 0)
	return errno
}
