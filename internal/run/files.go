package run

import (
	"os"
	"slices"
	"sync"
	"syscall"

	"utrace/internal/backend"
	"utrace/internal/host/inode"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/result"
)

// fileWatch notices what happens to the probed files during a session.
type fileWatch struct {
	plan  *plan.Plan
	notes *notes
	// fixed marks a scope that no new process joins. Its processes keep their files.
	fixed bool

	// mutex also holds up every other check until an overwritten file's probes are gone.
	mutex sync.Mutex
	// attacher is nil until the plan is loaded.
	attacher    backend.Attacher
	overwritten []*plan.File
	// named has the files that their path led to when they were resolved, with their latest state.
	named map[*plan.File]os.FileInfo
}

// namedFiles leaves out those that were deleted already, or whose path is meant in a container.
func namedFiles(p *plan.Plan) map[*plan.File]os.FileInfo {
	named := map[*plan.File]os.FileInfo{}
	for _, file := range p.Files {
		if now, err := os.Stat(file.Path); err == nil && os.SameFile(now, file.Opened) {
			named[file] = file.Opened
		}
	}
	return named
}

// begin comes before the first probe is attached.
func (w *fileWatch) begin(attacher backend.Attacher) {
	w.mutex.Lock()
	w.attacher = attacher
	for _, file := range w.plan.Files {
		for _, doubt := range file.Doubts {
			w.gapIn(file, doubt)
		}
	}
	w.mutex.Unlock()
	w.check()
}

// check has to come before a process can map a file that was overwritten in
// place: the kernel has kept the old instructions, and may run them in the new code.
func (w *fileWatch) check() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, file := range w.plan.Files {
		if w.attacher != nil && !slices.Contains(w.overwritten, file) && file.Overwritten() {
			w.overwritten = append(w.overwritten, file)
			w.attacher.DetachFile(file,
				reason.FileModified.Becausef("detached, since %s was modified during the run", file.Path))
		}
	}
}

// checkNames notices that a process which starts now would run another file than
// the probed one.
func (w *fileWatch) checkNames() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for file, before := range w.named {
		now, err := os.Stat(file.Path)
		switch {
		case err != nil || w.fixed:
			continue
		case changeTime(now) != changeTime(before) && inode.CopiedUp(file.Descriptor):
			w.gapIn(file, reason.FileReplaced.Becausef(
				"overlayfs copied %s up during the run; processes that start after that are not probed", file.Path))
		case !os.SameFile(now, before):
			w.gapIn(file, reason.FileReplaced.Because(replacedText(file)))
		default:
			w.named[file] = now
			continue
		}
		delete(w.named, file)
	}
}

func changeTime(info os.FileInfo) syscall.Timespec { return info.Sys().(*syscall.Stat_t).Ctim }

func replacedText(file *plan.File) string {
	return file.Path + " was deleted or replaced during the run; a new file of that name is not probed"
}

func (w *fileWatch) gapIn(file *plan.File, why reason.Reason) {
	w.notes.Gap(func(site *plan.Site) bool { return site.File == file }, why)
}

// end notes the files that have lost their names, unless a status says so already.
func (w *fileWatch) end() {
	w.check()
	w.checkNames()
	for _, file := range w.plan.Files {
		if file.Replaced() && !w.notes.hasGap(reason.FileReplaced.Because(replacedText(file))) {
			w.notes.note(replacedText(file))
		}
	}
}

// idleNotes explains the zeros of a file that the command may never have run.
func (w *fileWatch) idleNotes(events []result.Event) (notes []string) {
	for _, file := range w.plan.Files {
		if file.BeyondCommand && !w.firedIn(file, events) {
			notes = append(notes,
				"nothing was counted in "+file.Path+", which the command is not linked with and may never have loaded")
		}
	}
	return notes
}

func (w *fileWatch) firedIn(file *plan.File, events []result.Event) bool {
	for i, event := range w.plan.Events {
		if events[i].Count > 0 && hasSiteIn(event, file) {
			return true
		}
	}
	return false
}

func hasSiteIn(event *plan.Event, file *plan.File) bool {
	return slices.ContainsFunc(event.Sites, func(site plan.Site) bool { return site.File == file })
}
