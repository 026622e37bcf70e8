package signals

import (
	"os"
	"os/signal"
	"runtime"
	"slices"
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

// stopSignals are the requests of job control, which a SIGCONT cancels.
var stopSignals = []syscall.Signal{unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU}

func isJobSignal(number syscall.Signal) bool {
	return number == unix.SIGCONT || slices.Contains(stopSignals, number)
}

// job decides when utrace stops. Its signals come through os/signal: they can
// come in floods that must be merged, and top listens for some of them too.
type job struct {
	relay                            *Relay
	commandStops                     chan process.Stop
	stopRequests, continued, resized chan os.Signal

	request   syscall.Signal
	requested time.Time
	stop      process.Stop
	// settled fires when it is time to call dueStop.
	settled <-chan time.Time
}

func startJob(relay *Relay) *job {
	j := &job{
		relay: relay, commandStops: make(chan process.Stop, 1),
		stopRequests: make(chan os.Signal, 1), continued: make(chan os.Signal, 1), resized: make(chan os.Signal, 1),
	}
	for _, number := range stopSignals {
		// Where these are ignored, a job in the background may use the terminal.
		if !process.StartsIgnored(number) {
			signal.Notify(j.stopRequests, number)
		}
	}
	signal.Notify(j.continued, unix.SIGCONT)
	signal.Notify(j.resized, unix.SIGWINCH)
	go j.handle()
	return j
}

func (j *job) handle() {
	for {
		select {
		case j.stop = <-j.commandStops:
			j.settle()
		case request := <-j.stopRequests:
			j.pass(request)
			j.askedToStop(request.(syscall.Signal))
		case caught := <-j.continued:
			j.pass(caught)
		case caught := <-j.resized:
			j.pass(caught)
		case <-j.settled:
			if number := j.dueStop(j.relay.currentCommand()); number != 0 {
				j.suspend(number)
			}
		}
	}
}

func (j *job) pass(caught os.Signal) {
	j.relay.relay(delivery{number: int32(caught.(syscall.Signal))}, false)
}

func (j *job) wentToGroup(number syscall.Signal) bool {
	j.relay.mutex.Lock()
	defer j.relay.mutex.Unlock()
	return j.relay.wentToGroup(number)
}

func (j *job) askedToStop(request syscall.Signal) {
	j.request, j.requested = request, time.Now()
	j.settle()
}

func (j *job) settle() {
	if j.settled == nil {
		j.settled = time.After(settleTime)
	}
}

// dueStop returns the signal that utrace is to stop with, or 0.
func (j *job) dueStop(command *process.Command) syscall.Signal {
	j.settled = nil
	asked := time.Since(j.requested) < stopPatience
	switch {
	case command == nil || command.HasExited():
		if asked {
			return j.request
		}
	case j.stop.Signal == 0 || !command.IsStopped():
	case asked || !j.stop.ByOutsider && isForegroundJob(command):
		return j.stop.Signal
	}
	return 0
}

// suspend stops utrace, and has the command go on when utrace does.
func (j *job) suspend(number syscall.Signal) {
	j.request, j.requested, j.stop = 0, time.Time{}, process.Stop{}
	command, before := j.relay.currentCommand(), foregroundGroup()
	j.wentToGroup(unix.SIGCONT) // An earlier one must not pass for the next.
	raise(number)
	select {
	case <-j.continued:
	case <-time.After(settleTime):
		// An orphaned group does not stop, and a new request cancels a SIGCONT.
	}
	if request := j.freshStopRequest(); request != 0 {
		// As when a job that reads the terminal is continued in the background.
		j.askedToStop(request)
		return
	}
	if command != nil && before == command.PID && foregroundGroup() == os.Getpid() {
		_ = withTerminal(func(terminal int) error { return unix.IoctlSetPointerInt(terminal, unix.TIOCSPGRP, before) })
	}
	j.pass(unix.SIGCONT)
}

// freshStopRequest drops a request from before the stop, as SIGCONT has done for
// the witness, and returns one that came after, or 0.
func (j *job) freshStopRequest() syscall.Signal {
	// Stop returns only when every signal that was caught has been delivered.
	barrier := make(chan os.Signal, 1)
	signal.Notify(barrier, unix.SIGPIPE)
	signal.Stop(barrier)
	select {
	case request := <-j.stopRequests:
		if number := request.(syscall.Signal); j.wentToGroup(number) {
			return number
		}
	default:
	}
	return 0
}

// raise lets a signal have its default effect on utrace. After a stop it
// returns on SIGCONT.
func raise(number syscall.Signal) {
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
