package run

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"utrace/internal/plan"
	"utrace/internal/run/process"
)

// missedSemaphores are those that a followed process needs help with.
func missedSemaphores(p *plan.Plan) []process.Semaphore {
	type place struct {
		file   *plan.File
		offset uint64
	}
	found := map[place]process.Semaphore{}
	for _, event := range p.Events {
		for _, site := range event.Sites {
			var stat unix.Stat_t
			if !site.SharedSemaphorePage || unix.Fstat(int(site.File.Descriptor.Fd()), &stat) != nil {
				continue
			}
			key := place{site.File, site.Semaphore}
			if sites := found[key].Sites; !slices.Contains(sites, site.Offset) {
				found[key] = process.Semaphore{Inode: stat.Ino, Offset: site.Semaphore, Sites: append(sites, site.Offset)}
			}
		}
	}
	return slices.Collect(maps.Values(found))
}

// followForSemaphores is for a command that is not followed to give its children
// links. If ptrace is refused, the events' notes say what that means.
func (c *children) followForSemaphores() {
	semaphores := missedSemaphores(c.plan)
	t := c.target
	if len(semaphores) == 0 || t.NoPtrace || t.ptraceUse == process.ChecksLeaks || process.IsSetID(t.commandPath) {
		return
	}
	ignore := func(int) {}
	_ = c.command.Follow(process.Follower{
		Born: ignore, Ended: ignore, Execed: func(int, bool) {}, Semaphores: semaphores,
	})
}
