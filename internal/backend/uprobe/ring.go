package uprobe

import (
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
	epoll                       int
}

func openRing(buffer *ebpf.Map, largestRecord int) (_ *ring, err error) {
	page, size := os.Getpagesize(), int(buffer.MaxEntries())
	r := &ring{mask: uint64(size - 1), epoll: -1}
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
	wakeUps := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET}
	if err := unix.EpollCtl(r.epoll, unix.EPOLL_CTL_ADD, buffer.FD(), &wakeUps); err != nil {
		return nil, err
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

// backlog is the share of the ring that is unread.
func (r *ring) backlog() float64 {
	unread := r.producer().Load() - r.consumer().Load()
	return float64(unread) / float64(r.mask)
}

// wait returns when a producer asks for it, or after timeout.
func (r *ring) wait(timeout time.Duration) error {
	_, err := unix.EpollWait(r.epoll, make([]unix.EpollEvent, 1), int(timeout.Milliseconds()))
	if errors.Is(err, unix.EINTR) {
		return nil
	}
	return err
}

func (r *ring) close() {
	_ = unix.Munmap(r.consumerPage)
	_ = unix.Munmap(r.producerPages)
	_ = unix.Close(r.epoll)
}
