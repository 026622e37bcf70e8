package run

import (
	"slices"
	"sync"

	"utrace/internal/backend"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/result"
)

// fileWatch notices what happens to the probed files during a session.
type fileWatch struct {
	plan  *plan.Plan
	notes *notes

	// mutex also holds up every other check until an overwritten file's probes are gone.
	mutex sync.Mutex
	// attacher is nil until the plan is loaded.
	attacher    backend.Attacher
	overwritten []*plan.File
}

// begin comes before the first probe is attached.
func (w *fileWatch) begin(attacher backend.Attacher) {
	w.mutex.Lock()
	w.attacher = attacher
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
			w.attacher.DetachFile(file, reason.FileModified.Becausef("detached, since %s was modified during the run", file.Path))
		}
	}
}

// end says why hits may have happened in another file than the probed one.
func (w *fileWatch) end() {
	w.check()
	for _, file := range w.plan.Files {
		if file.Replaced() {
			w.notes.note(file.Path + " was deleted or replaced during the run; a new file of that name is not probed")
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
