package backend

import "utrace/internal/plan"

// Extender serves a run whose scope changes as it goes.
type Extender interface {
	// AttachFile sets one file's probes in one process.
	AttachFile(pid int, file *plan.File) (FileAttachment, error)
	// Extend adds a second filter, whose hits go to the same results. It lasts until Close.
	Extend(Scope) (Extension, error)
	// HandledFaults counts those that signal handlers in the scope have been
	// given. It needs Scope.Faults.
	HandledFaults() (uint64, error)
}

// FileAttachment is the probes that one call of AttachFile has set.
type FileAttachment interface {
	// Drop removes them in the background, and closes the channel when they are gone.
	Drop() <-chan struct{}
}

// Extension is a filter that was added during the run.
type Extension interface {
	Membership
	// AdmitAttached is Admit for a process whose own attachments go on counting
	// its hits. Only its descendants are counted here.
	AdmitAttached(pid int) error
	// AttachAll sets the probes in all processes. It needs Scope.Members, and
	// does nothing if it fails.
	AttachAll() error
}
