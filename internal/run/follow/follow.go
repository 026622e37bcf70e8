// Package follow gives a command and its descendants probes of their own, so
// that no other process is patched.
//
// The kernel ties a uprobe link to one process, and a child does not inherit it.
// So each new process, and each new program, is held with ptrace while it gets
// links to the files whose code it runs, and to no others: a breakpoint is also
// set in a file that is only read through a private mapping.
//
// Where ptrace would be noticed, or links per process would cost more and more,
// following ends for one process (letGo) or for all (widen).
package follow

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"utrace/internal/backend"
	"utrace/internal/host/procfs"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/run/ptrace"
)

// Config says whom to follow, and what for.
type Config struct {
	Plan *plan.Plan
	// PID is the command, which is held before its exec of Program.
	PID     int
	Program string
	// OnlySemaphores is for a command that has its probes from elsewhere.
	OnlySemaphores bool
	// OnlyTotals is set if a hit leaves no line, stack or group.
	OnlyTotals bool

	// CheckFiles is called before a process gets links, and after one has ended.
	CheckFiles func()
	// Warn gets what cannot wait for the report.
	Warn func(message string)
	// GoingFileWide is called before probes are set in every process.
	GoingFileWide func(why string)
}

// Follower follows one command.
type Follower struct {
	config     Config
	tracer     *ptrace.Tracer
	files      []*file
	programs   programs
	semaphores []semaphore
	findings   findings

	// mutex is held for each stop, and guards the fields below.
	mutex sync.Mutex
	// backend is nil until Attach.
	backend   backend.Backend
	phase     phase
	processes map[int]*process
	// linked counts the processes that have links.
	linked int
	faults *faultWatch
	// watcher counts the children that ptrace does not show, and wide is the
	// file-wide probes. Each is nil until it is needed.
	watcher, wide backend.Extension
	// cannotWiden is set when that has failed once.
	cannotWiden bool
	pruned      time.Time
}

// phase is how far a Follower still does its job.
type phase uint8

const (
	linking  phase = iota // each process gets links
	helping               // probes come from elsewhere, but semaphores need help
	detached              // nothing is traced
)

// Start seizes a command. The caller ends the Follower.
func Start(config Config) (*Follower, error) {
	f := &Follower{config: config, files: filesOf(config.Plan), processes: map[int]*process{}}
	if HasMiscountedSemaphores(config.Plan) {
		f.semaphores = semaphoresOf(f.files)
	}
	f.faults = newFaultWatch(f.files, config, &f.findings)
	if config.OnlySemaphores {
		f.phase = helping
	}
	f.processes[config.PID] = newProcess(config.PID)
	f.mutex.Lock()
	tracer, err := ptrace.Seize(config.PID, f.wantedCalls(), stopHandler{f})
	f.tracer = tracer
	f.mutex.Unlock()
	if err != nil {
		return nil, err
	}
	f.programs.prefetch(config.Program)
	return f, nil
}

func (f *Follower) wantedCalls() []uint64 {
	calls := append([]uint64{unix.SYS_MMAP, unix.SYS_RT_SIGRETURN}, cloneCalls...)
	if len(f.semaphores) > 0 {
		calls = append(calls, unix.SYS_MPROTECT)
	}
	return calls
}

// Attach gives the held command links to all files, so that an instruction which
// the kernel refuses is known before anything runs.
func (f *Follower) Attach(b backend.Backend) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.backend = b
	if p := f.processes[f.config.PID]; p != nil && f.phase == linking {
		for _, file := range f.files {
			if err := f.link(p, file); err != nil {
				return err
			}
		}
	}
	return nil
}

// stopHandler keeps the methods that package ptrace calls out of Follower's own.
type stopHandler struct{ *Follower }

func (f stopHandler) Stopped(stop *ptrace.Stop) (reply ptrace.Reply) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.backend == nil || f.phase == detached {
		return reply
	}
	switch stop.Kind {
	case ptrace.Started:
		reply = f.started(stop.TID)
	case ptrace.Execed:
		reply = f.execed(stop)
	case ptrace.Exiting:
		f.exiting(stop.TID, stop.ExitsAlone)
	case ptrace.Ended:
		f.ended(stop.TID)
		return reply
	case ptrace.Crowded:
		reply = f.crowded(stop.TID)
	case ptrace.UnknownChild:
		f.unknownChild(stop.TID)
	case ptrace.Breakpoint:
		reply.Retry = f.repairStray(stop.TID, stop.BreakpointAddress())
	case ptrace.Fault:
		if f.phase == linking {
			f.faults.faulted(stop.TID, &stop.Call)
		}
	case ptrace.SystemCall, ptrace.Tick:
		f.faults.systemCall(stop)
		if p := f.processes[stop.TID]; p != nil && p.loading != nil {
			f.systemCall(p, stop)
		}
	}
	p := f.processes[stop.TID]
	reply.Watch = f.faults.watches(stop.TID) || p != nil && p.loading != nil
	return reply
}

func (f stopHandler) Lost() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if !f.config.OnlySemaphores && f.wide == nil {
		f.findings.gap(reason.FollowingLost.Because("utrace was stopped, or its ptrace-agent killed, so the command " +
			"was let go: processes and programs that it started from then on were not probed"))
	}
	f.detach()
}

// detach lets go of every process. Those that have links keep them.
func (f *Follower) detach() {
	if f.phase == linking {
		// Nobody will be there when one of these breakpoints is met.
		for _, p := range f.processes {
			f.findMovedCode(p.pid, procfs.All(p.pid))
		}
	}
	f.phase = detached
	f.tracer.Release()
}

// Check is called now and then, to learn of the ends that ptrace does not show,
// and of an agent that has been stopped.
func (f *Follower) Check() {
	const prunePeriod = 250 * time.Millisecond
	f.tracer.Wake()
	if !f.mutex.TryLock() {
		return
	}
	defer f.mutex.Unlock()
	if time.Since(f.pruned) >= prunePeriod {
		f.pruned = time.Now()
		f.prune()
	}
}

// End lets go of the command, and reports whether any of its processes still runs.
func (f *Follower) End() (survivors bool) {
	f.mutex.Lock()
	if f.phase == detached {
		survivors = f.wide != nil && f.wide.HasDescendants()
	} else {
		survivors = f.tracer.Figures().Tasks > 0
	}
	for _, p := range f.processes {
		survivors = survivors || f.isUntraced(p) && !procfs.TaskOf(p.pid).HasEnded()
	}
	f.detach()
	f.mutex.Unlock()
	f.tracer.Wait()
	f.programs.wait()
	return survivors
}

// StoppedByOutsider reports whether the last stop signal is known to have come
// from a process outside the command.
func (f *Follower) StoppedByOutsider() bool { return f.tracer.Figures().StoppedByOutsider }

// Overhead is the time for which following has held the command's threads so far.
func (f *Follower) Overhead() time.Duration { return f.tracer.Figures().Held }

// Shed stops following, for its cost. It is false if that has happened already.
func (f *Follower) Shed(why reason.Reason) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.phase != linking {
		return false
	}
	f.findings.gap(why.Code.Because("children were not followed any more: " + why.Text))
	f.findings.unwatch()
	f.detach()
	return true
}
