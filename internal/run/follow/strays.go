package follow

import (
	"bytes"
	"cmp"
	"os"
	"slices"

	"utrace/internal/binary/object"
	"utrace/internal/host/procfs"
	"utrace/internal/reason"
)

// A program that copies its code, as some do to get huge pages, copies the
// breakpoints too. The kernel does not know those, and each would kill it. They
// are recognised by the code around them, and replaced with the file's bytes.

const (
	// contextSize is how far to each side of a breakpoint its surroundings are compared.
	contextSize = 64
	// enoughContext bytes have to agree. Padding does not count.
	enoughContext = 8
)

// codeCopy is memory that may hold a copy of a probed file's code.
type codeCopy struct {
	memory  procfs.Memory
	mapping procfs.Mapping
	file    *file
	// original is the whole file.
	original []byte
}

// mayBeCopy is false for the code of a file on disk, whose breakpoints are its own, and for the kernel's.
func mayBeCopy(m procfs.Mapping) bool {
	isKernels := m.Path == "[uprobes]" || m.Path == "[uprobes-trampoline]" || m.Path == "[vdso]" || m.Path == "[vsyscall]"
	return m.Executable && (m.Inode == 0 || m.Deleted) && !isKernels
}

// repairStray reports whether the breakpoint at an address was ours, and is gone.
func (f *Follower) repairStray(tid int, address uint64) (repaired bool) {
	mapping, found := procfs.MappingAt(procfs.All(tid), address)
	if !found || !mayBeCopy(mapping) {
		return false
	}
	for _, file := range f.files {
		withCopy(tid, mapping, file, func(c *codeCopy) {
			if origin, found := c.originOf(address); found {
				f.repair(c, address-origin)
				repaired = !bytes.Equal(c.memory.Read(address, uint64(len(breakpoint))), breakpoint)
			}
		})
		if repaired {
			break
		}
	}
	return repaired
}

// findMovedCode looks for copies that have taken the place of a file's code.
func (f *Follower) findMovedCode(pid int, mappings []procfs.Mapping) {
	if !slices.ContainsFunc(mappings, mayBeCopy) {
		return
	}
	for _, file := range f.files {
		for _, bias := range file.biasesIn(mappings) {
			for _, mapping := range mappings {
				if !mayBeCopy(mapping) || mapping.Inode == file.inode {
					continue
				}
				sites := file.sites()
				if i := slices.IndexFunc(sites, func(s site) bool { return mapping.Holds(bias + s.Address) }); i >= 0 {
					withCopy(pid, mapping, file, func(c *codeCopy) { f.repair(c, bias+sites[i].Address-sites[i].Offset) })
				}
			}
		}
	}
}

// biasesIn returns what may have been added to a file's addresses, to judge by
// those of its segments that are still mapped.
func (f *file) biasesIn(mappings []procfs.Mapping) (biases []uint64) {
	pageMask := uint64(os.Getpagesize() - 1)
	for _, m := range mappings {
		if m.Inode != f.inode {
			continue
		}
		for _, segment := range f.kind().segments {
			bias := m.Start - segment.Vaddr&^pageMask
			if segment.Off&^pageMask == m.Offset && !slices.Contains(biases, bias) {
				biases = append(biases, bias)
			}
		}
	}
	return biases
}

func withCopy(tid int, mapping procfs.Mapping, file *file, use func(*codeCopy)) {
	memory, err := procfs.OpenMemory(tid)
	if err != nil {
		return
	}
	defer memory.Close()
	file.read(func(opened *object.File) {
		use(&codeCopy{memory, mapping, file, opened.Slice(0, uint64(opened.Opened().Size()))})
	})
}

// repair takes out every breakpoint of a copy whose addresses are the file's
// offsets plus shift, since the others may be met when nobody follows any more.
func (f *Follower) repair(c *codeCopy, shift uint64) {
	var copied []site
	for _, s := range c.file.sites() {
		address := s.Offset + shift
		if !c.mapping.Holds(address) {
			continue
		}
		before, after := c.around(address)
		if c.likeness(before, after, s.Offset) < enoughContext {
			continue
		}
		copied = append(copied, s)
		if bytes.HasPrefix(after, breakpoint) {
			// If this fails, the process gets the signal that it would have got.
			_ = c.memory.Write(address, c.original[s.Offset:][:len(breakpoint)])
		}
	}
	f.findings.gapIn(copied, reason.CodeCopied.Because(
		"a process copied or moved this code, and the calls of the copy were not counted"))
}

// originOf returns the offset of the site that an address is most like.
func (c *codeCopy) originOf(address uint64) (offset uint64, found bool) {
	before, after := c.around(address)
	best := enoughContext - 1
	for _, s := range c.file.sites() {
		switch likeness := c.likeness(before, after, s.Offset); {
		case likeness > best:
			best, offset, found = likeness, s.Offset, true
		case likeness == best && found:
			// A wrong guess would be worse than the signal.
			found = bytes.HasPrefix(c.original[s.Offset:], c.original[offset:][:len(breakpoint)])
		}
	}
	return offset, found
}

// around returns the copy's bytes before an address, and from it on.
func (c *codeCopy) around(address uint64) (before, after []byte) {
	size := min(address-c.mapping.Start, contextSize)
	return c.memory.Read(address-size, size), c.memory.Read(address, min(c.mapping.End-address, contextSize))
}

// likeness counts the bytes that are as around an offset of the file, up to the
// first difference on each side.
func (c *codeCopy) likeness(before, after []byte, offset uint64) (same int) {
	agrees := func(found byte, at uint64) bool {
		switch {
		case at >= uint64(len(c.original)):
			return false
		case found != c.original[at]:
			return c.isBreakpointByte(found, at)
		case found != 0 && found != breakpoint[0] && (at < offset || at >= offset+uint64(len(breakpoint))):
			same++
		}
		return true
	}
	for i, found := range after {
		if !agrees(found, offset+uint64(i)) {
			if i < len(breakpoint) {
				return 0
			}
			break
		}
	}
	for i := 1; i <= len(before) && agrees(before[len(before)-i], offset-uint64(i)); i++ {
	}
	return same
}

func (c *codeCopy) isBreakpointByte(found byte, offset uint64) bool {
	within := offset % uint64(len(breakpoint))
	if found != breakpoint[within] {
		return false
	}
	_, isSite := slices.BinarySearchFunc(c.file.sites(), offset-within, func(s site, offset uint64) int {
		return cmp.Compare(s.Offset, offset)
	})
	return isSite
}
