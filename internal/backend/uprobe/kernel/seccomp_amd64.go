package kernel

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// returnsPassSeccomp tries the system call by which some kernels end a return
// probe. Made from anywhere but the kernel's trampoline, it raises SIGILL.
func returnsPassSeccomp() bool {
	const uretprobeSystemCall = 335
	return absentOrUnfiltered(uretprobeSystemCall, func() { _, _, _ = unix.RawSyscall(uretprobeSystemCall, 0, 0, 0) })
}

// absentOrUnfiltered judges a system call that raises SIGILL if it gets through.
func absentOrUnfiltered(number uint32, call func()) bool {
	verdict := make(chan bool)
	go func() {
		// The thread is never unlocked, so that its filter ends with it.
		runtime.LockOSThread()
		if raisesSIGILL(call) {
			verdict <- refuseOnThisThread(number) == nil && raisesSIGILL(call)
			return
		}
		// A filter on utrace itself may have answered in the kernel's place.
		mode, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
		verdict <- mode == unix.SECCOMP_MODE_DISABLED
	}()
	return <-verdict
}

func refuseOnThisThread(number uint32) error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	_, _, errno := unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER,
		uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	return nil
}

// sawSignal is set by the handler whose address signalRecorder returns.
var sawSignal uint32

func signalRecorder() uintptr

// raisesSIGILL stands in for Go's handler, which would end the program.
func raisesSIGILL(call func()) bool {
	type action struct{ handler, flags, restorer, mask uintptr }
	exchange := func(next, before *action) {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGILL),
			uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(before)), unsafe.Sizeof(next.mask), 0, 0)
	}
	var usual action
	exchange(nil, &usual)
	defer exchange(&usual, nil)
	recording := usual
	recording.handler = signalRecorder()
	exchange(&recording, nil)
	call()
	return atomic.SwapUint32(&sawSignal, 0) != 0
}
