// Package top shows a run as a live table in a terminal.
package top

import (
	"errors"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"

	"utrace/internal/result"
)

const (
	// firstUpdate comes early, so that the screen does not start with a second of zeros.
	firstUpdate = 200 * time.Millisecond
	// stopPatience is how long a suspension may take before it counts as ignored.
	stopPatience = 3 * time.Second
)

// Source is the run that is shown.
type Source interface {
	// Snapshot is the results so far.
	Snapshot() (*result.Snapshot, error)
	// Ended is closed when the run is over.
	Ended() <-chan struct{}
}

// StackSource collects stacks on demand.
type StackSource interface {
	// RequestStacks collects the stacks of one event from now on, or of none for -1.
	RequestStacks(event int) error
	// StacksOf returns an event's hits by stack, over the times that they were requested.
	StacksOf(event int) *result.Event
}

// screen joins a run, a model and the terminal.
type screen struct {
	run      Source
	stacks   StackSource
	aside    *Aside
	model    *model
	terminal terminal
	// requested is the event whose stacks the tracer collects.
	requested   int
	suspendedAt time.Time
}

// Show returns when the run ends or the user quits, with the terminal as it was.
// Without stacks, an event's details show none.
func Show(run Source, stacks StackSource, aside *Aside, target string, interval time.Duration) error {
	first, err := run.Snapshot()
	if err != nil {
		return err
	}
	s := &screen{
		run: run, stacks: stacks, aside: aside, model: newModel(target, first),
		terminal: terminal{in: os.Stdin, out: os.Stdout}, requested: noEvent,
	}
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, unix.SIGWINCH, unix.SIGCONT)
	defer signal.Stop(signals)
	defer s.terminal.leave()
	if err := s.terminal.enter(); err != nil {
		return err
	}
	return s.loop(signals, interval)
}

func (s *screen) loop(signals <-chan os.Signal, interval time.Duration) (err error) {
	update := time.NewTimer(min(interval, firstUpdate))
	defer update.Stop()
	var typed <-chan []key
	for !s.model.quit && err == nil {
		if s.suspendedAt.IsZero() {
			if typed == nil {
				typed = s.terminal.nextKeys()
			}
			s.model.warnings = s.aside.Warnings()
			s.terminal.draw(s.model.view(s.terminal.size()))
		}
		select {
		case keys, open := <-typed:
			typed, s.model.quit = nil, !open
			err = s.press(keys)
		case <-update.C:
			if !s.suspendedAt.IsZero() && time.Since(s.suspendedAt) > stopPatience {
				err = s.resume()
			}
			err = errors.Join(err, s.refresh())
			update.Reset(interval)
		case caught := <-signals:
			if caught == unix.SIGCONT {
				err = s.resume()
			}
		case <-s.run.Ended():
			return nil
		}
	}
	return err
}

func (s *screen) press(keys []key) error {
	for _, k := range keys {
		if k == keySuspend {
			s.terminal.leave()
			s.suspendedAt = time.Now()
			// The whole job stops, as it would if the terminal had sent the signal.
			return unix.Kill(0, unix.SIGTSTP)
		}
		s.model.press(k)
	}
	if s.stacks == nil {
		return nil
	}
	if s.model.open != noEvent && s.model.stacks == nil {
		s.model.stacks = s.stacks.StacksOf(s.model.open)
	}
	if s.requested == s.model.open {
		return nil
	}
	s.requested = s.model.open
	return s.stacks.RequestStacks(s.requested)
}

// resume leaves the terminal alone while the job runs in the background.
func (s *screen) resume() error {
	if !IsInteractive(s.terminal.in, s.terminal.out) {
		s.suspendedAt = time.Now()
		return nil
	}
	s.suspendedAt = time.Time{}
	return s.terminal.enter()
}

func (s *screen) refresh() error {
	if s.model.paused {
		return nil
	}
	snapshot, err := s.run.Snapshot()
	if err != nil {
		return err
	}
	s.model.update(snapshot)
	if s.requested != noEvent {
		s.model.stacks = s.stacks.StacksOf(s.requested)
	}
	return nil
}
