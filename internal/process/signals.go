package process

import (
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A command may take this long to stop after a signal, and utrace stops with it.
const stopPatience = 2 * time.Second

// Signals turns those that ask utrace to end into Interrupted, and lets the
// command get each signal once, whether it was sent to utrace or to both.
type Signals struct {
	caught      chan os.Signal
	interrupted chan struct{}
	witness     *witness
	command     atomic.Pointer[Command]
	stops       chan syscall.Signal
}

// CatchSignals starts to handle signals, for a run with or without a command.
func CatchSignals(withCommand bool) (*Signals, error) {
	s := &Signals{caught: make(chan os.Signal, 16), interrupted: make(chan struct{}), stops: make(chan syscall.Signal, 1)}
	optional := []syscall.Signal{unix.SIGHUP}
	if withCommand {
		var err error
		if s.witness, err = startWitness(); err != nil {
			return nil, err
		}
		optional = append(optional, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU)
	}
	for _, number := range optional {
		// What nohup or a shell had ignored stays ignored.
		if inherited().ignored&signalBit(number) == 0 {
			signal.Notify(s.caught, number)
		}
	}
	// With SIGPIPE caught, a closed pipe is an error from write.
	signal.Notify(s.caught, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT, unix.SIGPIPE)
	go s.handle()
	return s, nil
}

// Interrupted is closed by SIGINT, SIGTERM, SIGHUP or SIGQUIT.
func (s *Signals) Interrupted() <-chan struct{} { return s.interrupted }

// RelayTo names the command that signals are meant for.
func (s *Signals) RelayTo(command *Command) {
	s.command.Store(command)
	go func() {
		for {
			select {
			case stop := <-command.stops:
				s.stops <- stop
			case <-command.exited:
				return
			}
		}
	}()
}

// Close leaves the signals caught, so that none cuts the exit short.
func (s *Signals) Close() {
	if s.witness != nil {
		s.witness.dismiss()
	}
}

func (s *Signals) handle() {
	var askedToStop, commandStopped time.Time
	var stop syscall.Signal
	for isInterrupted := false; ; {
		select {
		case stop = <-s.stops:
			commandStopped = time.Now()
		case caught := <-s.caught:
			number := caught.(syscall.Signal)
			if number == unix.SIGPIPE {
				continue
			}
			if command := s.command.Load(); command != nil && !s.witness.saw(number) {
				command.Signal(number)
			}
			if slices.Contains([]syscall.Signal{unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU}, number) {
				askedToStop = time.Now()
			} else if !isInterrupted && slices.Contains([]syscall.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT}, number) {
				isInterrupted = true
				close(s.interrupted)
			}
		}
		// The shell watches utrace, so it has to stop too, but only after the
		// command, which cannot take a signal while its tracer is stopped.
		if time.Since(askedToStop) < stopPatience && time.Since(commandStopped) < stopPatience {
			stopSelf(stop)
			askedToStop, commandStopped = time.Time{}, time.Time{}
		}
	}
}

// stopSelf returns after SIGCONT.
func stopSelf(number syscall.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var caught signalAction
	setSignalAction(number, &signalAction{handler: defaultHandler}, &caught)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), number)
	setSignalAction(number, &caught, nil)
}
