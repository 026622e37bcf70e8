// Package signals makes utrace stand in for its command: whoever started utrace
// signals it, stops it and waits for it as they would the command. It takes over
// the signal handlers of the process, so only a command line may use it, once.
package signals

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"utrace/internal/host/rawproc"
	"utrace/internal/run/process"
)

// maxWaiting bounds the signals that are kept for a command that has not started.
const maxWaiting = 1 << 10

// Relay ends a context on the signals that ask utrace to end, and lets the
// command get each signal once, whether it was sent to utrace or to both.
type Relay struct {
	ending    []syscall.Signal
	interrupt context.CancelFunc
	// witness is nil in a run without a command.
	witness *witness
	job     *job

	// mutex guards the witness too.
	mutex sync.Mutex
	// command is nil before it starts, and once its exit has been seen.
	command *process.Command
	// commandPID outlasts it, as the signals that the command has sent do.
	commandPID int32
	waiting    []delivery
	// keyboard is set by a SIGINT to the whole process group, as from Ctrl-C, and
	// outlived if the command had that signal and did not die of it.
	keyboard, outlived bool
}

// Catch starts to handle signals, for a run with or without a command. The
// context ends on SIGINT, SIGTERM, SIGQUIT, and SIGHUP unless that is ignored.
func Catch(withCommand bool) (context.Context, *Relay, error) {
	r := &Relay{ending: []syscall.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGQUIT}}
	if !process.StartsIgnored(unix.SIGHUP) {
		r.ending = append(r.ending, unix.SIGHUP)
	}
	// With SIGPIPE caught, a closed pipe is an error from write.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	numbers := r.ending
	if withCommand {
		var err error
		if r.witness, err = startWitness(); err != nil {
			return nil, nil, err
		}
		r.job, numbers = startJob(r), relayedSignals()
	}
	deliveries, err := receive(numbers)
	if err != nil {
		return nil, nil, err
	}
	var interrupted context.Context
	interrupted, r.interrupt = context.WithCancel(context.Background())
	go r.handle(deliveries)
	return interrupted, r, nil
}

// relayedSignals are all that can be caught, but for those of the job.
func relayedSignals() (numbers []syscall.Signal) {
	others := slices.Concat([]syscall.Signal{unix.SIGKILL, unix.SIGSTOP, unix.SIGCONT, unix.SIGWINCH}, stopSignals)
	for number := syscall.Signal(1); number <= rawproc.LastSignal; number++ {
		if !slices.Contains(others, number) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// To names the command that signals are meant for, and gives it those that came
// too early. It must be called before the command is let go.
func (r *Relay) To(command *process.Command) {
	r.noteExit()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.command, r.commandPID = command, int32(command.PID)
	for _, d := range r.waiting {
		send(command, d)
	}
	r.waiting = nil
	go func() {
		for {
			select {
			case stop := <-command.Stops():
				r.job.commandStops <- stop
			case <-command.Exited():
				r.noteExit()
				return
			}
		}
	}()
}

func (r *Relay) currentCommand() *process.Command {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.command
}

func (r *Relay) noteExit() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.command == nil || !r.command.HasExited() {
		return
	}
	// The command may have been quicker to exit than utrace to handle the signal.
	r.wentToGroup(unix.SIGINT)
	r.outlived = r.keyboard && r.command.KilledBy() != unix.SIGINT
	r.command = nil
}

// Close leaves the signals caught, so that none cuts the exit short. It reports
// whether Ctrl-C has ended the job, in which case utrace must DieOfInterrupt.
func (r *Relay) Close() (interrupted bool) {
	if r.witness == nil {
		return false
	}
	r.noteExit()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.wentToGroup(unix.SIGINT)
	r.witness.dismiss()
	return r.keyboard && !r.outlived && !process.StartsIgnored(unix.SIGINT)
}

// DieOfInterrupt ends utrace by SIGINT. A shell shows that as status 130 too, but
// only then does it leave a loop or a script.
func DieOfInterrupt() { raise(unix.SIGINT) }

// wentToGroup asks the witness about one signal. The caller holds the mutex.
func (r *Relay) wentToGroup(number syscall.Signal) bool {
	saw := r.witness.saw(number)
	r.keyboard = r.keyboard || saw && number == unix.SIGINT
	return saw
}

func (r *Relay) handle(deliveries *receiver) {
	// The witness sees two quick signals to the group as one, where utrace may
	// see both. So the repetitions that are already waiting count as the group's,
	// until a record with the negative of their number comes through the pipe.
	groupSenders := map[int32]int32{}
	for {
		d, err := deliveries.next()
		if err != nil {
			return
		}
		if d.number < 0 {
			delete(groupSenders, -d.number)
			continue
		}
		sender, known := groupSenders[d.number]
		if r.witness != nil && r.relay(d, known && sender == d.sender) && !known && d.number < firstRealTime {
			if rawproc.TakeSignal(d.signal()) {
				deliveries.append(d)
			}
			if deliveries.append(delivery{number: -d.number}) {
				groupSenders[d.number] = d.sender
			}
		}
		if slices.Contains(r.ending, d.signal()) {
			r.interrupt()
		}
	}
}

// relay gives the command a signal that utrace got, unless it has had it too. It
// reports whether the signal went to the whole group, which the caller may know.
func (r *Relay) relay(d delivery, toGroup bool) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	number := d.signal()
	toGroup = r.wentToGroup(number) || toGroup
	switch {
	case !toGroup && d.isFrom(r.commandPID) && !slices.Contains(r.ending, number):
		// It was meant for the command's parent, as when a server says that it is ready.
		if parent := os.Getppid(); parent > 0 {
			_ = unix.Kill(parent, number)
		}
	case r.command == nil:
		if len(r.waiting) < maxWaiting && !isJobSignal(number) {
			r.waiting = append(r.waiting, d)
		}
	case !toGroup:
		send(r.command, d)
	case leftJob(r.command) && number != unix.SIGTTIN && number != unix.SIGTTOU:
		r.command.SignalGroup(number)
	}
	return toGroup
}

func send(command *process.Command, d delivery) {
	if !d.wasQueued() {
		command.Signal(d.signal())
		return
	}
	pidfd, err := unix.PidfdOpen(command.PID, 0)
	if err != nil {
		return
	}
	defer unix.Close(pidfd)
	// The pid was still the command's when the handle was made.
	if !command.HasExited() {
		_ = d.queueFor(pidfd)
	}
}
