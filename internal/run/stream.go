package run

import (
	"errors"
	"io"
	"sort"
	"sync/atomic"
	"time"

	"utrace/internal/render"
	"utrace/internal/result"
)

const (
	pollPeriod = 20 * time.Millisecond
	flushSize  = 64 << 10
	// stallPatience is how long an interrupted run waits for a reader to read on.
	stallPatience = 2 * time.Second
)

// ErrStalled is Stream's error when it gave up on its reader after an interruption.
var ErrStalled = errors.New("the output is not being read")

// Stream writes hits until the run ends, or until limit, if not 0, are written.
// The summary is valid with any error, and is not written.
func (s *Session) Stream(out io.Writer, format render.HitFormat, limit uint64) (result.Summary, error) {
	p := &pump{out: out, format: format, limit: limit}
	done := make(chan error, 1)
	go func() { done <- p.run(s) }()

	var err error
	select {
	case err = <-done:
	case <-s.interrupted:
		err = p.awaitProgress(done)
	}
	s.End()

	summary := result.Summary{Events: p.written.Load()}
	counts := s.tracer.Streamed()
	summary.Skipped = counts.Skipped
	summary.Lost = counts.Due - summary.Events
	if limit > 0 && summary.Events == limit {
		// What came after the last line is past the end of the run.
		summary.Lost = p.lostBeforeLimit
	}
	return summary, err
}

// pump moves hits from the ring to the output, and counts those that got there whole.
type pump struct {
	out    io.Writer
	format render.HitFormat
	limit  uint64

	buffer []byte
	// ends holds the offset in buffer after each hit.
	ends            []int
	taken           uint64
	lostBeforeLimit uint64
	written         atomic.Uint64
}

func (p *pump) run(s *Session) (err error) {
	p.buffer = p.format.AppendStart(nil)
	for {
		last := isClosed(s.ended)
		if p.limit > 0 {
			p.lostBeforeLimit = s.tracer.Streamed().Lost
		}
		s.tracer.ReadHits(func(hit *result.Hit) bool {
			p.add(hit)
			if len(p.buffer) >= flushSize {
				err = p.flush()
			}
			return err == nil && !p.isFull()
		})
		if err == nil {
			err = p.flush()
		}
		if err != nil || last || p.isFull() {
			return err
		}
		if err := s.tracer.WaitForHits(pollPeriod); err != nil {
			return err
		}
	}
}

func (p *pump) isFull() bool { return p.limit > 0 && p.taken == p.limit }

func (p *pump) add(hit *result.Hit) {
	p.buffer = p.format.AppendHit(p.buffer, hit)
	if !hit.Opening && !hit.Filtered {
		p.ends = append(p.ends, len(p.buffer))
		p.taken++
	}
}

func (p *pump) flush() error {
	if len(p.buffer) == 0 {
		return nil
	}
	n, err := p.out.Write(p.buffer)
	p.written.Add(uint64(sort.SearchInts(p.ends, n+1)))
	p.buffer, p.ends = p.buffer[:0], p.ends[:0]
	return err
}

func (p *pump) awaitProgress(done <-chan error) error {
	for {
		before := p.written.Load()
		select {
		case err := <-done:
			return err
		case <-time.After(stallPatience):
			if p.written.Load() == before {
				return ErrStalled
			}
		}
	}
}
