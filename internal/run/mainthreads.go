package run

import (
	"fmt"
	"slices"
	"sync"

	"utrace/internal/backend"
	"utrace/internal/backend/uprobe"
	"utrace/internal/host/procfs"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/result"
	"utrace/internal/run/follow"
)

// mainThreads notices a process with links of its own that goes on without its
// main thread. The links hold on to that thread, and set no more breakpoints.
type mainThreads struct {
	plan  *plan.Plan
	link  backend.LinkKind
	notes *notes

	mutex sync.Mutex
	lost  map[int]bool
	// wasLoaded says of each library whether all those processes had it when they were noticed.
	wasLoaded map[*plan.File]bool
}

func (m *mainThreads) check(pids []int) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, pid := range pids {
		if m.lost[pid] || !procfs.LostMainThread(pid) {
			continue
		}
		m.lost[pid] = true
		if m.link == backend.PerfLinks || !uprobe.LinksOutliveMainThread() {
			m.notes.gap(reason.MainThreadExited.Becausef(
				"the main thread of %d exited and took the probes with it; following children covers this", pid))
			continue
		}
		m.notes.note(fmt.Sprintf("the main thread of %d exited; libraries that it loaded after that were not probed", pid))
		for library, isLoaded := range follow.LibrariesIn(m.plan, pid) {
			before, known := m.wasLoaded[library]
			m.wasLoaded[library] = isLoaded && (before || !known)
		}
	}
}

// addTo doubts a library that was not loaded yet, and one without hits, since it
// may have been loaded just before the loss was noticed.
func (m *mainThreads) addTo(snapshot *result.Snapshot) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for library, wasLoaded := range m.wasLoaded {
		for i, event := range m.plan.Events {
			isThere := slices.ContainsFunc(event.Sites, func(site plan.Site) bool { return site.File == library })
			if isThere && (!wasLoaded || snapshot.Events[i].Count == 0) {
				snapshot.Events[i].MarkPartial(reason.MainThreadExited.Becausef(
					"the main thread of a process exited, maybe before it loaded %s; following children covers this", library.Path))
			}
		}
	}
}
