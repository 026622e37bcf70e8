package run

import (
	"slices"
	"sync"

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

// watchesFaults reports whether a run on that kind of link means to use ptrace.
func (t *target) watchesFaults(link backend.LinkKind) bool {
	return t.TracesCommand() && !t.NoInherit && t.whyNoPtrace(link) == ""
}

// exposedSite is a site that a fault can keep a call from reaching.
type exposedSite struct {
	*plan.Site
	event int
}

// faultCounter counts the calls that a fault keeps from their probe.
type faultCounter struct {
	exposed []exposedSite
	// ended is closed when the session is over.
	ended <-chan struct{}

	mutex sync.Mutex
	// calls is by event.
	calls map[int]int64
}

func (c *faultCounter) findExposedSites(p *plan.Plan) {
	c.calls = map[int]int64{}
	for number, event := range p.Events {
		for i := range event.Sites {
			if event.Sites[i].PassesFault {
				c.exposed = append(c.exposed, exposedSite{&event.Sites[i], number})
			}
		}
	}
}

// faulted counts the call that a fault at pc has interrupted, if there is one.
func (c *faultCounter) faulted(tid int, pc uint64) *process.Fault {
	// Some runtimes fault on purpose and often, so their maps are read only if need be.
	const pageSize = 4096
	var candidates []exposedSite
	for _, site := range c.exposed {
		if (site.Offset-pc-1)%pageSize < uint64(site.Moved) {
			candidates = append(candidates, site)
		}
	}
	if len(candidates) == 0 || isClosed(c.ended) {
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
		return site.Offset-offset-1 >= uint64(site.Moved) ||
			unix.Fstat(int(site.File.Descriptor.Fd()), &file) != nil || file.Ino != mappings[i].Inode
	})
	if len(candidates) == 0 {
		return nil
	}
	count := func(calls int64) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		for _, site := range candidates {
			c.calls[site.event] += calls
		}
	}
	count(1)
	probe := pc + candidates[0].Offset - offset
	return &process.Fault{First: probe - uint64(candidates[0].Moved), Last: probe, Resumed: func() { count(-1) }}
}

// addTo waits for the final snapshot, since until then a call may resume.
func (c *faultCounter) addTo(snapshot *result.Snapshot, fileWide, final bool) {
	if len(c.exposed) > 0 && fileWide {
		snapshot.Notes = append(snapshot.Notes, unwatchedFaults)
	}
	if !final {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for event, calls := range c.calls {
		snapshot.Events[event].Count += uint64(calls)
	}
}
