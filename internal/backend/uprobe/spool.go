package uprobe

import (
	"encoding/binary"
	"sync"
	"time"

	"utrace/internal/backend"
)

const (
	// A spool holds so many times its ring, but no more than maxSpool bytes.
	spoolFactor = 8
	maxSpool    = 128 << 20
	maxChunk    = 256 << 10
)

// records is where the stream takes its records from: the ring, or a spool.
type records interface {
	// read passes on the records that are there now, while each returns true, and
	// reports whether that was all of them.
	read(each func(record []byte) bool) bool
	// wait returns when many are there, or after timeout.
	wait(timeout time.Duration) error
	close()
}

// spool empties a ring into ordinary memory, on a thread of its own. Copying a
// record is far quicker than formatting it, so a burst that would overrun the
// ring waits here. Unlike the ring, a spool takes memory only while it is used.
type spool struct {
	ring      *ring
	chunkSize int
	// filled wakes the reader, and emptied the thread that waits for room.
	filled, emptied chan struct{}
	closing, done   chan struct{}

	// mutex guards the reading of the ring, and the fields below.
	mutex  sync.Mutex
	chunks []*chunk
	room   int
	spare  *chunk

	// current is the reader's own.
	current *chunk
}

// chunk is a run of records, each after a word with its size.
type chunk struct {
	data []byte
	// next is the offset of the first that is unread.
	next int
	// end is the ring's position after the last.
	end uint64
}

func newSpool(r *ring) *spool {
	s := &spool{
		ring: r, chunkSize: min(r.size(), maxChunk),
		filled: make(chan struct{}, 1), emptied: make(chan struct{}, 1),
		closing: make(chan struct{}), done: make(chan struct{}),
	}
	s.room = min(spoolFactor*r.size(), maxSpool) / s.chunkSize
	go s.run()
	return s
}

func (s *spool) run() {
	defer close(s.done)
	backend.OutrunTarget()
	// Producers wake the ring's reader only now and then, and may race to.
	const patience = 20 * time.Millisecond
	for s.ring.wait(patience) == nil {
		select {
		case <-s.closing:
			return
		default:
		}
		for s.spoolChunk() {
			notify(s.filled)
		}
		notify(s.filled)
		if s.isFull() {
			select {
			case <-s.emptied:
			case <-s.closing:
			}
		}
	}
}

func notify(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

func (s *spool) isFull() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.chunks) >= s.room
}

// spoolChunk reports whether it filled a chunk, so that more records may be waiting.
func (s *spool) spoolChunk() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.chunks) >= s.room || s.ring.unread() == 0 {
		return false
	}
	// Going on with the last chunk keeps a trickle of records from using up the room.
	if len(s.chunks) == 0 || len(s.chunks[len(s.chunks)-1].data) >= s.chunkSize {
		s.chunks = append(s.chunks, s.emptyChunk())
	}
	last := s.chunks[len(s.chunks)-1]
	s.fill(last)
	return len(last.data) >= s.chunkSize
}

func (s *spool) emptyChunk() *chunk {
	c := s.spare
	if c == nil {
		return &chunk{data: make([]byte, 0, s.chunkSize+s.ring.largestRecord)}
	}
	s.spare, c.data, c.next = nil, c.data[:0], 0
	return c
}

func (s *spool) fill(c *chunk) {
	s.ring.read(func(record []byte) bool {
		c.data = append(binary.NativeEndian.AppendUint64(c.data, uint64(len(record))), record...)
		c.data = c.data[:roundUp(len(c.data), wordSize)]
		return len(c.data) < s.chunkSize
	})
	c.end = s.ring.consumer().Load()
}

// advance gives the reader the oldest records that it has not seen, if there are any.
func (s *spool) advance() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.spare = s.current
	if len(s.chunks) == 0 {
		s.current = s.emptyChunk()
		s.fill(s.current)
		return
	}
	s.current, s.chunks[0], s.chunks = s.chunks[0], nil, s.chunks[1:]
	notify(s.emptied)
}

func (s *spool) read(each func(record []byte) bool) bool {
	end := s.ring.producer().Load()
	for {
		for c := s.current; c != nil && c.next < len(c.data); {
			size := int(binary.NativeEndian.Uint64(c.data[c.next:]))
			record := c.data[c.next+wordSize:][:size]
			c.next += wordSize + roundUp(size, wordSize)
			if !each(record) {
				return false
			}
		}
		var reached uint64
		if s.current != nil {
			reached = s.current.end
		}
		if reached >= end {
			return true
		}
		s.advance()
		// A record that is still being written holds up those after it.
		if s.current.end == reached && s.ring.consumer().Load() == reached {
			return false
		}
	}
}

func (s *spool) wait(timeout time.Duration) error {
	select {
	case <-s.filled:
	case <-time.After(timeout):
	}
	return nil
}

func (s *spool) close() {
	close(s.closing)
	s.ring.wake()
	<-s.done
	s.ring.close()
}
