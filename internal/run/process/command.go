// Package process starts, follows and watches the processes that are traced.
package process

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"utrace/internal/host/procfs"
	"utrace/internal/host/rawproc"
)

// StartError is a command that cannot be found or run.
type StartError struct {
	// Status is the one that a shell gives: 127 or 126.
	Status int
	name   string
	cause  string
}

func (e *StartError) Error() string { return e.name + ": " + e.cause }

func newStartError(name string, err error) *StartError {
	var errno syscall.Errno
	switch {
	case !errors.As(err, &errno):
		return &StartError{127, name, "command not found"}
	case errno == unix.ENOENT:
		return &StartError{127, name, errno.Error()}
	}
	return &StartError{126, name, errno.Error()}
}

// Find returns the file that a shell would run for name.
func Find(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err == nil || errors.Is(err, exec.ErrDot) {
		return path, nil
	}
	if !strings.Contains(name, "/") {
		for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
			if info, err := os.Stat(filepath.Join(folder, name)); err == nil && info.Mode().IsRegular() {
				return "", newStartError(name, unix.EACCES)
			}
		}
	}
	return "", newStartError(name, err)
}

// IsSetID reports whether running a file changes the user or group.
func IsSetID(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0
}

// Command is a child that is held before its exec until Release.
type Command struct {
	PID int
	// StoppedByOutsider, if it is set before Release, fills in each Stop.
	StoppedByOutsider func() bool

	name   string
	socket *os.File
	stops  chan Stop
	exited chan struct{}
	status unix.WaitStatus
	// reaping is held while the pid is given up, so that no stranger is signalled.
	reaping sync.Mutex
	reaped  bool
}

// Stop is a signal that has stopped a command.
type Stop struct {
	Signal syscall.Signal
	// ByOutsider is set if a process outside the command is known to have sent it.
	ByOutsider bool
}

// Hold forks a child for the program at path. The child has the given files
// mapped until it runs: the kernel refuses an instruction only in a mapped file,
// and otherwise accepts a probe that never fires.
func Hold(path string, arguments []string, user *User, files []*os.File) (*Command, error) {
	l, err := newLaunch(path, arguments, user)
	if err != nil {
		return nil, err
	}
	defer MapPrivately(files)()
	c := &Command{name: arguments[0], stops: make(chan Stop, 1), exited: make(chan struct{})}
	if c.PID, c.socket, err = rawproc.Fork(l); err != nil {
		return nil, err
	}
	_, _ = c.socket.Read(make([]byte, 1))
	return c, nil
}

// MapPrivately maps files as a loader would, until its result is called.
func MapPrivately(files []*os.File) (unmap func()) {
	var mappings [][]byte
	for _, file := range files {
		if info, err := file.Stat(); err == nil {
			mapping, _ := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
			mappings = append(mappings, mapping)
		}
	}
	return func() {
		for _, mapping := range mappings {
			_ = unix.Munmap(mapping)
		}
	}
}

// Release lets the command run, and returns once its program is loaded.
func (c *Command) Release() error {
	_, _ = c.socket.Write([]byte{0})
	errno := make([]byte, 1)
	n, _ := c.socket.Read(errno)
	c.Abandon()
	if n == 0 {
		return nil
	}
	failure := newStartError(c.name, syscall.Errno(errno[0]))
	if failure.Status == 127 {
		failure.cause = fmt.Sprint("its interpreter or loader: ", failure.cause)
	}
	return failure
}

// Abandon makes a command that is still held exit without running.
func (c *Command) Abandon() {
	// Closing would not do: a child that another run holds may have a copy.
	_ = unix.Shutdown(int(c.socket.Fd()), unix.SHUT_RDWR)
	if c.socket.Close() == nil {
		go c.await()
	}
}

func (c *Command) await() {
	defer close(c.exited)
	for {
		err := unix.Waitid(unix.P_PID, c.PID, &unix.Siginfo{}, unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
		switch status, changed := c.collect(); {
		case !changed:
		case !status.Stopped():
			return
		default:
			c.noteStop(Stop{status.StopSignal(), c.StoppedByOutsider != nil && c.StoppedByOutsider()})
		}
	}
}

// collect takes the command's next change of state, if there is one.
func (c *Command) collect() (status unix.WaitStatus, changed bool) {
	c.reaping.Lock()
	defer c.reaping.Unlock()
	pid, _ := unix.Wait4(c.PID, &status, unix.WNOHANG|unix.WUNTRACED, nil)
	if pid == c.PID && !status.Stopped() {
		c.reaped, c.status = true, status
	}
	return status, pid == c.PID
}

func (c *Command) noteStop(by Stop) {
	select {
	case c.stops <- by:
	default:
	}
}

// Stops is told each time that job control stops the command.
func (c *Command) Stops() <-chan Stop { return c.stops }

// IsStopped reports whether the command is stopped now.
func (c *Command) IsStopped() bool {
	state := procfs.TaskOf(c.PID).State
	return state == 'T' || state == 't'
}

// StartsIgnored reports whether utrace was started with a signal ignored, and
// starts its commands so.
func StartsIgnored(signal syscall.Signal) bool {
	return inherited().ignored&rawproc.SignalBit(signal) != 0
}

// Signal does nothing once the command has exited.
func (c *Command) Signal(signal syscall.Signal) { c.kill(c.PID, signal) }

// SignalGroup signals the process group that the command leads.
func (c *Command) SignalGroup(signal syscall.Signal) { c.kill(-c.PID, signal) }

func (c *Command) kill(id int, signal syscall.Signal) {
	c.reaping.Lock()
	defer c.reaping.Unlock()
	if !c.reaped {
		_ = unix.Kill(id, signal)
	}
}

// HasExited reports whether Wait would return at once.
func (c *Command) HasExited() bool {
	c.reaping.Lock()
	defer c.reaping.Unlock()
	return c.reaped
}

// Exited is closed when the command has exited.
func (c *Command) Exited() <-chan struct{} { return c.exited }

// Wait returns the exit status, or 128 plus the signal that ended the command.
func (c *Command) Wait() int {
	<-c.exited
	if c.status.Signaled() {
		return 128 + int(c.status.Signal())
	}
	return c.status.ExitStatus()
}

// KilledBy waits, and returns the signal that ended the command, or -1.
func (c *Command) KilledBy() syscall.Signal {
	<-c.exited
	return c.status.Signal()
}
