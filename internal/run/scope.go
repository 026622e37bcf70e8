package run

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"utrace/internal/backend"
	"utrace/internal/backend/uprobe"
	"utrace/internal/reason"
	"utrace/internal/run/process"
)

// chooseScope prefers links to single processes, which leave all others alone.
// Where those cannot do, probes are file-wide and the kernel filters.
func (s *Session) chooseScope() error {
	target, perf := s.Target, s.Options.Link == backend.PerfLinks
	var why string
	switch {
	case target.cgroup != nil:
		s.Options.Scope.Cgroup, why = target.cgroup.ID, "for --cgroup"
	case target.All:
		s.fileWide = true
		return nil
	case !target.TracesCommand():
		why = s.scopeOfLive()
	case target.NoInherit && perf && process.IsSetID(target.commandPath):
		s.Options.Scope.Members, why = true, "since a set-id program sheds perf events"
	case target.NoInherit:
		// A perf link would count a vfork child, which shares the memory.
		s.Options.Scope = backend.Scope{Members: perf, Watch: true}
	default:
		if why = s.followByPtrace(); why != "" {
			s.Options.Scope = backend.Scope{Members: true, Follow: true}
		}
	}
	if target.TracesCommand() {
		s.followForSemaphores()
	}
	if s.fileWide = why != ""; s.fileWide {
		s.Warn(fmt.Sprintf("%s, probes are set in every process that runs %s: others are not counted, but pay for each hit", why, s.fileNames()))
	}
	if s.Options.Scope.Members && !uprobe.SeesAllPIDs() && slices.ContainsFunc(target.livePIDs(), process.InNestedNamespace) {
		return errors.New("from inside a pid namespace, the kernel cannot pick out a process of a namespace below it; run utrace in that namespace or on the host, or use --cgroup")
	}
	return nil
}

func (s *Session) scopeOfLive() (whyFileWide string) {
	if s.Target.Follow {
		s.Options.Scope = backend.Scope{Members: true, Follow: true}
		return "to follow children"
	}
	s.Options.Scope = backend.Scope{Members: s.Options.Link == backend.PerfLinks, Watch: true}
	if i := slices.IndexFunc(s.Target.livePIDs(), process.LostMainThread); i >= 0 {
		s.Options.Scope.Members = true
		return fmt.Sprintf("since the main thread of %d has exited", s.Target.live[i].PID)
	}
	return ""
}

func (t *Target) whyNoPtrace(link backend.LinkKind) string {
	switch {
	case link == backend.PerfLinks:
		return "to follow children on perf links (-i leaves them out)"
	case t.NoPtrace:
		return "for --no-ptrace"
	case t.ptraceUse == process.ChecksLeaks:
		return "since LeakSanitizer fails under ptrace (-i leaves children out)"
	case process.IsSetID(t.commandPath) && !uprobe.HasCapability(unix.CAP_SYS_PTRACE):
		return "since a set-id program would lose its privilege under ptrace"
	}
	return ""
}

// followByPtrace says why not, if it does not.
func (s *Session) followByPtrace() (whyFileWide string) {
	if why := s.Target.whyNoPtrace(s.Options.Link); why != "" {
		return why
	}
	s.findExposedSites()
	follower := process.Follower{Born: s.childBorn, Execed: s.childExeced, Ended: s.childEnded, Faulted: s.faulted, Semaphores: s.missedSemaphores()}
	if err := s.command.Follow(follower); err != nil {
		return fmt.Sprintf("since ptrace is refused (%v)", err)
	}
	return ""
}

func (s *Session) fileNames() string {
	var names []string
	for _, file := range s.Plan.Files {
		names = append(names, filepath.Base(file.Path))
	}
	return strings.Join(names, " or ")
}

// ownPIDs are the processes that were named or started to be traced.
func (s *Session) ownPIDs() []int {
	if s.Target.TracesCommand() {
		return []int{s.command.PID}
	}
	return s.Target.livePIDs()
}

func (s *Session) attach() error {
	s.checkFiles()
	if err := s.admit(); err != nil {
		return err
	}
	if s.fileWide {
		defer process.MapPrivately(s.probedFiles())()
		_, err := s.tracer.Attach(backend.AllProcesses)
		return err
	}
	for _, pid := range s.ownPIDs() {
		if err := s.attachTo(pid); errors.Is(err, unix.ESRCH) {
			return fmt.Errorf("process %d has exited", pid)
		} else if err != nil {
			return err
		}
	}
	for _, live := range s.Target.live {
		// The pid may be another's by now.
		if isClosed(live.Exited()) {
			return fmt.Errorf("process %d has exited", live.PID)
		}
	}
	return nil
}

func (s *Session) admit() (err error) {
	scope := s.Options.Scope
	admit := func(pid int) {
		if err == nil {
			err = s.tracer.Admit(pid)
		}
	}
	switch {
	case scope.Follow:
		// A child that is born after its parent's admission is followed by the kernel.
		withDescendants(s.ownPIDs(), admit)
	case scope.Members || scope.Watch:
		for _, pid := range s.ownPIDs() {
			admit(pid)
			if len(process.Children(pid)) > 0 {
				s.note(childrenLeftOut)
			}
		}
	}
	return err
}

const childrenLeftOut = "the traced processes had children, which were not counted; -f follows them"

func (s *Session) noteEscapes() error {
	scope := s.Options.Scope
	if !scope.Follow && !scope.Watch {
		return nil
	}
	escapes, err := s.tracer.Escapes()
	switch {
	case escapes.Children > 0 && scope.Follow:
		s.gap(reason.TooManyTasks.Because("there were too many tasks to follow them all"))
	case escapes.Children > 0 && !s.Target.NoInherit:
		s.note(childrenLeftOut)
	}
	if escapes.ThreadExecs > 0 && !s.fileWide {
		s.gap(reason.ThreadExec.Because("a thread other than the main one called exec, and the new program was not probed; following children covers this"))
	}
	return err
}
