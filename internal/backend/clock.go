package backend

import "golang.org/x/sys/unix"

// Now reads the clock that hits are stamped with.
func Now() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // fails only for an unknown clock
	return uint64(now.Nano())
}
