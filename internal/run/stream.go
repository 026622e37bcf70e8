package run

import (
	"errors"
	"io"
	"sort"
	"time"

	"utrace/internal/backend"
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
	p := &pump{hits: s.tracer, out: out, format: format, limit: limit, interrupted: s.interrupted}
	err := p.run(s.ended)
	s.End()

	summary := result.Summary{Events: p.written}
	counts := s.tracer.Streamed()
	summary.Skipped = counts.Skipped
	summary.Lost = counts.Due - summary.Events
	if limit > 0 && summary.Events == limit {
		// What came after the last line is past the end of the run.
		summary.Lost = p.lostBeforeLimit
	}
	return summary, err
}

// pump moves hits from the back end to the output, and counts those that got there whole.
type pump struct {
	hits        backend.Streamer
	interrupted <-chan struct{}
	out         io.Writer
	format      render.HitFormat
	limit       uint64

	buffer []byte
	// ends holds the offset in buffer after each hit.
	ends            []int
	taken           uint64
	lostBeforeLimit uint64
	written         uint64
}

func (p *pump) run(ended <-chan struct{}) (err error) {
	p.buffer = p.format.AppendStart(nil)
	for {
		last := isClosed(ended)
		if p.limit > 0 {
			p.lostBeforeLimit = p.hits.Streamed().Lost
		}
		p.hits.ReadHits(func(hit *result.Hit) bool {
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
		if err := p.hits.WaitForHits(pollPeriod); err != nil {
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

// flush gives up on a reader that takes nothing after an interruption. The write
// may still end later, so it has a goroutine that touches nothing but its buffer.
func (p *pump) flush() error {
	if len(p.buffer) == 0 {
		return nil
	}
	type outcome struct {
		bytes int
		err   error
	}
	done := make(chan outcome, 1)
	go func(out io.Writer, text []byte) {
		n, err := out.Write(text)
		done <- outcome{n, err}
	}(p.out, p.buffer)

	var stalled <-chan time.Time
	for interrupted := p.interrupted; ; {
		select {
		case wrote := <-done:
			p.written += uint64(sort.SearchInts(p.ends, wrote.bytes+1))
			p.buffer, p.ends = p.buffer[:0], p.ends[:0]
			return wrote.err
		case <-interrupted:
			interrupted, stalled = nil, time.After(stallPatience)
		case <-stalled:
			return ErrStalled
		}
	}
}
