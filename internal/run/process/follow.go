package process

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Follower is told of a command's descendants, each held until the call returns.
type Follower struct {
	Born, Ended func(pid int)
	// Execed says whether the process has a new main thread.
	Execed func(pid int, newLeader bool)
	// Semaphores are raised in each process as it loads its program.
	Semaphores []Semaphore
	// Faulted returns nil unless it wants to know whether the thread resumes.
	Faulted func(tid int, pc uint64) *Fault
}

// Follow seizes a held command with ptrace. Only new tasks, execs and signals
// stop a tracee, and the kernel lets go of all of them if utrace dies.
func (c *Command) Follow(follower Follower) error {
	if c.followed {
		return nil
	}
	seized := make(chan error)
	go func() {
		// Every ptrace request has to come from the thread that seized.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		const options = unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE |
			unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACESYSGOOD
		err := ptrace(unix.PTRACE_SEIZE, c.PID, options)
		seized <- err
		if err != nil {
			return
		}
		f := following{
			Follower: follower, command: c,
			isProcess: map[int]bool{c.PID: true}, loading: map[int]*loading{}, watches: map[int]*faultWatch{},
		}
		for c.wait(unix.P_ALL, 0, ownTracees, f.handle) {
		}
		c.traceesLeft.Store(false)
	}()
	err := <-seized
	c.followed = err == nil
	return err
}

// IsFollowed reports whether the command is a tracee.
func (c *Command) IsFollowed() bool { return c.followed }

const systemCallStop = unix.SIGTRAP | 0x80

// ownTracees makes a wait see the calling thread's tracees, and not the ordinary
// children that it may have forked for others.
const ownTracees = unix.WCLONE | unix.WNOTHREAD

// HasTracees reports whether a followed task has outlived the command, also one
// so new that it has not stopped yet.
func (c *Command) HasTracees() bool { return c.traceesLeft.Load() }

func threadHasTracees() bool {
	return unix.Waitid(unix.P_ALL, 0, &unix.Siginfo{}, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|ownTracees, nil) == nil
}

// following is the state of the thread that traces a command and its descendants.
type following struct {
	Follower
	command *Command
	// isProcess holds every task that has been seen; it is false for a thread.
	isProcess map[int]bool
	loading   map[int]*loading
	watches   map[int]*faultWatch
	// stoppedByOutsider tells of the last stop signal that a tracee took.
	stoppedByOutsider bool
}

func (f *following) handle(tid int, status unix.WaitStatus) {
	if !status.Stopped() {
		if f.isProcess[tid] {
			f.Ended(tid)
		}
		delete(f.isProcess, tid)
		delete(f.loading, tid)
		delete(f.watches, tid)
		return
	}
	if _, seen := f.isProcess[tid]; !seen {
		// Only a main thread is found in the group of its own id.
		f.isProcess[tid] = unix.Tgkill(tid, tid, 0) != unix.ESRCH
		if f.isProcess[tid] {
			f.Born(tid)
		}
	}

	request, signal := unix.PTRACE_CONT, 0
	switch event := int(status) >> 16; {
	case status.StopSignal() == systemCallStop:
		if l := f.loading[tid]; l != nil && !l.step(f.Semaphores) {
			delete(f.loading, tid)
		}
	case event == 0:
		signal = int(status.StopSignal())
		if signal >= int(unix.SIGSTOP) && signal <= int(unix.SIGTTOU) {
			f.stoppedByOutsider = f.sentByOutsider(tid)
		}
	case event == unix.PTRACE_EVENT_STOP && status.StopSignal() != unix.SIGTRAP:
		// Job control has stopped it, and SIGCONT is to start it again.
		request = unix.PTRACE_LISTEN
		if tid == f.command.PID {
			defer f.command.noteStop(Stop{status.StopSignal(), f.stoppedByOutsider})
		}
	case event == unix.PTRACE_EVENT_EXEC:
		former, err := unix.PtraceGetEventMsg(tid)
		newLeader := err == nil && int(former) != tid
		if newLeader {
			delete(f.isProcess, int(former))
		}
		f.Execed(tid, newLeader)
		if len(f.Semaphores) > 0 {
			f.loading[tid] = beginLoading(tid, f.Semaphores)
		}
	}
	if request == unix.PTRACE_CONT && f.loading[tid] != nil {
		request = unix.PTRACE_SYSCALL
	}
	if f.watchFaults(tid, status.StopSignal()) && request == unix.PTRACE_CONT {
		request = unix.PTRACE_SYSCALL
	}
	// This fails only for a task that has been killed meanwhile.
	_ = ptrace(request, tid, signal)
}

// sentByOutsider is about the signal that a tracee is taking.
func (f *following) sentByOutsider(tid int) bool {
	info, err := signalTakenBy(tid)
	return err != nil || !info.isFromKernel() && !f.isProcess[int(info.sender)]
}

// signalInfo is the kernel's siginfo_t.
type signalInfo struct {
	_, _, code, _, sender int32
	_                     [108]byte
}

func (i *signalInfo) isFromKernel() bool { return i.code > 0 }

func signalTakenBy(tid int) (info signalInfo, err error) {
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(tid), 0,
		uintptr(unsafe.Pointer(&info)), 0, 0)
	if errno != 0 {
		return info, errno
	}
	return info, nil
}

func ptrace(request, tid, data int) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), 0, uintptr(data), 0, 0); errno != 0 {
		return errno
	}
	return nil
}
