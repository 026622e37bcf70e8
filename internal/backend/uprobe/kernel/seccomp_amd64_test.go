package kernel

import (
	"testing"

	"golang.org/x/sys/unix"
)

// tgkill plays the system call of a kernel whose return probes a filter can refuse.
func TestACallThatAFilterStopsIsToldFromOneThatItCannot(t *testing.T) {
	raise := func() { _ = unix.Tgkill(unix.Getpid(), unix.Gettid(), unix.SIGILL) }
	if absentOrUnfiltered(unix.SYS_TGKILL, raise) {
		t.Error("a filtered call was taken for one that passes")
	}
	if !absentOrUnfiltered(unix.SYS_TKILL, raise) {
		t.Error("a call that passes was taken for a filtered one")
	}
}
