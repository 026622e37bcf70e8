package place

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// HostOptions describes the running kernel.
func HostOptions() Options {
	// The trampoline's system call fails when made from anywhere else: with EPROTO
	// where the kernel patches 10-byte nops, with ENXIO where it patches 5-byte ones.
	const uprobeSystemCall = 336
	_, _, trampoline := unix.RawSyscall(uprobeSystemCall, 0, 0, 0)
	return Options{
		FastNops:           trampoline == unix.EPROTO,
		NoShadowStacks:     !hasShadowStacks(),
		SoundKernelReturns: trampoline == unix.EPROTO || trampoline == unix.ENXIO || !mayFilterReturns(),
	}
}

func hasShadowStacks() bool {
	// Both calls have arguments that must fail; the error tells what is missing.
	const shadowStackStatus, invalidFlags = 0x5005, ^uintptr(0)
	if _, _, err := unix.RawSyscall(unix.SYS_ARCH_PRCTL, shadowStackStatus, 0, 0); err == unix.EINVAL {
		return false
	}
	_, _, err := unix.RawSyscall(unix.SYS_MAP_SHADOW_STACK, 0, 0, invalidFlags)
	return err != unix.EOPNOTSUPP
}

// mayFilterReturns goes by version, because the system call that return probes
// make from 6.11 on kills any other caller. Seccomp lets it pass from 6.14 on.
func mayFilterReturns() bool {
	var name unix.Utsname
	var major, minor int
	if unix.Uname(&name) != nil {
		return true
	}
	_, err := fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return err != nil || major == 6 && minor >= 11 && minor < 14
}
