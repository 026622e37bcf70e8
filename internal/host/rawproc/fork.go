// Package rawproc forks, and sets signal state, behind the back of the Go runtime.
//
// os/exec cannot stop between fork and exec, where probes must be attached. A
// child of Fork is a copy of one thread without a Go runtime: what it runs is
// nosplit, allocates nothing and stores no pointer. The functions here that are
// marked nosplit are for it to use.
package rawproc

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Child is what a forked process runs. The process exits when Run returns.
type Child interface {
	// Run must be nosplit, and have a pointer for its receiver.
	Run(socket uintptr)
}

// Fork starts a child with every signal blocked, and a socket to talk to it.
func Fork(child Child) (pid int, socket *os.File, err error) {
	// No other fork may inherit the child's end, or it would outlast the child's exec.
	syscall.ForkLock.Lock()
	defer syscall.ForkLock.Unlock()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, nil, fmt.Errorf("cannot start a process: %w", err)
	}
	runtime.LockOSThread()
	forked, errno := fork(child, uintptr(ends[0]), uintptr(ends[1]))
	runtime.UnlockOSThread()
	_ = unix.Close(ends[1])
	if errno != 0 {
		_ = unix.Close(ends[0])
		return 0, nil, fmt.Errorf("cannot start a process: %w", errno)
	}
	return int(forked), os.NewFile(uintptr(ends[0]), "child"), nil
}

//go:nosplit
//go:norace
func fork(child Child, parentEnd, childEnd uintptr) (uintptr, syscall.Errno) {
	blocked, before := AllSignals, SignalSet(0)
	SetSignalMask(&blocked, &before)
	pid, errno := Call(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0)
	if pid != 0 || errno != 0 {
		SetSignalMask(&before, nil)
		return pid, errno
	}
	_, _ = Call(unix.SYS_CLOSE, parentEnd, 0, 0)
	child.Run(childEnd)
	for {
		_, _ = Call(unix.SYS_EXIT_GROUP, 1, 0, 0)
	}
}

// Call makes a system call.
//
//go:nosplit
//go:norace
func Call(number, a, b, c uintptr) (uintptr, syscall.Errno) {
	result, _, errno := syscall.RawSyscall(number, a, b, c)
	return result, errno
}

// SendByte fails when the other end is gone.
//
//go:nosplit
//go:norace
func SendByte(socket uintptr, b byte) bool {
	sent, _ := Call(unix.SYS_WRITE, socket, uintptr(unsafe.Pointer(&b)), 1)
	return sent == 1
}

// ReceiveByte fails when the other end is gone.
//
//go:nosplit
//go:norace
func ReceiveByte(socket uintptr) (b byte, ok bool) {
	received, _ := Call(unix.SYS_READ, socket, uintptr(unsafe.Pointer(&b)), 1)
	return b, received == 1
}
