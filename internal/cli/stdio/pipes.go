package stdio

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Pipes are the pipes and sockets that utrace has inherited, by descriptor.
type Pipes []int

// InheritedPipes finds them as those that an exec would not close.
func InheritedPipes() (pipes Pipes) {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		descriptor, _ := strconv.Atoi(entry.Name())
		flags, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETFD, 0)
		var stat unix.Stat_t
		if err != nil || flags&unix.FD_CLOEXEC != 0 || unix.Fstat(descriptor, &stat) != nil {
			continue
		}
		if kind := stat.Mode & unix.S_IFMT; kind == unix.S_IFIFO || kind == unix.S_IFSOCK {
			pipes = append(pipes, descriptor)
		}
	}
	return pipes
}

// LeaveToCommand gives up all but standard error and report. Otherwise their other
// ends would not notice when the command closes them. No command may be started afterwards.
func (pipes Pipes) LeaveToCommand(report *os.File) {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(null)
	for _, descriptor := range pipes {
		if descriptor != unix.Stderr && (descriptor != unix.Stdout || report != os.Stdout) {
			_ = unix.Dup3(null, descriptor, 0)
		}
	}
}
