package addrspace

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"utrace/internal/binary/cursor"
	"utrace/internal/host/procfs"
)

const (
	// ringSize holds the mappings of about 300 short programs.
	ringSize = 256 << 10
	// smallestRing serves where the limit on locked memory allows no more.
	smallestRing = 16 << 10
	// largestRecord is a mapping with a path of full length.
	largestRecord = unix.PathMax + 128
	// maxEvents is where watching the whole machine gets cheaper than watching
	// each thread on each CPU.
	maxEvents = 2048
)

type changeKind uint8

const (
	mapped changeKind = iota
	executed
	forked // also a new thread, whose pid is its parent's
	exited
	lost
)

// change is one record of the side band.
type change struct {
	kind        changeKind
	time        uint64
	pid, parent uint32
	mapping     procfs.Mapping
	shared      bool
	// name is the program that was executed.
	name string
}

// sideBand is a set of perf events that count nothing, with one ring per CPU.
type sideBand struct {
	// withData adds the mappings that hold no code.
	withData    bool
	descriptors []int
	rings       [][]byte
}

// everyThread stands for the whole machine.
const everyThread = -1

// watch follows threads, and the threads and processes that they go on to start.
func (b *sideBand) watch(threads []int, cpus int) error {
	if len(threads)*cpus > maxEvents {
		threads = []int{everyThread}
	}
	for size := ringSize; ; size /= 2 {
		err := b.open(threads, cpus, size)
		if !errors.Is(err, errLockedMemory) || size <= max(smallestRing, os.Getpagesize()) {
			return err
		}
		b.close()
	}
}

// errLockedMemory is for a user without CAP_IPC_LOCK, whose perf rings share one allowance.
var errLockedMemory = errors.New("this user's limit on locked memory is used up; " +
	"raise 'ulimit -l' or kernel.perf_event_mlock_kb, or end other tracers")

func (b *sideBand) open(threads []int, cpus, size int) error {
	for cpu := range cpus {
		owner := -1
		for _, thread := range threads {
			descriptor, err := b.openEvent(thread, cpu)
			// The thread has ended, or the CPU is offline.
			if errors.Is(err, unix.ESRCH) || errors.Is(err, unix.ENODEV) {
				continue
			}
			if err == nil {
				b.descriptors = append(b.descriptors, descriptor)
				if owner >= 0 {
					err = unix.IoctlSetInt(descriptor, unix.PERF_EVENT_IOC_SET_OUTPUT, owner)
				} else {
					owner, err = descriptor, b.mapRing(descriptor, size)
				}
			}
			if err != nil {
				return fmt.Errorf("cannot follow memory mappings, which stacks need: perf event on CPU %d: %w", cpu,
					err)
			}
		}
	}
	return nil
}

func (b *sideBand) openEvent(thread, cpu int) (int, error) {
	attributes := unix.PerfEventAttr{
		Type:        unix.PERF_TYPE_SOFTWARE,
		Config:      unix.PERF_COUNT_SW_DUMMY,
		Size:        uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Sample_type: unix.PERF_SAMPLE_TIME,
		Clockid:     unix.CLOCK_MONOTONIC,
		Bits: unix.PerfBitInherit | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv | unix.PerfBitUseClockID |
			unix.PerfBitSampleIDAll | unix.PerfBitMmap | unix.PerfBitMmap2 |
			unix.PerfBitComm | unix.PerfBitCommExec |
			unix.PerfBitTask,
	}
	if b.withData {
		attributes.Bits |= unix.PerfBitMmapData
	}
	return unix.PerfEventOpen(&attributes, thread, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
}

func (b *sideBand) mapRing(descriptor, size int) error {
	ring, err := unix.Mmap(descriptor, 0, os.Getpagesize()+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if errors.Is(err, unix.EPERM) {
		return errLockedMemory
	}
	if err == nil {
		b.rings = append(b.rings, ring)
	}
	return err
}

func (b *sideBand) close() {
	for _, ring := range b.rings {
		_ = unix.Munmap(ring)
	}
	for _, descriptor := range b.descriptors {
		_ = unix.Close(descriptor)
	}
	b.descriptors, b.rings = nil, nil
}

// appendChanges empties the rings.
func (b *sideBand) appendChanges(changes []change) []change {
	for _, ring := range b.rings {
		control := (*unix.PerfEventMmapPage)(unsafe.Pointer(&ring[0]))
		head, tail := atomic.LoadUint64(&control.Data_head), control.Data_tail
		if head == tail {
			continue
		}
		data := ring[os.Getpagesize():]
		records := make([]byte, head-tail)
		wrapped := copy(records, data[tail%uint64(len(data)):])
		copy(records[wrapped:], data)
		atomic.StoreUint64(&control.Data_tail, head)
		changes = appendRecords(changes, records)
		// The kernel would own up to a loss only with this CPU's next record.
		if len(records) > len(data)-largestRecord && len(changes) > 0 {
			changes = append(changes, change{kind: lost, time: changes[len(changes)-1].time})
		}
	}
	return changes
}

func appendRecords(changes []change, records []byte) []change {
	const headerSize, timeSize = 8, 8
	for all := cursor.At(records, 0); all.More(); {
		kind, flags, size := all.U32(), all.U16(), uint64(all.U16())
		body := all.Take(size - headerSize - timeSize)
		c := change{time: all.U64(), pid: body.U32()}
		switch {
		case kind == unix.PERF_RECORD_MMAP2:
			c.kind = mapped
			c.mapping, c.shared = parseMapping(&body)
		case kind == unix.PERF_RECORD_COMM && flags&unix.PERF_RECORD_MISC_COMM_EXEC != 0:
			body.Skip(4) // The thread.
			c.kind, c.name = executed, body.CString()
		case kind == unix.PERF_RECORD_FORK:
			c.kind, c.parent = forked, body.U32()
		case kind == unix.PERF_RECORD_EXIT:
			c.kind = exited
		default:
			continue
		}
		// Processes outside our pid namespace all have pid 0.
		if c.pid != 0 && !body.Failed() && !all.Failed() {
			changes = append(changes, c)
		}
	}
	return changes
}

func parseMapping(c *cursor.Cursor) (m procfs.Mapping, shared bool) {
	c.Skip(4) // The thread.
	m.Start = c.U64()
	m.End, m.Offset = m.Start+c.U64(), c.U64()
	// On btrfs and overlayfs the device is not the one that stat gives.
	m.Device, m.Inode = unix.Mkdev(c.U32(), c.U32()), c.U64()
	c.Skip(8) // The inode's generation.
	protection, flags := c.U32(), c.U32()
	m.Writable, m.Executable = protection&unix.PROT_WRITE != 0, protection&unix.PROT_EXEC != 0
	m.Path = strings.TrimSuffix(c.CString(), procfs.DeletedSuffix)
	return m, flags&unix.MAP_SHARED != 0
}
