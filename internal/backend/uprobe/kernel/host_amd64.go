package kernel

import (
	"sync"

	"golang.org/x/sys/unix"
)

// Host describes the running kernel.
func Host() Traits { return host() }

var host = sync.OnceValue(func() Traits {
	// The trampoline's system call fails when made from anywhere else: with EPROTO
	// where the kernel patches 10-byte nops, with ENXIO where it patches 5-byte ones.
	const uprobeSystemCall = 336
	_, _, trampoline := unix.RawSyscall(uprobeSystemCall, 0, 0, 0)
	return Traits{
		FastNops:           trampoline == unix.EPROTO,
		NoShadowStacks:     !hasShadowStacks(),
		SoundKernelReturns: trampoline == unix.EPROTO || trampoline == unix.ENXIO || returnsPassSeccomp(),
	}
})

func hasShadowStacks() bool {
	// Both calls have arguments that must fail; the error tells what is missing.
	const shadowStackStatus, invalidFlags = 0x5005, ^uintptr(0)
	if _, _, err := unix.RawSyscall(unix.SYS_ARCH_PRCTL, shadowStackStatus, 0, 0); err == unix.EINVAL {
		return false
	}
	_, _, err := unix.RawSyscall(unix.SYS_MAP_SHADOW_STACK, 0, 0, invalidFlags)
	return err != unix.EOPNOTSUPP
}
