package run

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"utrace/internal/backend"
	"utrace/internal/reason"
	"utrace/internal/run/process"
)

const (
	checkPeriod = 20 * time.Millisecond
	// guardPeriod is the time over which the overhead is judged.
	guardPeriod = 200 * time.Millisecond
	// warnOverhead is the percentage of a CPU at which a run on live processes warns.
	warnOverhead = 10
	// exitPatience lets an interrupted command's last calls be counted.
	exitPatience = 500 * time.Millisecond
)

// ErrInterrupted is Start's error after a signal.
var ErrInterrupted = errors.New("interrupted before the command was started")

// supervise waits for whatever ends the run, then stops the tracer.
func (s *Session) supervise() {
	s.awaitEnd()
	elapsed := time.Since(s.started)
	s.checkFiles()
	s.noteFiles()
	err := s.tracer.Stop()
	if s.Target.TracesCommand() && isClosed(s.command.Exited()) {
		s.noteSurvivors()
		s.notePtraceConflict()
	}
	s.mutex.Lock()
	s.elapsed, s.stopErr = elapsed, err
	s.mutex.Unlock()
	close(s.ended)
}

func (s *Session) awaitEnd() {
	var deadline <-chan time.Time
	if s.Target.Duration > 0 {
		deadline = time.After(s.Target.Duration)
	}
	checks := time.NewTicker(checkPeriod)
	defer checks.Stop()
	exited, interrupted := s.targetExited(), s.Signals.Interrupted()
	guard := guard{since: s.started}
	leaderless := map[int]bool{}
	for {
		select {
		case <-checks.C:
			s.checkFiles()
			s.checkMainThreads(leaderless)
			s.checkOverhead(&guard)
			continue
		case <-interrupted:
			if s.Target.TracesCommand() {
				interrupted, deadline = nil, time.After(exitPatience)
				continue
			}
		case <-exited:
		case <-deadline:
		case <-s.stop:
		}
		return
	}
}

// targetExited is nil for a run that no exit ends.
func (s *Session) targetExited() <-chan struct{} {
	gone := make(chan struct{}, len(s.Target.live))
	for _, live := range s.Target.live {
		go func() {
			select {
			case <-live.Exited():
				s.tracer.Dismiss(live.PID)
			case <-s.ended:
			}
			gone <- struct{}{}
		}()
	}
	if s.command != nil {
		return s.command.Exited()
	}
	if len(s.Target.live) == 0 {
		return nil
	}
	allGone := make(chan struct{})
	go func() {
		for range s.Target.live {
			<-gone
		}
		close(allGone)
	}()
	return allGone
}

// checkMainThreads must see a loss twice, since any process that exits loses
// its threads one by one.
func (s *Session) checkMainThreads(leaderless map[int]bool) {
	if s.fileWide {
		return
	}
	for _, pid := range s.ownPIDs() {
		before := leaderless[pid]
		if leaderless[pid] = process.LostMainThread(pid); !before || !leaderless[pid] {
			continue
		}
		if s.Options.Link == backend.PerfLinks {
			s.gap(reason.MainThreadExited.Becausef("the main thread of %d exited and took the probes with it; following children covers this", pid))
		} else {
			s.note(fmt.Sprintf("the main thread of %d exited; libraries that it loaded after that were not probed", pid))
		}
	}
}

// guard is the overhead when it was last judged.
type guard struct {
	since    time.Time
	overhead backend.Overhead
	warned   bool
}

func (s *Session) checkOverhead(g *guard) {
	limit, period := s.Target.MaxOverhead, time.Since(g.since)
	if period < guardPeriod || limit == 0 && (g.warned || s.Target.TracesCommand()) {
		return
	}
	overhead := s.tracer.Overhead()
	recent := overhead.Since(g.overhead)
	g.since, g.overhead = time.Now(), overhead
	percent := 100 * float64(recent.Total()) / float64(period)
	switch {
	case limit == 0 && percent > warnOverhead:
		g.warned = true
		s.Warn(fmt.Sprintf("the probes cost the target about %.0f%% of a CPU; --max-overhead PERCENT detaches the hottest", percent))
	case limit > 0 && percent > limit:
		why := reason.OverheadLimit.Becausef("detached after %.2fs, when the probes cost %.3g%% of a CPU (--max-overhead %g)", time.Since(s.started).Seconds(), percent, limit)
		if events := s.tracer.Shed(recent, time.Duration(float64(period)*limit/100), why); len(events) > 0 {
			s.Warn(strings.Join(events, ", ") + ": " + why.Text)
		}
	}
}
