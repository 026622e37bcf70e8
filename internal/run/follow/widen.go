package follow

import (
	"fmt"
	"os"
	"slices"
	"strconv"

	"utrace/internal/backend"
	"utrace/internal/backend/uprobe"
	"utrace/internal/host/procfs"
	"utrace/internal/reason"
	"utrace/internal/run/ptrace"
)

// MostLinked is the number of processes that get links of their own. The kernel
// visits every process that maps a file to make or close a link, and every link
// to a site at each hit, so the cost grows with the square of that number.
const MostLinked = 64

// mostTraced bounds the processes without links too, since each slows every wait.
const mostTraced = ptrace.ManyTasks

// widenIfCostly reports whether probes are file-wide now.
func (f *Follower) widenIfCostly() bool {
	switch {
	case f.linked >= MostLinked:
		return f.widen(fmt.Sprintf("since over %d processes of the command run the probed code at once", MostLinked))
	case len(f.processes) > mostTraced:
		return f.widen(fmt.Sprintf("since the command has over %d processes at once", mostTraced))
	}
	return false
}

// widen goes over to file-wide probes, where the kernel follows children by
// itself. No hit is lost or doubled, and no process has to stand still: one that
// has links keeps them, and the file-wide probes leave it out.
func (f *Follower) widen(why string) bool {
	if f.cannotWiden {
		return false
	}
	f.config.GoingFileWide(why)
	wide, err := f.backend.Extend(backend.Scope{Members: true, Follow: true})
	if err == nil {
		err = f.admitAll(wide)
	}
	if err == nil {
		err = wide.AttachAll()
	}
	if err != nil {
		f.cannotWiden = true
		f.config.Warn(fmt.Sprintf("file-wide probes failed, so each process keeps links of its own: %v", err))
		return false
	}
	f.wide = wide
	for pid, p := range f.processes {
		if p.isLetGo || p.isCrowded {
			f.unwatch(pid)
		}
	}
	f.findings.countEscapesOf(wide)
	f.findings.unwatch()
	if len(f.semaphores) > 0 {
		f.phase = helping
	} else {
		f.detach()
	}
	return true
}

func (f *Follower) admitAll(wide backend.Extension) error {
	for pid, p := range f.processes {
		admit := wide.Admit
		if len(p.links) > 0 {
			f.grantAll(p)
			admit = wide.AdmitAttached
		}
		for file := range p.closing {
			p.awaitClosed(file)
		}
		if err := admit(pid); err != nil {
			return err
		}
		if !uprobe.SeesAllPIDs() && procfs.InNestedNamespace(pid) {
			f.findings.gap(reason.ChildNotFollowed.Because(
				"from inside a pid namespace, file-wide probes cannot pick out a process of a namespace below it"))
		}
	}
	// From here on the kernel sees each birth. Children from before wait for their first stop.
	for _, pid := range procfs.TracedBy(f.tracer.PID) {
		if f.processes[pid] == nil {
			f.processes[pid] = newProcess(pid)
			if err := wide.Admit(pid); err != nil {
				return err
			}
		}
	}
	return nil
}

// letGo prepares a process for not being traced, since its program would notice.
func (f *Follower) letGo(p *process, executable os.FileInfo) {
	p.isLetGo = true
	if f.phase != linking {
		return
	}
	// Nobody will know what it loads or runs from now on.
	f.grantAll(p)
	f.findings.unwatch()
	// A test program is left at that. A debugger or a shell is run for its children.
	isProbed := slices.ContainsFunc(f.files, func(file *file) bool {
		return executable != nil && file.mayBe(executable) || p.program.isLinkedWith(file)
	})
	why := fmt.Sprintf("since process %d would notice ptrace and may have children", p.pid)
	if p.program.forks && (p.program.usesPtrace || !isProbed) && f.widen(why) {
		return
	}
	f.watch(p, "a program that looks for a debugger, and so was not followed,")
}

// crowded leaves out the further threads of a process that has many.
func (f *Follower) crowded(tid int) (reply ptrace.Reply) {
	pid, _ := strconv.Atoi(procfs.Status(tid)["Tgid"])
	p := f.processes[pid]
	const fewThreads = 64
	if p == nil || !p.isCrowded && procfs.TaskOf(pid).Threads < fewThreads {
		return reply
	}
	if !p.isCrowded && f.phase == linking {
		p.isCrowded = f.watch(p, "one of very many threads, which were not all followed,")
		f.findings.unwatch()
	}
	if p.isCrowded || f.phase != linking {
		reply.Threads = ptrace.IgnoreThreads
	}
	return reply
}

// watch has the kernel count the children of a process, of which ptrace may show none.
func (f *Follower) watch(p *process, who string) bool {
	var err error
	if f.watcher == nil {
		f.watcher, err = f.backend.Extend(backend.Scope{Watch: true})
	}
	if err == nil {
		err = f.watcher.Admit(p.pid)
	}
	if err != nil {
		f.findings.gap(reason.ChildNotFollowed.Becausef("%s may have had children (%v)", who, err))
		return false
	}
	f.findings.countEscapesOf(f.watcher)
	f.findings.suspect(who)
	return true
}

func (f *Follower) unwatch(pid int) {
	if f.watcher != nil {
		f.watcher.Dismiss(pid)
	}
}

// loseMainThread is for a process that goes on without it. Its links still
// count, but set no more breakpoints.
func (f *Follower) loseMainThread(p *process, mappings []procfs.Mapping) {
	if !uprobe.LinksOutliveMainThread() {
		f.findings.gap(reason.MainThreadExited.Because(
			"the main thread of a process exited and took the probes with it; --no-ptrace covers this"))
		return
	}
	libraries := slices.DeleteFunc(slices.Clone(f.files), func(file *file) bool {
		return !p.runs[file] || file.kind().isProgram
	})
	mayLoad := slices.ContainsFunc(libraries, func(file *file) bool { return !file.runsIn(mappings) })
	if mayLoad && f.widen(fmt.Sprintf("since the main thread of %d has exited", p.pid)) {
		return
	}
	for _, file := range libraries {
		switch {
		case !file.runsIn(mappings):
			f.findings.gapIn(file.sites(), reason.MainThreadExited.Becausef(
				"the main thread of a process exited before it had loaded %s; --no-ptrace covers this", file.Path))
		case file.BeyondCommand:
			f.findings.noteIn(file.sites(), "the main thread of a process exited; "+
				"if it loaded "+file.Path+" anew after that, it was not probed")
		}
	}
}
