package backend

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Now reads CLOCK_MONOTONIC, which hits are stamped with.
func Now() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // fails only for an unknown clock
	return uint64(now.Nano())
}

// ClockOffset is what a time namespace adds to CLOCK_MONOTONIC. BPF programs and
// perf events see the kernel's clock, without it. A negative one wraps around.
func ClockOffset() uint64 {
	// A kernel without such namespaces has no such file.
	offsets, _ := os.ReadFile("/proc/self/timens_offsets")
	var seconds, nanoseconds int64
	_, _ = fmt.Sscanf(string(offsets), "monotonic %d %d", &seconds, &nanoseconds)
	return uint64(seconds*1e9 + nanoseconds)
}
