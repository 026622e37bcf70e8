package signals

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"utrace/internal/host/rawproc"
)

// os/signal cannot serve a process that stands in for another. It merges queued
// signals, drops their values and senders, and never shows SIGPROF or SIGRTMIN.
// So a handler of a few instructions writes each signal's record to a pipe.

// delivery is the start of the kernel's siginfo_t.
type delivery struct {
	number, _, code, _ int32
	sender, _          int32
	_                  uint64 // the value of sigqueue
}

func (d *delivery) signal() syscall.Signal { return syscall.Signal(d.number) }

func (d *delivery) bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(d)), unsafe.Sizeof(*d)) }

func (d *delivery) isFrom(pid int32) bool { return d.code <= 0 && d.sender == pid && pid != 0 }

// wasQueued reports whether the signal came from sigqueue, with a value.
func (d *delivery) wasQueued() bool {
	const siQueue = -1
	return d.code == siQueue
}

// queueFor sends the signal on with its value and its sender.
func (d *delivery) queueFor(pidfd int) error {
	var info unix.Siginfo
	*(*delivery)(unsafe.Pointer(&info)) = *d
	return unix.PidfdSendSignal(pidfd, d.signal(), &info, 0)
}

// firstRealTime is the first signal that is queued, not merged with one that is pending.
const firstRealTime = 32

// aboutUtrace are the signals by which the kernel or the Go runtime speaks of
// utrace itself. They are passed on only if another process has sent them.
var aboutUtrace = []syscall.Signal{
	unix.SIGILL, unix.SIGTRAP, unix.SIGABRT, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGSTKFLT, unix.SIGSYS,
	unix.SIGPIPE, unix.SIGCHLD, unix.SIGURG, unix.SIGXCPU, unix.SIGXFSZ, unix.SIGPROF, firstRealTime + 1,
}

// The handler reads these.
var (
	deliveryPipe int32
	ownPID       int32 //nolint:unused // read only in assembly
	// runtimeHandlers has the Go runtime's handler for each of aboutUtrace.
	runtimeHandlers [rawproc.LastSignal + 1]uintptr
)

func handlerAddress() uintptr

// receiver yields the signals that the handler has taken.
type receiver struct{ pipe *os.File }

// receive takes over the handlers of the given signals, for good.
func receive(numbers []syscall.Signal) (*receiver, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil, fmt.Errorf("cannot receive signals: %w", err)
	}
	// The handler must not wait, so make room for a burst of 32,768.
	_, _ = unix.FcntlInt(uintptr(ends[1]), unix.F_SETPIPE_SZ, 1<<20)
	deliveryPipe, ownPID = int32(ends[1]), int32(os.Getpid())

	// The flags, the mask and the way back from a handler are the runtime's.
	var action rawproc.SignalAction
	rawproc.SetSignalAction(unix.SIGSEGV, nil, &action)
	runtimeHandler := action.Handler
	action.Handler = handlerAddress()
	for _, number := range numbers {
		if slices.Contains(aboutUtrace, number) {
			runtimeHandlers[number] = runtimeHandler
		}
		rawproc.SetSignalAction(number, &action, nil)
	}
	unblockInOneThread()
	return &receiver{os.NewFile(uintptr(ends[0]), "signals")}, nil
}

// unblockInOneThread lets in the signals that utrace's parent had blocked, which
// the command may be waiting for.
func unblockInOneThread() {
	var blocked, none rawproc.SignalSet
	rawproc.SetSignalMask(nil, &blocked)
	if blocked == none {
		return
	}
	go func() {
		runtime.LockOSThread()
		rawproc.SetSignalMask(&none, nil)
		select {}
	}()
}

// next waits for a delivery.
func (r *receiver) next() (d delivery, err error) {
	_, err = io.ReadFull(r.pipe, d.bytes())
	return d, err
}

// append puts a record of utrace's own behind those that are waiting.
func (r *receiver) append(d delivery) bool {
	_, err := unix.Write(int(deliveryPipe), d.bytes())
	return err == nil
}
