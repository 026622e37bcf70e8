package follow

import (
	"bytes"
	"encoding/binary"
	"slices"

	"utrace/internal/host/procfs"
	"utrace/internal/plan"
)

// semaphore is one that the kernel miscounts while its file is being loaded.
//
// lld and mold let segments share a page of the file, which is then mapped twice.
// The kernel raises a semaphore once, in the first writable mapping of its offset:
// the relocated constants, until the loader protects them. It later lowers the
// real one for each mapping of the site, and if that is 0 leaves the breakpoint in.
type semaphore struct {
	inode, offset uint64
	// sites are the file offsets of the probes that raise it.
	sites []uint64
}

// HasMiscountedSemaphores reports whether a command is worth following for those alone.
func HasMiscountedSemaphores(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Events, func(event *plan.Event) bool {
		return slices.ContainsFunc(event.Sites, func(s plan.Site) bool { return s.SharedSemaphorePage })
	})
}

func semaphoresOf(files []*file) (semaphores []semaphore) {
	for _, file := range files {
		sitesOf := map[uint64][]uint64{}
		for _, s := range file.sites() {
			if s.SharedSemaphorePage && !slices.Contains(sitesOf[s.Semaphore], s.Offset) {
				sitesOf[s.Semaphore] = append(sitesOf[s.Semaphore], s.Offset)
			}
		}
		for offset, sites := range sitesOf {
			semaphores = append(semaphores, semaphore{file.inode, offset, sites})
		}
	}
	return semaphores
}

// raiseSemaphores gives each the value that the kernel will take away again, also
// if utrace is killed: one for each breakpoint.
func raiseSemaphores(pid int, mappings []procfs.Mapping, semaphores []semaphore) {
	if len(semaphores) == 0 {
		return
	}
	memory, err := procfs.OpenMemory(pid)
	if err != nil {
		return
	}
	defer memory.Close()
	for _, s := range semaphores {
		copies := s.addresses(mappings, s.offset, true)
		if len(copies) == 0 {
			continue
		}
		var breakpoints uint16
		for _, site := range s.sites {
			for _, address := range s.addresses(mappings, site, false) {
				if bytes.Equal(memory.Read(address, uint64(len(breakpoint))), breakpoint) {
					breakpoints++
				}
			}
		}
		tested := copies[len(copies)-1]
		if value := memory.Read(tested, 2); len(value) == 2 && binary.NativeEndian.Uint16(value) < breakpoints {
			// This fails only for a process that has been killed meanwhile.
			_ = memory.Write(tested, binary.NativeEndian.AppendUint16(nil, breakpoints))
		}
	}
}

// addresses are where an offset of the semaphore's file is mapped.
func (s semaphore) addresses(mappings []procfs.Mapping, offset uint64, writable bool) (found []uint64) {
	for _, m := range mappings {
		if m.Inode == s.inode && m.Writable == writable && offset-m.Offset < m.End-m.Start {
			found = append(found, m.Start+offset-m.Offset)
		}
	}
	return found
}
