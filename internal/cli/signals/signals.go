// Package signals makes utrace stand in for its command: whoever started utrace
// signals it, stops it and waits for it as they would the command. It takes over
// the signal handlers of the process, so only a command line may use it.
package signals

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"utrace/internal/run/process"
)

// Relay ends a context on the signals that ask utrace to end, and lets the
// command get each signal once, whether it was sent to utrace or to both.
type Relay struct {
	caught    chan os.Signal
	interrupt context.CancelFunc
	witness   *witness
	command   atomic.Pointer[process.Command]
	stops     chan process.Stop
	// stopRequests has the signals of job control, which a SIGCONT cancels.
	stopRequests chan os.Signal
}

// Catch starts to handle signals, for a run with or without a command. The
// context ends on SIGINT, SIGTERM, SIGHUP or SIGQUIT.
func Catch(withCommand bool) (context.Context, *Relay, error) {
	r := &Relay{caught: make(chan os.Signal, 16), stops: make(chan process.Stop, 1), stopRequests: make(chan os.Signal, 1)}
	notifyUnlessIgnored(r.caught, unix.SIGHUP)
	if withCommand {
		var err error
		if r.witness, err = startWitness(); err != nil {
			return nil, nil, err
		}
		notifyUnlessIgnored(r.caught, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM)
		notifyUnlessIgnored(r.stopRequests, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU)
	}
	// With SIGPIPE caught, a closed pipe is an error from write.
	signal.Notify(r.caught, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT, unix.SIGPIPE)
	var interrupted context.Context
	interrupted, r.interrupt = context.WithCancel(context.Background())
	go r.handle()
	return interrupted, r, nil
}

// notifyUnlessIgnored leaves alone what nohup or a shell had ignored.
func notifyUnlessIgnored(caught chan<- os.Signal, numbers ...syscall.Signal) {
	for _, number := range numbers {
		if !process.StartsIgnored(number) {
			signal.Notify(caught, number)
		}
	}
}

// To names the command that signals are meant for.
func (r *Relay) To(command *process.Command) {
	r.command.Store(command)
	go func() {
		for {
			select {
			case stop := <-command.Stops():
				r.stops <- stop
			case <-command.Exited():
				return
			}
		}
	}()
}

// Close leaves the signals caught, so that none cuts the exit short.
func (r *Relay) Close() {
	if r.witness != nil {
		r.witness.dismiss()
	}
}

func (r *Relay) handle() {
	var job job
	for {
		select {
		case stop := <-r.stops:
			job.commandStopped(stop)
		case caught := <-r.stopRequests:
			r.relay(caught.(syscall.Signal))
			job.askedToStop(caught.(syscall.Signal))
		case <-job.settled:
			if number := job.dueStop(r.command.Load()); number != 0 {
				r.suspend(&job, number)
			}
		case caught := <-r.caught:
			number := caught.(syscall.Signal)
			if number == unix.SIGPIPE {
				continue
			}
			r.relay(number)
			if slices.Contains([]syscall.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT}, number) {
				r.interrupt()
			}
		}
	}
}

// relay gives the command a signal that utrace got, unless it has had it too.
func (r *Relay) relay(number syscall.Signal) {
	switch command := r.command.Load(); {
	case command == nil:
	case !r.witness.saw(number):
		command.Signal(number)
	case leftJob(command) && number != unix.SIGTTIN && number != unix.SIGTTOU:
		command.SignalGroup(number)
	}
}
