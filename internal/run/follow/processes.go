package follow

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"utrace/internal/backend"
	"utrace/internal/backend/uprobe"
	"utrace/internal/host/procfs"
	"utrace/internal/reason"
	"utrace/internal/run/ptrace"
)

// process is a process of the command.
type process struct {
	pid int
	// program is nil before the command's first exec.
	program *program
	// runs are the files whose code it runs, or may load unseen. Its children get
	// links to those. It may have further links itself, where they do no harm.
	runs  map[*file]bool
	links map[*file]backend.FileAttachment
	// closing has a channel for each dropped link, which is closed when it is gone.
	closing map[*file]<-chan struct{}
	// loading is nil unless its system calls are watched.
	loading *loading
	// isLetGo is set when it is not traced, and isCrowded when some of its threads are not.
	isLetGo, isCrowded bool
	// isSpared is set when its program has lost probes to read a file.
	isSpared bool
}

func newProcess(pid int) *process {
	return &process{
		pid: pid, runs: map[*file]bool{}, links: map[*file]backend.FileAttachment{}, closing: map[*file]<-chan struct{}{},
	}
}

func (f *Follower) link(p *process, file *file) error {
	if p.links[file] != nil {
		return nil
	}
	// The old link would count the hits of the new one a second time.
	p.awaitClosed(file)
	attachment, err := f.backend.AttachFile(p.pid, file.File)
	if err != nil {
		return err
	}
	if len(p.links) == 0 {
		f.linked++
	}
	p.links[file] = attachment
	return nil
}

// grant records that a process runs a file's code, and gives it the probes.
func (f *Follower) grant(p *process, file *file) {
	p.runs[file] = true
	if err := f.link(p, file); err != nil && !errors.Is(err, unix.ESRCH) {
		f.findings.gap(reason.ChildNotProbed.Becausef(
			"a child was not probed (%v); --no-ptrace needs no link per child", err))
	}
}

func (f *Follower) grantAll(p *process) {
	for _, file := range f.files {
		f.grant(p, file)
	}
}

func (f *Follower) unlink(p *process, file *file) {
	if attachment := p.links[file]; attachment != nil {
		p.closing[file] = attachment.Drop()
		delete(p.links, file)
		if len(p.links) == 0 {
			f.linked--
		}
	}
}

func (f *Follower) unlinkAll(p *process) {
	for file := range p.links {
		f.unlink(p, file)
	}
}

func (p *process) awaitClosed(file *file) {
	if closed := p.closing[file]; closed != nil {
		<-closed
		delete(p.closing, file)
	}
}

// started gives a new process the links of its parent.
func (f *Follower) started(pid int) (reply ptrace.Reply) {
	if known := f.processes[pid]; known != nil && !known.isLetGo {
		return reply
	}
	// A process that was let go has ended unnoticed, and this one has its id.
	f.forget(pid)
	p, parent := newProcess(pid), f.processes[procfs.TaskOf(pid).Parent]
	f.processes[pid] = p
	if f.watcher != nil {
		// It may be the child of a thread that was told to ignore threads.
		reply.Threads = ptrace.TraceThreads
	}
	if parent != nil && parent.isCrowded {
		f.findings.sawChild()
	}
	if f.phase != linking || f.widenIfCostly() {
		return reply
	}
	f.config.CheckFiles()
	program, executable := f.programs.at(procfs.File(pid, "exe"))
	p.program = program
	// An orphan, or a child made with CLONE_PARENT, is no copy of its parent.
	isCopy := parent != nil && parent.program == program
	for _, file := range f.files {
		if isCopy && parent.runs[file] || !isCopy && mayRun(file, program, executable) {
			f.grant(p, file)
		}
	}
	return reply
}

// mayRun is false only for a program other than the process's own.
func mayRun(file *file, program *program, executable os.FileInfo) bool {
	return !program.isKnown || file.mayBe(executable) || !file.kind().isProgram
}

func (f *Follower) execed(stop *ptrace.Stop) (reply ptrace.Reply) {
	p := f.processes[stop.TID]
	if p == nil {
		return reply
	}
	if p.isCrowded {
		p.isCrowded, reply.Threads = false, ptrace.TraceThreads
		f.watcher.Dismiss(p.pid)
	}
	path, arguments := procfs.File(p.pid, "exe"), procfs.Arguments(p.pid)
	program, executable := f.programs.at(path)
	p.program, p.loading, p.isSpared = program, nil, false
	f.warnOfLostPrivilege(p.pid, executable)
	if f.phase == linking && stop.FormerTID != p.pid {
		// A link holds on to the main thread, which has been replaced.
		f.unlinkAll(p)
	}
	if program.seeksDebugger || scriptSeeksDebugger(p.pid, arguments) {
		f.letGo(p, executable)
		return ptrace.Reply{Detach: true}
	}
	var withheld []*file
	if f.phase == linking {
		f.config.CheckFiles()
		withheld = f.chooseLinks(p, executable, arguments)
	}
	f.beginLoading(p, stop.Call.PC, withheld, arguments)
	return reply
}

func (f *Follower) warnOfLostPrivilege(pid int, executable os.FileInfo) {
	isSetID := executable != nil && executable.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0
	if isSetID && os.Geteuid() != 0 && !uprobe.HasCapability(unix.CAP_SYS_PTRACE) {
		f.config.Warn(fmt.Sprintf(
			"process %d runs a set-id program without its privilege, since it is followed with ptrace; use --no-ptrace", pid))
	}
}

// exiting takes a last look at a process, whose main thread is about to go.
func (f *Follower) exiting(pid int, alone bool) {
	p := f.processes[pid]
	if p == nil || p.program == nil || f.phase != linking {
		return
	}
	p.loading = nil
	mappings := procfs.All(pid)
	f.findMovedCode(pid, mappings)
	for _, file := range f.files {
		if p.links[file] == nil && !p.isSpared && file.runsIn(mappings) {
			f.findings.gapIn(file.sites(), reason.LoadedUnseen.Becausef(
				"a process loaded %s by itself, and was not probed; --no-ptrace covers this", file.Path))
		}
	}
	if alone && procfs.TaskOf(pid).Threads > 1 {
		f.loseMainThread(p, mappings)
	}
}

func (f *Follower) ended(pid int) {
	f.forget(pid)
	f.config.CheckFiles()
}

func (f *Follower) forget(pid int) {
	p := f.processes[pid]
	if p == nil {
		return
	}
	delete(f.processes, pid)
	if p.isLetGo || p.isCrowded {
		f.unwatch(pid)
	}
	// The command's links go last, when they close fastest.
	if pid != f.config.PID {
		f.unlinkAll(p)
	}
}

func (f *Follower) isUntraced(p *process) bool { return p.isLetGo || f.phase == detached }

// prune forgets the processes that have ended while they were not traced.
func (f *Follower) prune() {
	for pid, p := range f.processes {
		if f.isUntraced(p) && procfs.TaskOf(pid).HasEnded() {
			f.forget(pid)
		}
	}
}

func (f *Follower) unknownChild(tid int) {
	if f.phase == linking && !procfs.InNestedNamespace(tid) {
		f.findings.gap(reason.ChildNotFollowed.Because(
			"a child was made where ptrace does not show it, as with CLONE_UNTRACED; --no-ptrace counts it"))
	}
}
