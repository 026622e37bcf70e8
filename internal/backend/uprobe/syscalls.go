package uprobe

import (
	"runtime"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// Links are made here, and not by package link, which can fall back to tracefs
// and keeps two descriptors for each perf link.

// linkHeader starts the argument of BPF_LINK_CREATE.
type linkHeader struct {
	program, target, attachType, flags uint32
}

// linkRequest describes the probes of one link.
type linkRequest struct {
	path                         string
	offsets, semaphores, cookies []uint64
	atReturn                     bool
}

// createMulti attaches to one process, or to all if pid is 0.
func (l linkRequest) createMulti(program *ebpf.Program, pid int) (int, error) {
	path, err := unix.BytePtrFromString(l.path)
	if err != nil {
		return 0, err
	}
	request := struct {
		linkHeader
		path                         *byte
		offsets, semaphores, cookies *uint64
		count, flags                 uint32
		pid, _                       int32
	}{
		linkHeader: linkHeader{program: uint32(program.FD()), attachType: unix.BPF_TRACE_UPROBE_MULTI},
		path:       path,
		offsets:    &l.offsets[0],
		semaphores: &l.semaphores[0],
		cookies:    &l.cookies[0],
		count:      uint32(len(l.offsets)),
		pid:        int32(pid),
	}
	if l.atReturn {
		request.flags = unix.BPF_F_UPROBE_MULTI_RETURN
	}
	return createLink(unsafe.Pointer(&request), unsafe.Sizeof(request))
}

// createPerf attaches the first probe through a perf event, which the link keeps open.
func (l linkRequest) createPerf(program *ebpf.Program, pid int) (int, error) {
	event, err := openUprobeEvent(l.path, l.offsets[0], l.semaphores[0], l.atReturn, pid)
	if err != nil {
		return 0, err
	}
	defer unix.Close(event)
	request := struct {
		linkHeader
		cookie uint64
	}{linkHeader{program: uint32(program.FD()), target: uint32(event), attachType: unix.BPF_PERF_EVENT}, l.cookies[0]}
	return createLink(unsafe.Pointer(&request), unsafe.Sizeof(request))
}

func createLink(request unsafe.Pointer, size uintptr) (int, error) {
	link, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_LINK_CREATE, uintptr(request), size)
	if errno != 0 {
		return 0, errno
	}
	return int(link), nil
}

func openUprobeEvent(path string, offset, semaphore uint64, atReturn bool, pid int) (int, error) {
	source, err := uprobeEventType()
	if err != nil {
		return 0, err
	}
	name, err := unix.BytePtrFromString(path)
	if err != nil {
		return 0, err
	}
	var pinner runtime.Pinner
	pinner.Pin(name)
	defer pinner.Unpin()

	const returnBit, semaphoreShift = 1, 32
	attr := unix.PerfEventAttr{
		Type:   uint32(source),
		Size:   unix.PERF_ATTR_SIZE_VER1,
		Config: semaphore << semaphoreShift,
		Ext1:   uint64(uintptr(unsafe.Pointer(name))),
		Ext2:   offset,
	}
	if atReturn {
		attr.Config |= returnBit
	}
	cpu := -1
	if pid == 0 {
		// The program runs on every CPU, whichever the event names.
		pid, cpu = -1, 0
	}
	return unix.PerfEventOpen(&attr, pid, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
}
