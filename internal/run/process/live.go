package process

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"utrace/internal/host/procfs"
)

// Live is a process that was running already. Its handle outlasts its pid.
type Live struct {
	PID    int
	handle *os.File
	exited chan struct{}
}

// OpenLive takes the id of a process, or of any of its threads.
func OpenLive(id int) (*Live, error) {
	pid, err := strconv.Atoi(procfs.Status(id)["Tgid"])
	if err != nil {
		return nil, fmt.Errorf("there is no process %d", id)
	}
	descriptor, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("process %d: %w", pid, err)
	}
	p := &Live{PID: pid, handle: os.NewFile(uintptr(descriptor), "pidfd"), exited: make(chan struct{})}
	connection, err := p.handle.SyscallConn()
	if err != nil {
		p.Close()
		return nil, err
	}
	hasExited := func(descriptor uintptr) bool {
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLIN}}, 0)
		return ready > 0
	}
	if hasExited(uintptr(descriptor)) {
		p.Close()
		return nil, fmt.Errorf("process %d has exited", pid)
	}
	go func() {
		if connection.Read(hasExited) == nil {
			close(p.exited)
		}
	}()
	return p, nil
}

// Close stops watching the process.
func (p *Live) Close() { _ = p.handle.Close() }

// Exited is closed when the last thread has exited.
func (p *Live) Exited() <-chan struct{} { return p.exited }

// CheckProc makes sure that /proc counts pids as utrace does.
func CheckProc() error {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return errors.New("/proc is not mounted for this pid namespace; mount it, as 'unshare --mount-proc' does")
	}
	return nil
}

// Children lists the children of every thread of a process.
func Children(pid int) (children []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for _, word := range strings.Fields(string(text)) {
			if child, err := strconv.Atoi(word); err == nil && child != os.Getpid() {
				children = append(children, child)
			}
		}
	}
	return children
}
