package process

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"utrace/internal/host/procfs"
)

// Semaphore is one that the kernel miscounts while its file is being loaded.
//
// lld and mold let segments share a page of the file, which is then mapped twice.
// The kernel raises a semaphore once, in the first writable mapping of its offset:
// the relocated constants, until the loader protects them. It later lowers the
// real one for each mapping of the site, and if that is 0 leaves the breakpoint in.
type Semaphore struct {
	Inode, Offset uint64
	// Sites are the file offsets of the probes that raise it.
	Sites []uint64
}

// loading is a process that is stopped at each system call, from its exec until
// its loader has finished.
type loading struct {
	pid    int
	loader procfs.Mapping
}

// beginLoading returns nil for a program without a loader.
func beginLoading(pid int, semaphores []Semaphore) *loading {
	mappings := procfs.All(pid)
	raise(pid, mappings, semaphores)
	_, pc := currentCall(pid)
	program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	i := slices.IndexFunc(mappings, func(m procfs.Mapping) bool { return m.Start <= pc && pc < m.End })
	if i < 0 || mappings[i].Path == strings.TrimSuffix(program, procfs.DeletedSuffix) {
		return nil
	}
	return &loading{pid, mappings[i]}
}

// step handles one stop, and is false once code outside the loader runs.
func (l *loading) step(semaphores []Semaphore) bool {
	number, pc := currentCall(l.pid)
	if number == unix.SYS_MPROTECT {
		raise(l.pid, procfs.All(l.pid), semaphores)
	}
	return l.loader.Start <= pc && pc < l.loader.End
}

func currentCall(pid int) (number int, pc uint64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/syscall", pid))
	if fields := strings.Fields(string(text)); len(fields) > 0 {
		_, _ = fmt.Sscan(fields[0]+" "+fields[len(fields)-1], &number, &pc)
	}
	return number, pc
}

// raise gives each semaphore the value that the kernel will
// take away again, also if utrace is killed: one for each breakpoint.
func raise(pid int, mappings []procfs.Mapping, semaphores []Semaphore) {
	for _, s := range semaphores {
		copies := s.addresses(mappings, s.Offset, true)
		if len(copies) == 0 {
			continue
		}
		var breakpoints uint16
		for _, site := range s.Sites {
			for _, address := range s.addresses(mappings, site, false) {
				if isBreakpoint(peek(pid, address)) {
					breakpoints++
				}
			}
		}
		if tested := copies[len(copies)-1]; peek(pid, tested) < breakpoints {
			// This fails only for a process that has been killed meanwhile.
			_, _ = unix.PtracePokeData(pid, tested, binary.NativeEndian.AppendUint16(nil, breakpoints))
		}
	}
}

// addresses are where an offset of the semaphore's file is mapped.
func (s Semaphore) addresses(mappings []procfs.Mapping, offset uint64, writable bool) (found []uintptr) {
	for _, m := range mappings {
		if m.Inode == s.Inode && m.Writable == writable && offset-m.Offset < m.End-m.Start {
			found = append(found, uintptr(m.Start+offset-m.Offset))
		}
	}
	return found
}

// isBreakpoint looks at the first two bytes of what was a nop.
func isBreakpoint(code uint16) bool {
	const int3, brk5 = 0xcc, 0x00a0
	return code&0xff == int3 || code == brk5
}

func peek(pid int, address uintptr) uint16 {
	var value [2]byte
	_, _ = unix.PtracePeekData(pid, address, value[:])
	return binary.NativeEndian.Uint16(value[:])
}
