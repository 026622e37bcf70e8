// Package ptrace traces a process and its descendants from a small process of
// its own, the agent, and passes on the stops that matter.
//
// A tracee cannot go on without its tracer. The agent resumes most stops by
// itself, and lets go of everything when utrace dies or is stopped. No signal is
// lost, whenever that happens.
package ptrace

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"utrace/internal/host/rawproc"
)

// Handler is called from one goroutine, for one stop at a time.
type Handler interface {
	// Stopped may keep the thread waiting. The stop is valid during the call.
	Stopped(*Stop) Reply
	// Lost says that the agent has let go of its tracees without being asked to.
	Lost()
}

// Tracer is utrace's end of an agent.
type Tracer struct {
	// PID is the agent's, which its tracees show as their TracerPid.
	PID int

	socket *os.File
	// gone is closed once the agent has no tracees and the Handler has returned.
	gone chan struct{}

	// mutex guards the fields below. shared is nil once the agent has been reaped,
	// and last then has its final figures.
	mutex    sync.Mutex
	shared   *agent
	last     Figures
	released bool
}

// Figures are what the agent knows of its tracees as a whole.
type Figures struct {
	// Tasks counts the threads of all processes, also those that have not stopped yet.
	Tasks int
	// Held sums the times for which they were kept from running.
	Held time.Duration
	// StoppedByOutsider is set if a process that is not traced has sent the last stop signal.
	StoppedByOutsider bool
}

// Seize starts to trace a process that has one thread. wantedCalls are the
// numbers of the system calls at which a watched thread is reported.
func Seize(pid int, wantedCalls []uint64, handler Handler) (*Tracer, error) {
	memory, err := unix.MmapPtr(-1, 0, nil, unsafe.Sizeof(agent{}),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, err
	}
	t := &Tracer{shared: (*agent)(memory), gone: make(chan struct{})}
	t.shared.root, t.shared.tasks = uintptr(pid), 1
	for _, number := range wantedCalls {
		t.shared.wantedCalls[number] = true
	}
	copy(t.shared.clientStat[:], fmt.Sprintf("/proc/%d/stat", os.Getpid()))
	seized := make(chan error)
	go func() {
		// The agent is killed when the thread that forked it ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(t.gone)
		err := t.start()
		seized <- err
		if err == nil {
			t.serve(handler)
		}
		if asked := t.reap(); err == nil && !asked {
			handler.Lost()
		}
	}()
	if err := <-seized; err != nil {
		<-t.gone
		return nil, err
	}
	return t, nil
}

func (t *Tracer) start() (err error) {
	if t.PID, t.socket, err = rawproc.Fork(t.shared); err != nil {
		return err
	}
	errno := make([]byte, 1)
	if _, err := t.socket.Read(errno); err != nil {
		return err
	}
	if errno[0] != 0 {
		return syscall.Errno(errno[0])
	}
	return nil
}

func (t *Tracer) serve(handler Handler) {
	message := make([]byte, 1)
	for {
		// An agent that has given up on us may have left a stop that is long over.
		if _, err := t.socket.Read(message); err != nil || t.agentHasEnded() {
			return
		}
		t.answer(handler.Stopped(&t.shared.stop))
		// A write would raise SIGPIPE if the agent has ended.
		_ = unix.Send(int(t.socket.Fd()), message, unix.MSG_NOSIGNAL)
	}
}

func (t *Tracer) answer(reply Reply) {
	stop, answer := &t.shared.stop, &t.shared.answer
	switch {
	case reply.Detach:
		answer.request = unix.PTRACE_DETACH
	case reply.Watch:
		answer.request = unix.PTRACE_SYSCALL
	default:
		answer.request = unix.PTRACE_CONT
	}
	if reply.Retry {
		answer.pc, answer.signal = uintptr(stop.BreakpointAddress()), 0
	}
	answer.options = [...]uintptr{TraceThreads: allOptions, IgnoreThreads: allOptions &^ threadOption}[reply.Threads]
}

func (t *Tracer) agentHasEnded() bool {
	var change unix.Siginfo
	err := unix.Waitid(unix.P_PID, t.PID, &change, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return err == nil && change.Signo != 0
}

// reap reports whether the agent's end was to be expected.
func (t *Tracer) reap() (expected bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.socket != nil {
		_ = t.socket.Close()
		for {
			if _, err := unix.Wait4(t.PID, nil, 0, nil); err != unix.EINTR {
				break
			}
		}
	}
	t.last, expected = t.figures(), t.released || t.shared.finished != 0
	t.last.StoppedByOutsider = false
	_ = unix.MunmapPtr(unsafe.Pointer(t.shared), unsafe.Sizeof(agent{}))
	t.shared = nil
	return expected
}

// Release lets go of every tracee. None has to be stopped for it. A Handler may call it.
func (t *Tracer) Release() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.shared != nil && !t.agentHasEnded() {
		t.released = true
		_ = unix.Kill(t.PID, unix.SIGKILL)
	}
}

// Wake continues the agent if someone has stopped it, since its tracees wait for it.
func (t *Tracer) Wake() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.shared != nil {
		rawproc.Wake(t.PID)
	}
}

// Wait returns when the agent is gone, and the Handler will not be called again.
func (t *Tracer) Wait() { <-t.gone }

// Figures are those of now, or of the moment when the agent ended.
func (t *Tracer) Figures() Figures {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.shared == nil {
		return t.last
	}
	return t.figures()
}

func (t *Tracer) figures() Figures {
	return Figures{
		Tasks:             int(atomic.LoadInt32(&t.shared.tasks)),
		Held:              time.Duration(atomic.LoadInt64(&t.shared.heldNanoseconds)),
		StoppedByOutsider: atomic.LoadInt32(&t.shared.stoppedByOutsider) != 0,
	}
}
