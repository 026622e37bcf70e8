// Package survey looks at running processes for what the kernel does not report:
// code that has no probes although it should, breakpoints in memory that is read
// as data, and debuggers, whose breakpoints can collide with ours.
package survey

import (
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"utrace/internal/host/procfs"
	"utrace/internal/plan"
	"utrace/internal/reason"
)

const tickPeriod = 20 * time.Millisecond

// Config says whom to look at.
type Config struct {
	Plan *plan.Plan
	// Traced lists the live processes whose hits count. It is nil for a command,
	// and under All.
	Traced func() []int
	All    bool
	// Patched lists the processes that have breakpoints, unless FileWide is true.
	Patched  func() []int
	FileWide func() bool
	Report   Report
}

// Report takes the findings, from any goroutine. One may come more than once.
type Report interface {
	// Gap says why the events that have such a site may have missed hits.
	Gap(affects func(*plan.Site) bool, why reason.Reason)
	// Alert is for the user, at once.
	Alert(message string)
}

// Survey makes passes over the processes until End.
type Survey struct {
	config  Config
	files   []*file
	code    codeCheck
	readers *readerWatch
	// traced looks at the code of live targets, and others at all that have breakpoints.
	traced, others pass
	// soughtReaders is set by the first look at others under file-wide probes.
	soughtReaders bool

	ending  atomic.Bool
	stop    chan struct{}
	workers sync.WaitGroup
}

// Start comes after the probes are attached, and before a command is let go.
func Start(config Config) *Survey {
	s := &Survey{config: config, files: filesOf(config.Plan), stop: make(chan struct{})}
	s.code = codeCheck{report: config.Report, byPathOnly: config.All, settled: map[mappedFile]bool{}}
	s.readers = &readerWatch{report: config.Report, files: s.files}
	s.traced.look, s.others.look = s.lookAtTraced, s.lookAtOthers
	s.pollMappings()
	if config.Traced != nil {
		// What these processes have now must not be taken for what they get later.
		s.traced.runIfDue()
	}
	s.everyTick(s.pollMappings)
	s.everyTick(func() {
		s.traced.runIfDue()
		s.others.runIfDue()
	})
	return s
}

func (s *Survey) everyTick(work func()) {
	s.workers.Go(func() {
		for ticks := time.Tick(tickPeriod); ; work() {
			select {
			case <-ticks:
			case <-s.stop:
				return
			}
		}
	})
}

func (s *Survey) pollMappings() {
	if s.config.FileWide() {
		s.readers.poll()
	}
}

// Refresh brings the findings on the traced processes up to date, if that is quick.
func (s *Survey) Refresh() { s.traced.runIfQuick() }

// End returns the processes that have both breakpoints and a debugger.
func (s *Survey) End() (debugged []Debugged) {
	s.Refresh()
	s.ending.Store(true)
	close(s.stop)
	s.workers.Wait()
	s.readers.end()
	for _, pid := range s.patched() {
		if d, files := s.debuggerOnProbes(pid); len(files) > 0 {
			debugged = append(debugged, d)
		}
	}
	return debugged
}

func (s *Survey) patched() []int {
	if s.config.FileWide() {
		return slices.DeleteFunc(procfs.Processes(), func(pid int) bool { return pid == os.Getpid() })
	}
	return s.config.Patched()
}

func (s *Survey) lookAtTraced(isFirst bool) {
	list := s.config.Traced
	if s.config.All {
		list = s.patched
	}
	if list == nil || s.ending.Load() {
		return
	}
	for _, pid := range list() {
		p := mappingsOf(pid)
		s.code.check(p, s.files, isFirst)
		if isFirst && len(s.filesRunBy(p)) > 0 {
			s.checkDebugger(pid, true)
		}
	}
}

func (s *Survey) lookAtOthers(bool) {
	seeksReaders := s.config.FileWide() && !s.soughtReaders
	s.soughtReaders = s.soughtReaders || seeksReaders
	for _, pid := range s.patched() {
		// A short run must not wait for a pass over the whole machine.
		if s.ending.Load() {
			return
		}
		if seeksReaders {
			s.readers.checkExisting(mappingsOf(pid))
		}
		s.checkDebugger(pid, false)
	}
}

func (s *Survey) filesRunBy(p process) []*file {
	return slices.DeleteFunc(slices.Clone(s.files), func(f *file) bool {
		return !slices.ContainsFunc(p.mappings, func(m procfs.Mapping) bool { return m.Executable && f.mayBe(m) })
	})
}

// process is the memory of one at a moment.
type process struct {
	pid int
	// tid is a thread that lives: once the main one exits, its files in /proc are empty.
	tid      int
	mappings []procfs.Mapping
}

func mappingsOf(pid int) process {
	p := process{pid, pid, procfs.All(pid)}
	if len(p.mappings) == 0 {
		for _, tid := range procfs.Threads(pid) {
			if tid != pid && len(p.mappings) == 0 {
				p.tid, p.mappings = tid, procfs.All(tid)
			}
		}
	}
	return p
}
