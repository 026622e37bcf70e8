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
	// Exiting comes while the process still has its memory, if it has called exec or ExitsAlone.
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
	// SystemCall is the start or the end of a wanted one, in a watched thread.
	SystemCall
	// Tick is the start of another call there, once in CallsPerTick.
	Tick
)

// CallsPerTick is how many system calls of a watched thread make a Tick.
const CallsPerTick = 256 / int(oneCall)

// ManyTasks is where tracing starts to be slow: each wait looks at every tracee.
const ManyTasks = 512

// Stop is a thread that is held.
type Stop struct {
	Kind Kind
	TID  int
	// FormerTID is the id of the thread that called exec.
	FormerTID int
	// ExitsAlone is set if a main thread has asked only for its own end.
	ExitsAlone bool
	// Call is set for Execed, Fault, Breakpoint, SystemCall and Tick.
	Call Call
}

// BreakpointAddress is where a thread has met a Breakpoint.
func (s *Stop) BreakpointAddress() uint64 { return s.Call.PC - breakpointAdvance }

// CallsBegun is the number of system calls that the stop stands for.
func (s *Stop) CallsBegun() int {
	switch {
	case s.Kind == Tick:
		return CallsPerTick
	case s.Kind == SystemCall && s.Call.Begins():
		return 1
	}
	return 0
}

// Call is the kernel's struct ptrace_syscall_info.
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

// Reply says how a thread goes on. Its zero value lets it run.
type Reply struct {
	// Watch has the thread stop at system calls too, until the next Reply.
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
