package addrspace

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"utrace/internal/host/procfs"
)

// rereadInterval keeps stacks that hold junk from reading /proc at every hit.
const rereadInterval = 100 * time.Millisecond

// History replays the changes to address spaces in step with the hits, which
// arrive in order. It is not safe for concurrent use.
type History struct {
	band      sideBand
	processes map[uint32]*process
	// pending changes are sorted by time. Those up to seenAtIdle had been read
	// when Idle was last called.
	pending    []change
	seenAtIdle uint64
	images     images
	// past is nil unless KeepPast was called.
	past *past
	// Gaps counts the times that changes were lost.
	Gaps int
}

type process struct {
	space *Space
	// threads is 0 if the process is older than the history. Any exit may then
	// leave other threads behind, so it is kept until its pid is reused.
	threads int
	// ancestor is the process whose older mappings this one inherited, or 0.
	ancestor uint32
	readAt   time.Time
}

// Scope says whose code to follow.
type Scope struct {
	// Running lists the processes that matter at present.
	Running func() []int
	// Open is set if others than their future descendants may come to matter.
	Open bool
}

// Watch starts to follow changes, and then reads what is mapped already: at its
// first hit, a process may be gone. cpus is the number that the machine may have.
func Watch(scope Scope, cpus int) (*History, error) {
	h := &History{processes: map[uint32]*process{}}
	threads := []int{everyThread}
	if !scope.Open {
		threads = nil
		for _, pid := range scope.Running() {
			threads = append(threads, procfs.Threads(pid)...)
		}
	}
	if err := h.band.watch(threads, cpus); err != nil {
		h.Close()
		return nil, err
	}
	for _, pid := range scope.Running() {
		h.Reread(uint32(pid))
	}
	return h, nil
}

// Close stops following, and closes every image.
func (h *History) Close() {
	h.band.close()
	h.images.close()
}

// At returns a process's code at a time on CLOCK_MONOTONIC.
func (h *History) At(pid uint32, time uint64) *Space {
	h.read()
	h.applyUntil(time)
	return h.process(pid).space
}

// Idle is to be called whenever no hit is waiting, and several times a second.
// What had been read by the call before is then older than any hit to come.
func (h *History) Idle() {
	h.applyUntil(h.seenAtIdle)
	h.read()
	if len(h.pending) > 0 {
		h.seenAtIdle = h.pending[len(h.pending)-1].time
	}
}

// Reread completes a process's code from /proc, for when an address lies in none
// of it, and returns the result.
func (h *History) Reread(pid uint32) *Space {
	p := h.process(pid)
	if time.Since(p.readAt) < rereadInterval {
		return p.space
	}
	p.readAt = time.Now()
	for _, witness := range slices.Compact([]uint32{pid, p.ancestor}) {
		mappings, _, _ := procfs.Code(int(witness))
		if len(mappings) == 0 || h.execIsPending(witness) {
			continue
		}
		p.space = p.space.filledFrom(mappings)
		break
	}
	return p.space
}

// execIsPending reports whether /proc already shows a later program.
func (h *History) execIsPending(pid uint32) bool {
	h.read()
	return slices.ContainsFunc(h.pending, func(c change) bool { return c.kind == executed && c.pid == pid })
}

// Open returns what a process has in one of its mappings.
func (h *History) Open(pid uint32, mapping *Mapping) *Image {
	if mapping.image == nil {
		mapping.image = h.images.find(pid, mapping)
	}
	return mapping.image
}

// Adopt returns the image of a file that is open already, and uses it wherever
// that file is mapped.
func (h *History) Adopt(file *os.File, path string) *Image {
	return h.images.open(fmt.Sprintf("/proc/self/fd/%d", file.Fd()), path, 0)
}

func (h *History) process(pid uint32) *process {
	p := h.processes[pid]
	if p == nil {
		p = &process{space: &Space{Partial: true}, ancestor: pid}
		h.processes[pid] = p
	}
	return p
}

func (h *History) read() {
	known := len(h.pending)
	h.pending = h.band.appendChanges(h.pending)
	if len(h.pending) > known {
		slices.SortStableFunc(h.pending, func(a, b change) int { return cmp.Compare(a.time, b.time) })
	}
}

func (h *History) applyUntil(time uint64) {
	for len(h.pending) > 0 && h.pending[0].time <= time {
		h.apply(&h.pending[0])
		h.pending = h.pending[1:]
	}
}

func (h *History) apply(c *change) {
	switch c.kind {
	case mapped:
		p := h.process(c.pid)
		if p.space.overlaps(c.mapping) {
			h.retire(c.pid)
		}
		p.space = p.space.with(Mapping{Mapping: c.mapping})
	case executed:
		h.retire(c.pid)
		h.processes[c.pid] = &process{space: &Space{}, threads: 1}
	case forked:
		parent := h.process(c.parent)
		if c.pid != c.parent {
			h.retire(c.pid)
			h.processes[c.pid] = &process{space: parent.space, threads: 1, ancestor: parent.ancestor}
		} else if parent.threads > 0 {
			parent.threads++
		}
	case exited:
		if p := h.processes[c.pid]; p != nil && p.threads > 0 {
			if p.threads--; p.threads == 0 {
				h.retire(c.pid)
				delete(h.processes, c.pid)
			}
		}
	case lost:
		h.Gaps++
		for pid := range h.processes {
			h.retire(pid)
		}
		clear(h.processes)
	}
}
