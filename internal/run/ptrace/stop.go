package ptrace

import "golang.org/x/sys/unix"

// Kind says why a thread has stopped.
type Kind uint32

// The kinds. The first four are told only of a process's main thread.
const (
	routine Kind = iota // the agent deals with it alone
	// Started is a process's first stop, and its first after each SIGCONT.
	Started
	// Execed comes before the first instruction of a new program.
	Execed
	// Exiting comes while the process still has its memory.
	Exiting
	// Ended comes when its last thread is gone, before its parent learns of that.
	Ended
	// Crowded is a thread that has made another, with more than ManyTasks traced.
	Crowded
	// Fault is an instruction that has raised SIGSEGV, SIGBUS or SIGFPE.
	Fault
	// Breakpoint is one that the kernel does not know as a uprobe.
	Breakpoint
	// UnknownChild is the news that a child has ended which was never traced. A
	// process in a pid namespace below ours knows all its children by other ids.
	UnknownChild
	// SystemCall is the start or the end of one, in a watched thread.
	SystemCall
	// Other is any other stop of a thread that may be watched.
	Other
)

// ManyTasks is where tracing starts to be slow: each wait looks at every tracee.
const ManyTasks = 512

// Stop is a thread that is held.
type Stop struct {
	Kind Kind
	TID  int
	// FormerTID is the id of the thread that called exec.
	FormerTID int
	Call      Call

	signal signalInfo
}

// BreakpointAddress is where a thread has met a Breakpoint.
func (s *Stop) BreakpointAddress() uint64 { return s.Call.PC - breakpointAdvance }

// Call is the kernel's struct ptrace_syscall_info. PC and Stack hold at any stop.
type Call struct {
	op        uint8
	_         [7]byte
	PC, Stack uint64
	// Number and Arguments hold only if the call Begins.
	Number    uint64
	Arguments [6]uint64
}

// Begins is true at the start of a system call.
func (c *Call) Begins() bool { return c.op == unix.PTRACE_SYSCALL_INFO_ENTRY }

// signalInfo is the kernel's siginfo_t.
type signalInfo struct {
	_, _, code, _, sender, _, status int32
	_                                [100]byte
}

// Reply says how a thread goes on. Its zero value changes nothing.
type Reply struct {
	// Watch has the thread stop at its next system call too.
	Watch bool
	// Retry runs the instruction of a Breakpoint again, and drops the signal.
	Retry bool
	// Detach lets go of the thread.
	Detach bool
	// Threads says whether the threads that it makes from now on are traced.
	Threads Threads
}

// Threads is a choice that a thread hands on to all that it makes.
type Threads uint8

// The choices.
const (
	ThreadsAsBefore Threads = iota
	TraceThreads
	IgnoreThreads
)
