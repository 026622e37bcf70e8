// Package process starts, follows and watches the processes that are traced.
package process

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// os/exec cannot stop between fork and exec, where probes must be attached, so
// this package forks by itself. The child is a copy of one thread without a Go
// runtime: what it runs is nosplit, allocates nothing and stores no pointer.

// signalSet is the kernel's sigset_t.
type signalSet uint64

const (
	allSignals    = ^signalSet(0)
	lastSignal    = 64
	signalSetSize = 8
)

//go:nosplit
func signalBit(signal syscall.Signal) signalSet { return 1 << (signal - 1) }

// signalAction is the kernel's struct sigaction.
type signalAction struct {
	handler, flags, restorer uintptr
	mask                     signalSet
}

const (
	defaultHandler = 0
	ignoreHandler  = 1
)

// spawn forks a child with every signal blocked, and a socket to talk to it.
// The child runs the launch, or is a witness if that is nil.
func spawn(l *launch) (pid int, socket *os.File, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, nil, fmt.Errorf("cannot start a process: %w", err)
	}
	runtime.LockOSThread()
	child, errno := fork(l, uintptr(ends[0]), uintptr(ends[1]))
	runtime.UnlockOSThread()
	_ = unix.Close(ends[1])
	if errno != 0 {
		_ = unix.Close(ends[0])
		return 0, nil, fmt.Errorf("cannot start a process: %w", errno)
	}
	return int(child), os.NewFile(uintptr(ends[0]), "child"), nil
}

//go:nosplit
//go:norace
func fork(l *launch, parentEnd, childEnd uintptr) (uintptr, syscall.Errno) {
	blocked, before := allSignals, signalSet(0)
	setSignalMask(&blocked, &before)
	pid, errno := call(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0)
	if pid != 0 || errno != 0 {
		setSignalMask(&before, nil)
		return pid, errno
	}
	_, _ = call(unix.SYS_CLOSE, parentEnd, 0, 0)
	if l == nil {
		testify(childEnd)
	} else {
		l.run(childEnd)
	}
	for {
		_, _ = call(unix.SYS_EXIT_GROUP, 1, 0, 0)
	}
}

//go:nosplit
//go:norace
func call(number, a, b, c uintptr) (uintptr, syscall.Errno) {
	result, _, errno := syscall.RawSyscall(number, a, b, c)
	return result, errno
}

//go:nosplit
//go:norace
func setSignalMask(mask, before *signalSet) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK,
		uintptr(unsafe.Pointer(mask)), uintptr(unsafe.Pointer(before)), signalSetSize, 0, 0)
}

//go:nosplit
//go:norace
func setSignalAction(signal syscall.Signal, action, before *signalAction) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(before)), signalSetSize, 0, 0)
}

// sendByte and receiveByte fail when the other end is gone.
//
//go:nosplit
//go:norace
func sendByte(socket uintptr, b byte) bool {
	sent, _ := call(unix.SYS_WRITE, socket, uintptr(unsafe.Pointer(&b)), 1)
	return sent == 1
}

//go:nosplit
//go:norace
func receiveByte(socket uintptr) (b byte, ok bool) {
	received, _ := call(unix.SYS_READ, socket, uintptr(unsafe.Pointer(&b)), 1)
	return b, received == 1
}
