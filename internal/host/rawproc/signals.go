package rawproc

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// SignalSet is the kernel's sigset_t.
type SignalSet uint64

// The range of signals.
const (
	AllSignals    = ^SignalSet(0)
	LastSignal    = 64
	signalSetSize = 8
)

// SignalBit is the set of one signal.
//
//go:nosplit
func SignalBit(signal syscall.Signal) SignalSet { return 1 << (signal - 1) }

// SignalAction is the kernel's struct sigaction.
type SignalAction struct {
	Handler, Flags, Restorer uintptr
	Mask                     SignalSet
}

// The handlers that are no functions.
const (
	DefaultHandler = 0
	IgnoreHandler  = 1
)

// SetSignalMask is for the calling thread. Either argument may be nil.
//
//go:nosplit
//go:norace
func SetSignalMask(mask, before *SignalSet) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK,
		uintptr(unsafe.Pointer(mask)), uintptr(unsafe.Pointer(before)), signalSetSize, 0, 0)
}

// SetSignalAction is sigaction. Either pointer may be nil.
//
//go:nosplit
//go:norace
func SetSignalAction(signal syscall.Signal, action, before *SignalAction) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(before)), signalSetSize, 0, 0)
}

// TakeSignal takes a signal off the queue without handling it, if it is pending.
//
//go:nosplit
//go:norace
func TakeSignal(signal syscall.Signal) bool {
	wanted, noWait := SignalBit(signal), unix.Timespec{}
	_, _, errno := syscall.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT,
		uintptr(unsafe.Pointer(&wanted)), 0, uintptr(unsafe.Pointer(&noWait)), signalSetSize, 0, 0)
	return errno == 0
}
