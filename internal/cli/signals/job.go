package signals

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"utrace/internal/host/rawproc"
	"utrace/internal/run/process"
)

// A shell watches utrace, not the command, so utrace has to stop when the job
// does. It must not stop otherwise: a tracee cannot go on without its tracer.

const (
	// A command may take this long to stop after a signal, and utrace stops with it.
	stopPatience = 2 * time.Second
	// settleTime lets the command's descendants take the signal too.
	settleTime = 100 * time.Millisecond
)

// job decides when utrace stops.
type job struct {
	request   syscall.Signal
	requested time.Time
	stop      process.Stop
	// settled fires when it is time to call dueStop.
	settled <-chan time.Time
}

func (j *job) askedToStop(request syscall.Signal) {
	j.request, j.requested = request, time.Now()
	j.settle()
}

func (j *job) commandStopped(by process.Stop) {
	j.stop = by
	j.settle()
}

func (j *job) settle() {
	if j.settled == nil {
		j.settled = time.After(settleTime)
	}
}

// dueStop returns the signal that utrace is to stop with, or 0.
func (j *job) dueStop(command *process.Command) (number syscall.Signal) {
	j.settled = nil
	asked := time.Since(j.requested) < stopPatience
	switch {
	case command == nil || command.HasExited():
		if asked {
			number = j.request
		}
	case j.stop.Signal == 0 || !command.IsStopped():
	case asked || !j.stop.ByOutsider && isForegroundJob(command):
		number = j.stop.Signal
	}
	if number != 0 {
		*j = job{}
	}
	return number
}

// suspend stops utrace, and has the command go on when utrace does.
func (r *Relay) suspend(j *job, number syscall.Signal) {
	command, before := r.command.Load(), foregroundGroup()
	r.witness.saw(unix.SIGCONT) // An earlier one must not pass for the next.
	stopSelf(number)
	if request := r.freshStopRequest(); request != 0 {
		// As when a job that reads the terminal is continued in the background.
		j.askedToStop(request)
		return
	}
	if command != nil && before == command.PID && foregroundGroup() == os.Getpid() {
		_ = withTerminal(func(terminal int) error { return unix.IoctlSetPointerInt(terminal, unix.TIOCSPGRP, before) })
	}
	r.relay(unix.SIGCONT)
}

// freshStopRequest drops a request from before the stop, as SIGCONT has done for
// the witness, and returns one that came after, or 0.
func (r *Relay) freshStopRequest() syscall.Signal {
	// Stop returns only when every signal that was caught has been delivered.
	barrier := make(chan os.Signal, 1)
	signal.Notify(barrier, unix.SIGPIPE)
	signal.Stop(barrier)
	select {
	case request := <-r.stopRequests:
		if number := request.(syscall.Signal); r.witness.saw(number) {
			return number
		}
	default:
	}
	return 0
}

// stopSelf returns after SIGCONT.
func stopSelf(number syscall.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var caught rawproc.SignalAction
	rawproc.SetSignalAction(number, &rawproc.SignalAction{Handler: rawproc.DefaultHandler}, &caught)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), number)
	rawproc.SetSignalAction(number, &caught, nil)
}

// leftJob reports whether the command has made a process group of its own, as
// timeout does. Without utrace it would have led the job's group, and stayed there.
func leftJob(c *process.Command) bool {
	group, _ := unix.Getpgid(c.PID)
	session, _ := unix.Getsid(c.PID)
	return group == c.PID && session != c.PID && unix.Getpgrp() == os.Getpid()
}

// isForegroundJob reports whether a shell has given utrace the terminal, and waits.
func isForegroundJob(c *process.Command) bool {
	group := foregroundGroup()
	return group == os.Getpid() || group == c.PID && leftJob(c)
}

// foregroundGroup is 0 without a terminal.
func foregroundGroup() (group int) {
	_ = withTerminal(func(terminal int) (err error) {
		group, err = unix.IoctlGetInt(terminal, unix.TIOCGPGRP)
		return err
	})
	return group
}

func withTerminal(use func(terminal int) error) error {
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(terminal)
	return use(terminal)
}
