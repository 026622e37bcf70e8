package uprobe

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// ring reads a BPF ring buffer in place. Package ringbuf copies each record,
// spins on one that is not committed, and maps the whole buffer twice.
type ring struct {
	consumerPage, producerPages []byte
	data                        []byte
	mask                        uint64
	largestRecord               int
	// epoll watches the ring, and an eventfd that ends a wait early.
	epoll, eventfd int
}

func openRing(buffer *ebpf.Map, largestRecord int) (_ *ring, err error) {
	page, size := os.Getpagesize(), int(buffer.MaxEntries())
	r := &ring{mask: uint64(size - 1), largestRecord: largestRecord, epoll: -1, eventfd: -1}
	defer func() {
		if err != nil {
			r.close()
			err = fmt.Errorf("cannot open the ring buffer: %w", err)
		}
	}()
	r.consumerPage, err = unix.Mmap(buffer.FD(), 0, page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	// The kernel repeats the data after its end, so that no record wraps.
	repeated := min(roundUp(largestRecord, page), size)
	r.producerPages, err = unix.Mmap(buffer.FD(), int64(page), page+size+repeated, unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	r.data = r.producerPages[page:]
	if r.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, err
	}
	if r.eventfd, err = unix.Eventfd(0, unix.EFD_CLOEXEC); err != nil {
		return nil, err
	}
	wakeUps := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET}
	for _, source := range []int{buffer.FD(), r.eventfd} {
		if err := unix.EpollCtl(r.epoll, unix.EPOLL_CTL_ADD, source, &wakeUps); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *ring) consumer() *atomic.Uint64 { return (*atomic.Uint64)(unsafe.Pointer(&r.consumerPage[0])) }
func (r *ring) producer() *atomic.Uint64 {
	return (*atomic.Uint64)(unsafe.Pointer(&r.producerPages[0]))
}

// read passes on the records that are there now, while each returns true, and
// reports whether that was all of them.
func (r *ring) read(each func(record []byte) bool) bool {
	consumer, end := r.consumer(), r.producer().Load()
	position := consumer.Load()
	// Each store takes a cache line from the producers, so few are made.
	stride := min(r.mask/16, 32<<10)
	for announced, more := position, true; more && position < end; {
		record := r.data[position&r.mask:]
		header := (*atomic.Uint32)(unsafe.Pointer(&record[0])).Load()
		if header&unix.BPF_RINGBUF_BUSY_BIT != 0 {
			break
		}
		size := int(header &^ unix.BPF_RINGBUF_DISCARD_BIT)
		if header&unix.BPF_RINGBUF_DISCARD_BIT == 0 {
			more = each(record[unix.BPF_RINGBUF_HDR_SZ:][:size])
		}
		position += uint64(roundUp(unix.BPF_RINGBUF_HDR_SZ+size, wordSize))
		if position-announced > stride {
			consumer.Store(position)
			announced = position
		}
	}
	consumer.Store(position)
	return position == end
}

func (r *ring) size() int { return int(r.mask + 1) }

// unread is in bytes.
func (r *ring) unread() int {
	consumed := r.consumer().Load()
	return int(r.producer().Load() - consumed)
}

// wait returns when a producer asks for it, or after timeout.
func (r *ring) wait(timeout time.Duration) error {
	// A ring that is past its mark already would wake nobody.
	if r.unread() >= r.size()/wakeDivisor/2 {
		return nil
	}
	_, err := unix.EpollWait(r.epoll, make([]unix.EpollEvent, 1), int(timeout.Milliseconds()))
	if errors.Is(err, unix.EINTR) {
		return nil
	}
	return err
}

// wake ends a wait.
func (r *ring) wake() { _, _ = unix.Write(r.eventfd, binary.NativeEndian.AppendUint64(nil, 1)) }

func (r *ring) close() {
	_ = unix.Munmap(r.consumerPage)
	_ = unix.Munmap(r.producerPages)
	_ = unix.Close(r.epoll)
	_ = unix.Close(r.eventfd)
}
