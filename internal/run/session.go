package run

import (
	"context"
	"errors"
	"maps"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"utrace/internal/backend"
	"utrace/internal/plan"
	"utrace/internal/result"
	"utrace/internal/run/process"
	"utrace/internal/stacks"
	"utrace/internal/stacks/symbols"
)

// ErrInterrupted is Start's error if its context ends before the command runs.
var ErrInterrupted = errors.New("interrupted before the command was started")

// Hooks tell a front end what it must know at once. Each may be nil.
type Hooks struct {
	// Warn gets what cannot wait for the report, from any goroutine.
	Warn func(message string)
	// Starting gets the command just before it is let go.
	Starting func(*process.Command)
	// Keep is for a front end that exits soon after the session.
	Keep Keeper
}

// Session is a Run in progress.
type Session struct {
	tracer backend.Backend
	// stacks is the tracer again, or nil in a run without stacks.
	stacks *stacks.Collector
	// command is nil if there is none.
	command *process.Command
	scope   *scope
	files   *fileWatch
	notes   *notes
	// coverage is nil until the probes are attached.
	coverage *coverage

	started   time.Time
	startTime uint64
	// interrupted is closed when the context of Start ends.
	interrupted <-chan struct{}
	// stop asks for the end. ended is closed once the results hold still, and
	// only then may elapsed and stopErr be read.
	stop    context.CancelFunc
	ended   chan struct{}
	elapsed time.Duration
	// ending is set just before elapsed is taken.
	ending  atomic.Bool
	stopErr error
}

// Start attaches the probes, and then starts the command if there is one. The
// caller finishes the Session.
//
// When ctx ends, so does the session; a traced command first gets a moment to
// exit. The command itself is left to run.
func (r *Run) Start(ctx context.Context, hooks Hooks) (*Session, error) {
	s := &Session{notes: &notes{warn: hooks.Warn, plan: r.Plan}, interrupted: ctx.Done(), ended: make(chan struct{})}
	if hooks.Warn == nil {
		s.notes.warn = s.notes.note
	}
	s.files = &fileWatch{plan: r.Plan, notes: s.notes, fixed: r.target.isFixed(), named: maps.Clone(r.named)}
	err := s.attach(r, hooks.Keep)
	if err == nil && s.command != nil {
		err = s.releaseCommand(hooks.Starting)
	}
	if err != nil {
		s.abandon()
		return nil, err
	}
	stopped, stop := context.WithCancel(context.Background())
	s.stop = stop
	go s.supervise(r.target, stopped.Done())
	return s, nil
}

func (s *Session) attach(r *Run, keep Keeper) (err error) {
	if t := r.target; len(t.Command) > 0 {
		if s.command, err = process.Hold(t.commandPath, t.Command, t.user, descriptorsOf(r.Plan)); err != nil {
			return err
		}
	}
	s.scope = newScope(r, s.command, s.files, s.notes)
	options := r.options
	if options.Scope, err = s.scope.choose(); err != nil {
		return err
	}
	if s.tracer, err = r.load(r.Plan, options); err != nil {
		return err
	}
	s.startTime = backend.Now()
	if options.Stacks != backend.NoStacks {
		config := stacks.Config{Plan: r.Plan, Options: options, Processes: s.scope.addressSpaces()}
		if s.stacks, err = stacks.Collect(s.tracer, config); err != nil {
			return err
		}
		s.tracer = s.stacks
	}
	if symbols.AreNeeded(r.Plan) {
		if namer, err := symbols.Name(s.tracer, r.Plan, options, s.scope.addressSpaces()); err != nil {
			s.notes.note("addresses are shown without their names: " + err.Error())
		} else {
			s.tracer = namer
		}
	}
	s.files.begin(s.tracer)
	if err := s.scope.attach(s.tracer); err != nil {
		return err
	}
	s.started = time.Now()
	s.coverage = watchCoverage(s.scope, keep)
	return nil
}

func (s *Session) releaseCommand(starting func(*process.Command)) error {
	if s.Interrupted() {
		return ErrInterrupted
	}
	if starting != nil {
		starting(s.command)
	}
	return s.command.Release()
}

// abandon undoes a start that has failed.
func (s *Session) abandon() {
	close(s.ended)
	if s.scope != nil {
		s.scope.end()
	}
	if s.coverage != nil {
		s.coverage.end(s.tracer)
	}
	if s.command != nil {
		s.command.Abandon()
		s.command.Wait()
	}
	if s.tracer != nil {
		s.tracer.Close(nil)
	}
}

func descriptorsOf(p *plan.Plan) (descriptors []*os.File) {
	for _, file := range p.Files {
		descriptors = append(descriptors, file.Descriptor)
	}
	return descriptors
}

// Ended is closed when the session is over, and snapshots no longer change.
func (s *Session) Ended() <-chan struct{} { return s.ended }

// Interrupted reports whether the context of Start has ended.
func (s *Session) Interrupted() bool { return isClosed(s.interrupted) }

// StartTime is when the session began, on the clock of its hits.
func (s *Session) StartTime() uint64 { return s.startTime }

// End ends the session now.
func (s *Session) End() {
	s.stop()
	<-s.ended
}

// Quit ends the session and asks its command to end too, unless the session is
// over already. It reports whether it did.
func (s *Session) Quit() bool {
	wasOver := isClosed(s.ended) || s.Interrupted()
	s.End()
	if !wasOver && s.command != nil {
		s.command.Signal(syscall.SIGTERM)
	}
	return !wasOver
}

// Snapshot is the results so far.
func (s *Session) Snapshot() (*result.Snapshot, error) {
	final := isClosed(s.ended)
	if !final {
		s.coverage.refresh()
	}
	snapshot, err := s.tracer.Snapshot()
	if err != nil {
		return nil, err
	}
	if err := s.scope.noteEscapes(); err != nil {
		return nil, err
	}
	s.notes.addTo(snapshot)
	snapshot.Elapsed = time.Since(s.started)
	if final {
		snapshot.Elapsed = s.elapsed
	} else if s.ending.Load() {
		// No snapshot may be later than the last.
		<-s.ended
		return s.Snapshot()
	}
	if err := s.scope.addTo(snapshot, final); err != nil || !final {
		return snapshot, err
	}
	snapshot.IdleNotes = s.files.idleNotes(snapshot.Events)
	snapshot.Notes = append(snapshot.Notes, snapshot.IdleNotes...)
	return snapshot, s.stopErr
}

// Stacks collects stacks on demand, under backend.RequestedStacks.
func (s *Session) Stacks() *stacks.Collector { return s.stacks }

// Finish detaches, waits for the command, and returns its exit status or 0.
// During a slow detach it calls progress, which may be nil.
func (s *Session) Finish(progress func(closed, total int)) int {
	s.End()
	s.tracer.Close(progress)
	if s.command == nil {
		return 0
	}
	return s.command.Wait()
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
