package run

import (
	"slices"

	"golang.org/x/sys/unix"

	"utrace/internal/backend"
	"utrace/internal/host/procfs"
	"utrace/internal/plan"
	"utrace/internal/result"
	"utrace/internal/run/process"
)

// Many functions read through a pointer before they reach a cheap instruction. A
// call that faults there would miss a probe that had moved on. But ptrace shows
// every fault of a followed command, so there the probe may move, and such a call
// is counted here, unless a handler resumes it.

const unwatchedFaults = "a call that crashes in its first few instructions may be uncounted; --no-move counts it"

// WatchesFaults reports whether a run on that kind of link means to use ptrace.
func (t *Target) WatchesFaults(link backend.LinkKind) bool {
	return t.TracesCommand() && !t.NoInherit && t.whyNoPtrace(link) == ""
}

// exposedSite is a site that a fault can keep a call from reaching.
type exposedSite struct {
	*plan.Site
	event int
}

func (s *Session) findExposedSites() {
	for number, event := range s.Plan.Events {
		for i := range event.Sites {
			if event.Sites[i].PassesFault {
				s.exposed = append(s.exposed, exposedSite{&event.Sites[i], number})
			}
		}
	}
}

// faulted counts the call that a fault at pc has interrupted, if there is one.
func (s *Session) faulted(tid int, pc uint64) *process.Fault {
	// Some runtimes fault on purpose and often, so their maps are read only if need be.
	const pageSize = 4096
	var candidates []exposedSite
	for _, site := range s.exposed {
		if (site.Offset-pc-1)%pageSize < uint64(site.Moved) {
			candidates = append(candidates, site)
		}
	}
	if len(candidates) == 0 || isClosed(s.ended) {
		return nil
	}
	mappings, _, _ := procfs.Code(tid)
	i := slices.IndexFunc(mappings, func(m procfs.Mapping) bool { return pc >= m.Start && pc < m.End })
	if i < 0 {
		return nil
	}
	offset := pc - mappings[i].Start + mappings[i].Offset
	candidates = slices.DeleteFunc(candidates, func(site exposedSite) bool {
		var file unix.Stat_t
		return site.Offset-offset-1 >= uint64(site.Moved) || unix.Fstat(int(site.File.Descriptor.Fd()), &file) != nil || file.Ino != mappings[i].Inode
	})
	if len(candidates) == 0 {
		return nil
	}
	count := func(calls int64) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if s.faultedCalls == nil {
			s.faultedCalls = map[int]int64{}
		}
		for _, site := range candidates {
			s.faultedCalls[site.event] += calls
		}
	}
	count(1)
	probe := pc + candidates[0].Offset - offset
	return &process.Fault{First: probe - uint64(candidates[0].Moved), Last: probe, Resumed: func() { count(-1) }}
}

// addFaultedCalls waits for the last report, since until then a call may resume.
// The caller holds the mutex.
func (s *Session) addFaultedCalls(snapshot *result.Snapshot) {
	if len(s.exposed) > 0 && s.fileWide {
		snapshot.Notes = append(snapshot.Notes, unwatchedFaults)
	}
	if s.elapsed == 0 {
		return
	}
	for event, calls := range s.faultedCalls {
		snapshot.Events[event].Count += uint64(calls)
	}
}
