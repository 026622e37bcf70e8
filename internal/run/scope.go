package run

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"utrace/internal/backend"
	"utrace/internal/backend/uprobe"
	"utrace/internal/host/procfs"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/run/process"
	"utrace/internal/stacks/addrspace"
)

// scope decides which processes get probes and whose hits count, and notices
// what gets away.
type scope struct {
	target   *target
	plan     *plan.Plan
	link     backend.LinkKind
	command  *process.Command
	links    *processLinks
	children *children
	notes    *notes

	// fileWide is set when probes are in every process that maps their file.
	fileWide bool
	filter   backend.Scope
	// members is nil until the plan is loaded.
	members backend.Membership
	// leaderless holds the processes that had no main thread at the last check.
	leaderless map[int]bool
}

func newScope(r *Run, command *process.Command, files *fileWatch, notes *notes, ended <-chan struct{}) *scope {
	links := &processLinks{byPID: map[int]backend.Attachment{}}
	return &scope{
		target: r.target, plan: r.Plan, link: r.options.Link, command: command, links: links, notes: notes,
		children: &children{
			target: r.target, plan: r.Plan, command: command, links: links, files: files, notes: notes, ended: ended,
			faults: &faultCounter{ended: ended},
		},
		leaderless: map[int]bool{},
	}
}

// choose prefers links to single processes, which leave all others alone. Where
// those cannot do, probes are file-wide and the kernel filters.
func (s *scope) choose() (backend.Scope, error) {
	var why string
	switch t := s.target; {
	case t.cgroup != nil:
		s.filter.Cgroup, why = t.cgroup.ID, "for --cgroup"
	case t.All:
		s.fileWide = true
		return s.filter, nil
	case t.TracesCommand():
		why = s.chooseForCommand()
		s.children.followForSemaphores()
	default:
		why = s.chooseForLive()
	}
	s.fileWide = why != ""
	if s.fileWide {
		s.notes.warn(fileWideNotice(why, s.plan))
	}
	if s.filter.Members && !uprobe.SeesAllPIDs() && slices.ContainsFunc(s.target.livePIDs(), process.InNestedNamespace) {
		return s.filter, errors.New("from inside a pid namespace, the kernel cannot pick out a process of a namespace " +
			"below it; run utrace in that namespace or on the host, or use --cgroup")
	}
	return s.filter, nil
}

func (s *scope) chooseForCommand() (whyFileWide string) {
	perf := s.link == backend.PerfLinks
	switch {
	case s.target.NoInherit && perf && process.IsSetID(s.target.commandPath):
		s.filter.Members = true
		return "since a set-id program sheds perf events"
	case s.target.NoInherit:
		// A perf link would count a vfork child, which shares the memory.
		s.filter = backend.Scope{Members: perf, Watch: true}
		return ""
	}
	why := s.children.follow(s.link)
	if why != "" {
		s.filter = backend.Scope{Members: true, Follow: true}
	}
	return why
}

func (s *scope) chooseForLive() (whyFileWide string) {
	if s.target.Follow {
		s.filter = backend.Scope{Members: true, Follow: true}
		return "to follow children"
	}
	s.filter = backend.Scope{Members: s.link == backend.PerfLinks, Watch: true}
	if i := slices.IndexFunc(s.target.livePIDs(), process.LostMainThread); i >= 0 {
		s.filter.Members = true
		return fmt.Sprintf("since the main thread of %d has exited", s.target.live[i].PID)
	}
	return ""
}

// ownPIDs are the processes that were named or started to be traced.
func (s *scope) ownPIDs() []int {
	if s.target.TracesCommand() {
		return []int{s.command.PID}
	}
	return s.target.livePIDs()
}

// addressSpaces are those of the processes whose stacks may be taken.
func (s *scope) addressSpaces() addrspace.Scope {
	spaces := addrspace.Scope{Running: s.target.processes, Open: s.target.All || s.target.cgroup != nil}
	switch {
	case s.target.TracesCommand():
		spaces.Running = s.ownPIDs
	case s.target.All && s.target.cgroup == nil:
		spaces.Running = procfs.Processes
	}
	return spaces
}

func (s *scope) attach(tracer backend.Backend) error {
	s.members, s.links.attacher = tracer, tracer
	if err := s.admit(); err != nil {
		return err
	}
	if s.fileWide {
		defer process.MapPrivately(descriptorsOf(s.plan))()
		_, err := tracer.Attach(backend.AllProcesses)
		return err
	}
	for _, pid := range s.ownPIDs() {
		if err := s.links.attach(pid); errors.Is(err, unix.ESRCH) {
			return fmt.Errorf("process %d has exited", pid)
		} else if err != nil {
			return err
		}
	}
	for _, live := range s.target.live {
		// The pid may be another's by now.
		if isClosed(live.Exited()) {
			return fmt.Errorf("process %d has exited", live.PID)
		}
	}
	return nil
}

func (s *scope) admit() (err error) {
	admit := func(pid int) {
		if err == nil {
			err = s.members.Admit(pid)
		}
	}
	switch {
	case s.filter.Follow:
		// A child that is born after its parent's admission is followed by the kernel.
		withDescendants(s.ownPIDs(), admit)
	case s.filter.Members || s.filter.Watch:
		for _, pid := range s.ownPIDs() {
			admit(pid)
			if len(process.Children(pid)) > 0 {
				s.notes.note(childrenLeftOut)
			}
		}
	}
	return err
}

const childrenLeftOut = "the traced processes had children, which were not counted; -f follows them"

func (s *scope) noteEscapes() error {
	if !s.filter.Follow && !s.filter.Watch {
		return nil
	}
	escapes, err := s.members.Escapes()
	switch {
	case escapes.Children > 0 && s.filter.Follow:
		s.notes.gap(reason.TooManyTasks.Because("there were too many tasks to follow them all"))
	case escapes.Children > 0 && !s.target.NoInherit:
		s.notes.note(childrenLeftOut)
	}
	if escapes.ThreadExecs > 0 && !s.fileWide {
		s.notes.gap(reason.ThreadExec.Because("a thread other than the main one called exec, " +
			"and the new program was not probed; following children covers this"))
	}
	return err
}

// check looks for processes that have lost their main thread. It must see a loss
// twice, since any process that exits loses its threads one by one.
func (s *scope) check() {
	if s.fileWide {
		return
	}
	for _, pid := range s.ownPIDs() {
		before := s.leaderless[pid]
		s.leaderless[pid] = process.LostMainThread(pid)
		switch {
		case !before || !s.leaderless[pid]:
		case s.link == backend.PerfLinks:
			s.notes.gap(reason.MainThreadExited.Becausef(
				"the main thread of %d exited and took the probes with it; following children covers this", pid))
		default:
			s.notes.note(fmt.Sprintf("the main thread of %d exited; libraries that it loaded after that were not probed", pid))
		}
	}
}

// end runs when the tracer has stopped.
func (s *scope) end() {
	if !s.target.TracesCommand() || !isClosed(s.command.Exited()) {
		return
	}
	if s.command.HasTracees() || s.filter.Follow && s.members.HasDescendants() {
		s.notes.note("descendants were still running when the command exited; what they do from then on is not counted")
	}
	s.children.notePtraceConflict()
}
