package run

import (
	"utrace/internal/reason"
	"utrace/internal/run/process"
)

// checkCgroup notices a group that was removed and made again, as at the restart
// of a service. The kernel filters by the id of the old one.
func checkCgroup(traced *process.Cgroup, notes *notes) {
	if now, err := process.FindCgroup(traced.Path); err == nil && now.ID != traced.ID {
		notes.gap(reason.CgroupReplaced.Becausef("the cgroup %s was removed and made again; the new one is not traced",
			traced.Path))
	}
}
