package run

import (
	"sync"
	"time"
)

const (
	checkPeriod = 20 * time.Millisecond
	// exitPatience lets an interrupted command's last calls be counted.
	exitPatience = 500 * time.Millisecond
)

// supervise waits for whatever ends the session, then stops the tracer.
func (s *Session) supervise(t *target, stop <-chan struct{}) {
	exited, stopWatching := s.watchExits(t)
	s.awaitEnd(t, exited, stop)
	s.ending.Store(true)
	s.elapsed = time.Since(s.started)
	s.files.end()
	s.stopErr = s.tracer.Stop()
	stopWatching()
	s.scope.end()
	s.coverage.end(s.tracer)
	close(s.ended)
}

// awaitEnd makes the periodic checks meanwhile.
func (s *Session) awaitEnd(t *target, exited, stop <-chan struct{}) {
	var deadline <-chan time.Time
	if t.Duration > 0 {
		deadline = time.After(t.Duration)
	}
	checks := time.NewTicker(checkPeriod)
	defer checks.Stop()
	guard := newOverheadGuard(t.Request, s.scope.meter(), s.notes, s.started)
	interrupted := s.interrupted
	for {
		select {
		case <-checks.C:
			s.files.check()
			s.scope.check()
			s.coverage.check()
			guard.check()
			continue
		case <-interrupted:
			if t.TracesCommand() {
				interrupted, deadline = nil, time.After(exitPatience)
				continue
			}
		case <-exited:
		case <-deadline:
		case <-stop:
		}
		return
	}
}

// watchExits dismisses each live process as it exits. Its channel is closed by
// the exit that ends the session, and is nil if none does.
func (s *Session) watchExits(t *target) (exited <-chan struct{}, stop func()) {
	var watchers sync.WaitGroup
	stopped, allGone := make(chan struct{}), make(chan struct{})
	for _, live := range t.live {
		watchers.Go(func() {
			select {
			case <-live.Exited():
				s.tracer.Dismiss(live.PID)
			case <-stopped:
			}
		})
	}
	go func() {
		watchers.Wait()
		close(allGone)
	}()
	switch {
	case s.command != nil:
		exited = s.command.Exited()
	case len(t.live) > 0:
		exited = allGone
	}
	return exited, func() {
		close(stopped)
		<-allGone
	}
}
