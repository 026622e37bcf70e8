package run

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"utrace/internal/backend"
	"utrace/internal/backend/uprobe"
	"utrace/internal/host/procfs"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/result"
	"utrace/internal/run/follow"
	"utrace/internal/run/process"
	"utrace/internal/stacks/addrspace"
)

// scope decides which processes get probes and whose hits count, and notices
// what gets away.
type scope struct {
	target  *target
	plan    *plan.Plan
	link    backend.LinkKind
	command *process.Command
	files   *fileWatch
	notes   *notes
	// onlyTotals is set if a hit leaves no line, stack or group.
	onlyTotals bool

	// fileWide is set when probes are in every process that maps their file. That
	// can happen during the run.
	fileWide atomic.Bool
	filter   backend.Scope
	// follower is nil without ptrace. It makes the links if followsChildren is set.
	follower        *follow.Follower
	followsChildren bool
	mainThreads     *mainThreads
	// tracer is nil until the plan is loaded.
	tracer backend.Backend
}

func newScope(r *Run, command *process.Command, files *fileWatch, notes *notes) *scope {
	return &scope{
		target: r.target, plan: r.Plan, link: r.options.Link, command: command, files: files, notes: notes,
		onlyTotals: r.options.OnlyTotals(),
		mainThreads: &mainThreads{
			plan: r.Plan, link: r.options.Link, notes: notes, lost: map[int]bool{}, wasLoaded: map[*plan.File]bool{},
		},
	}
}

// choose prefers links to single processes, which leave all others alone. Where
// those cannot do, probes are file-wide and the kernel filters.
func (s *scope) choose() (backend.Scope, error) {
	if err := process.CheckInheritance(); err != nil && s.command != nil {
		s.notes.warn(err.Error())
	}
	var why string
	switch t := s.target; {
	case t.cgroup != nil:
		s.filter.Cgroup, why = t.cgroup.ID, "for --cgroup"
	case t.All:
		s.fileWide.Store(true)
	case t.TracesCommand():
		why = s.chooseForCommand()
		s.followForSemaphores()
	default:
		why = s.chooseForLive()
	}
	if why != "" {
		s.goFileWide(why)
	}
	s.filter.Faults = !s.followsChildren && slices.ContainsFunc(s.plan.Events, probesFaultingInstruction)
	if s.filter.Members && !uprobe.SeesAllPIDs() && slices.ContainsFunc(s.target.livePIDs(), procfs.InNestedNamespace) {
		return s.filter, errors.New("from inside a pid namespace, the kernel cannot pick out a process of a namespace " +
			"below it; run utrace in that namespace or on the host, or use --cgroup")
	}
	return s.filter, nil
}

func (s *scope) goFileWide(why string) {
	s.fileWide.Store(true)
	s.notes.warn(fileWideNotice(why, s.plan))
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
	why := s.followChildren()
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
	if len(s.target.live) > follow.MostLinked {
		s.filter.Members = true
		return fmt.Sprintf("since over %d processes are named", follow.MostLinked)
	}
	if i := slices.IndexFunc(s.target.livePIDs(), procfs.LostMainThread); i >= 0 {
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
	s.tracer = tracer
	if s.follower != nil {
		if err := s.follower.Attach(tracer); err != nil || s.followsChildren {
			return err
		}
	}
	if err := s.admit(); err != nil {
		return err
	}
	if s.fileWide.Load() {
		defer process.MapPrivately(descriptorsOf(s.plan))()
		_, err := tracer.Attach(backend.AllProcesses)
		return err
	}
	for _, pid := range s.ownPIDs() {
		if _, err := tracer.Attach(pid); errors.Is(err, unix.ESRCH) {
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
			err = s.tracer.Admit(pid)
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
	escapes, err := s.tracer.Escapes()
	switch {
	case escapes.Children > 0 && s.filter.Follow:
		s.notes.gap(reason.TooManyTasks.Because("there were too many tasks to follow them all"))
	case escapes.Children > 0 && !s.target.NoInherit:
		s.notes.note(childrenLeftOut)
	}
	if escapes.ThreadExecs > 0 && !s.fileWide.Load() {
		s.notes.gap(reason.ThreadExec.Because("a thread other than the main one called exec, " +
			"and the new program was not probed; following children covers this"))
	}
	return err
}

// check makes the periodic checks.
func (s *scope) check() {
	if s.follower != nil {
		s.follower.Check()
	}
	if !s.fileWide.Load() && !s.followsChildren {
		s.mainThreads.check(s.ownPIDs())
	}
}

// addTo completes a snapshot whose Elapsed is set.
func (s *scope) addTo(snapshot *result.Snapshot, final bool) error {
	s.mainThreads.addTo(snapshot)
	sawAllFaults := s.follower != nil && s.follower.SawAllFaults()
	if !sawAllFaults && slices.ContainsFunc(s.plan.Events, reliesOnWatchedFaults) {
		snapshot.Notes = append(snapshot.Notes, unwatchedFaults)
	}
	if s.filter.Faults {
		faults, err := s.tracer.HandledFaults()
		if err != nil {
			return err
		}
		if faults > 0 {
			noteHandledFaults(snapshot, s.plan, faults)
		}
	}
	if s.follower == nil {
		return nil
	}
	return s.follower.AddTo(snapshot, final)
}

// end runs when the tracer has stopped, or the start has failed.
func (s *scope) end() {
	survivors := s.follower != nil && s.follower.End() && s.followsChildren
	if s.tracer == nil || !s.target.TracesCommand() || !isClosed(s.command.Exited()) {
		return
	}
	if survivors || s.filter.Follow && s.tracer.HasDescendants() {
		s.notes.note("descendants were still running when the command exited; what they do from then on is not counted")
	}
}
