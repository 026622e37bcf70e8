package backend

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// OutrunTarget keeps the calling goroutine, a reader of hits, ahead of a target
// that has many busy threads, if this process may raise priorities. It is for a
// goroutine of its own: its thread is never unlocked, and so ends with it.
func OutrunTarget() {
	const niceness = -15
	runtime.LockOSThread()
	_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), niceness)
}
