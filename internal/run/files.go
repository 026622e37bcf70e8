package run

import (
	"slices"
	"sync"

	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/result"
)

// overwrittenFiles are those whose probes have been removed.
type overwrittenFiles struct {
	// The lock also holds up every other check until they are gone.
	sync.Mutex
	files []*plan.File
}

// checkFiles has to come before a process can map a file that was overwritten in
// place: the kernel has kept the old instructions, and may run them in the new code.
func (s *Session) checkFiles() {
	s.overwritten.Lock()
	defer s.overwritten.Unlock()
	for _, file := range s.Plan.Files {
		if !slices.Contains(s.overwritten.files, file) && file.Overwritten() {
			s.overwritten.files = append(s.overwritten.files, file)
			s.tracer.DetachFile(file, reason.FileModified.Because("detached, since "+file.Path+" was modified during the run"))
		}
	}
}

// noteFiles says, at the end, why hits may have happened in another file than the probed one.
func (s *Session) noteFiles() {
	for _, file := range s.Plan.Files {
		if file.Replaced() {
			s.note(file.Path + " was deleted or replaced during the run; a new file of that name is not probed")
		}
	}
}

// idleFileNotes explains the zeros of a file that the command may never have run.
func (s *Session) idleFileNotes(events []result.Event) (notes []string) {
	for _, file := range s.Plan.Files {
		if file.BeyondCommand && !s.firedIn(file, events) {
			notes = append(notes, "nothing was counted in "+file.Path+", which the command is not linked with and may never have loaded")
		}
	}
	return notes
}

func (s *Session) firedIn(file *plan.File, events []result.Event) bool {
	for i, event := range s.Plan.Events {
		if events[i].Count > 0 && slices.ContainsFunc(event.Sites, func(site plan.Site) bool { return site.File == file }) {
			return true
		}
	}
	return false
}
