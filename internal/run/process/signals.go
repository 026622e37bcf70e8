package process

import (
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// Signals turns those that ask utrace to end into Interrupted, and lets the
// command get each signal once, whether it was sent to utrace or to both.
type Signals struct {
	caught      chan os.Signal
	interrupted chan struct{}
	witness     *witness
	command     atomic.Pointer[Command]
	stops       chan stop
	// stopRequests has the signals of job control, which a SIGCONT cancels.
	stopRequests chan os.Signal
}

// CatchSignals starts to handle signals, for a run with or without a command.
func CatchSignals(withCommand bool) (*Signals, error) {
	s := &Signals{caught: make(chan os.Signal, 16), interrupted: make(chan struct{}), stops: make(chan stop, 1), stopRequests: make(chan os.Signal, 1)}
	notifyUnlessIgnored(s.caught, unix.SIGHUP)
	if withCommand {
		var err error
		if s.witness, err = startWitness(); err != nil {
			return nil, err
		}
		notifyUnlessIgnored(s.caught, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM)
		notifyUnlessIgnored(s.stopRequests, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU)
	}
	// With SIGPIPE caught, a closed pipe is an error from write.
	signal.Notify(s.caught, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT, unix.SIGPIPE)
	go s.handle()
	return s, nil
}

// notifyUnlessIgnored leaves alone what nohup or a shell had ignored.
func notifyUnlessIgnored(caught chan<- os.Signal, numbers ...syscall.Signal) {
	for _, number := range numbers {
		if inherited().ignored&signalBit(number) == 0 {
			signal.Notify(caught, number)
		}
	}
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
	var job job
	for isInterrupted := false; ; {
		select {
		case stop := <-s.stops:
			job.commandStopped(stop)
		case caught := <-s.stopRequests:
			s.relay(caught.(syscall.Signal))
			job.askedToStop(caught.(syscall.Signal))
		case <-job.settled:
			if number := job.dueStop(s.command.Load()); number != 0 {
				s.suspend(&job, number)
			}
		case caught := <-s.caught:
			number := caught.(syscall.Signal)
			if number == unix.SIGPIPE {
				continue
			}
			s.relay(number)
			if !isInterrupted && slices.Contains([]syscall.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT}, number) {
				isInterrupted = true
				close(s.interrupted)
			}
		}
	}
}

// relay gives the command a signal that utrace got, unless it has had it too.
func (s *Signals) relay(number syscall.Signal) {
	switch command := s.command.Load(); {
	case command == nil:
	case !s.witness.saw(number):
		command.Signal(number)
	case command.leftJob() && number != unix.SIGTTIN && number != unix.SIGTTOU:
		command.signalGroup(number)
	}
}
