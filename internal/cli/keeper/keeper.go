// Package keeper holds the probes of a debugged process after utrace has exited,
// until the debugger has gone. Package survey says why they have to stay.
package keeper

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"utrace/internal/run/survey"
)

// name stands in a keeper's command line, in place of the program's.
const name = "utrace-keeper"

// Start runs utrace again, on its own, with copies of the links. It returns that process's pid.
func Start(debugged int, links []*os.File) (int, error) {
	command := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{name, strconv.Itoa(debugged), strconv.Itoa(len(links))},
		Dir: "/", ExtraFiles: links, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := command.Start(); err != nil {
		return 0, err
	}
	pid := command.Process.Pid
	return pid, command.Process.Release()
}

// Serve returns false at once unless this process is a keeper. If it is, it must
// exit on return, which closes the links.
func Serve() bool {
	if len(os.Args) != 3 || os.Args[0] != name {
		return false
	}
	pid, _ := strconv.Atoi(os.Args[1])
	links, _ := strconv.Atoi(os.Args[2])
	closeInherited(3 + links)
	survey.AwaitUndebugged(pid)
	return true
}

// closeInherited closes what utrace's own parent had passed on, such as the end
// of a pipe that somebody waits for.
func closeInherited(first int) {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		descriptor, _ := strconv.Atoi(entry.Name())
		flags, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETFD, 0)
		if descriptor >= first && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(descriptor)
		}
	}
}
