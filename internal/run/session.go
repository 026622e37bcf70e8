package run

import (
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"utrace/internal/backend"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/result"
	"utrace/internal/run/process"
)

// Config is what a run is made of. It serves for any number of runs.
type Config struct {
	Plan *plan.Plan
	// Load is the back end that carries out the plan.
	Load backend.Loader
	// Options has its Link chosen; its Scope is the session's to set.
	Options backend.Options
	Target  *Target
	Signals *process.Signals
	// Warn gets what cannot wait for the report, from any goroutine.
	Warn func(message string)
}

// Session is a run in progress.
type Session struct {
	Config
	tracer  backend.Backend
	command *process.Command
	// fileWide is set when probes are in every process that maps their file.
	fileWide    bool
	exposed     []exposedSite
	overwritten overwrittenFiles

	started   time.Time
	startTime uint64
	// stop asks for the end; ended is closed once the tracer holds still.
	stop     chan struct{}
	stopOnce sync.Once
	ended    chan struct{}

	mutex       sync.Mutex
	elapsed     time.Duration
	attachments map[int]backend.Attachment
	notes       []string
	// gaps are the reasons why every event may have missed hits.
	gaps    []reason.Reason
	stopErr error
	// faultedCalls holds, by event, the calls that a fault kept from their probe.
	faultedCalls map[int]int64
}

// Start attaches the probes, and then starts the command if there is one.
func Start(config Config) (*Session, error) {
	s := &Session{Config: config, stop: make(chan struct{}), ended: make(chan struct{}), attachments: map[int]backend.Attachment{}}
	process.RaiseFileLimit()
	if err := s.begin(); err != nil {
		if s.command != nil {
			s.command.Abandon()
			s.command.Wait()
		}
		if s.tracer != nil {
			s.tracer.Close(nil)
		}
		return nil, err
	}
	go s.supervise()
	return s, nil
}

func (s *Session) begin() (err error) {
	if target := s.Target; len(target.Command) > 0 {
		if s.command, err = process.Hold(target.commandPath, target.Command, target.user, s.probedFiles()); err != nil {
			return err
		}
	}
	if err := s.chooseScope(); err != nil {
		return err
	}
	s.Options.Detachable = s.Target.MaxOverhead > 0
	if s.tracer, err = s.Load(s.Plan, s.Options); err != nil {
		return err
	}
	s.startTime = backend.Now()
	if err := s.watchMappings(); err != nil {
		return err
	}
	if err := s.attach(); err != nil {
		return err
	}
	s.started = time.Now()
	if s.command == nil {
		return nil
	}
	if s.Interrupted() {
		return ErrInterrupted
	}
	s.Signals.RelayTo(s.command)
	return s.command.Release()
}

func (s *Session) probedFiles() (files []*os.File) {
	for _, file := range s.Plan.Files {
		files = append(files, file.Descriptor)
	}
	return files
}

// Ended is closed when the run is over, and snapshots no longer change.
func (s *Session) Ended() <-chan struct{} { return s.ended }

// Interrupted reports whether a signal has asked utrace to end.
func (s *Session) Interrupted() bool { return isClosed(s.Signals.Interrupted()) }

// StartTime is when the run began, on the clock of its hits.
func (s *Session) StartTime() uint64 { return s.startTime }

// End ends the run now.
func (s *Session) End() {
	s.stopOnce.Do(func() { close(s.stop) })
	<-s.ended
}

// Quit ends the run and asks its command to end too, unless the run is over
// already. It reports whether it did.
func (s *Session) Quit() bool {
	if isClosed(s.ended) || s.Interrupted() {
		s.End()
		return false
	}
	s.End()
	if s.command != nil {
		s.command.Signal(syscall.SIGTERM)
	}
	return true
}

// Snapshot is the results so far.
func (s *Session) Snapshot() (*result.Snapshot, error) {
	snapshot, err := s.tracer.Snapshot()
	if err != nil {
		return nil, err
	}
	if err := s.noteEscapes(); err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if snapshot.Elapsed = s.elapsed; s.elapsed == 0 {
		snapshot.Elapsed = time.Since(s.started)
	}
	snapshot.Notes = slices.Clone(s.notes)
	s.addFaultedCalls(snapshot)
	if s.elapsed > 0 {
		snapshot.Notes = append(snapshot.Notes, s.idleFileNotes(snapshot.Events)...)
	}
	for _, gap := range s.gaps {
		for i := range snapshot.Events {
			snapshot.Events[i].MarkPartial(gap)
		}
	}
	return snapshot, s.stopErr
}

// Finish detaches, waits for the command, and returns its exit status or 0.
// During a slow detach it calls progress.
func (s *Session) Finish(progress func(closed, total int)) int {
	s.End()
	s.tracer.Close(progress)
	if s.command == nil {
		return 0
	}
	return s.command.Wait()
}

func (s *Session) note(text string) { recordOnce(s, &s.notes, text) }

func (s *Session) gap(why reason.Reason) { recordOnce(s, &s.gaps, why) }

func recordOnce[Message comparable](s *Session, list *[]Message, message Message) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !slices.Contains(*list, message) {
		*list = append(*list, message)
	}
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
