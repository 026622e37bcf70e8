package uprobe

import (
	"bytes"
	"fmt"
	"os"
	"time"
	"unsafe"

	"utrace/internal/backend"
	"utrace/internal/plan"
	"utrace/internal/result"
)

const (
	envelopeSize = int(unsafe.Sizeof(sampleEnvelope{}))
	// These are NO_SITE and FILTERED_OUT of bpf/work.h.
	noSite, filteredOut = 0xffffffff, 0xfffffffe
	// wakeDivisor sets how full the ring is when it wakes the reader: 1/8.
	wakeDivisor = 8
)

// stream decodes the hits, and the stacks, that the sampling program sends through the ring.
type stream struct {
	program *sampling
	records records
	// clockOffset turns the kernel's times into those of utrace.
	clockOffset uint64
	// mirrors is nil in a run without stacks.
	mirrors *mirrors
}

func (s *stream) open() error {
	maps := s.program.objects.Maps
	if s.mirrors != nil {
		s.mirrors.ends = maps[sampleMapStackEnds]
	}
	ring, err := openRing(maps[sampleMapRing], s.program.largestRecord())
	if err != nil {
		return err
	}
	s.records, s.clockOffset = ring, backend.ClockOffset()
	if options := s.program.options; options.Stream && !options.NoReadAhead {
		s.records = newSpool(ring)
	}
	return nil
}

func (s *stream) close() {
	if s.records != nil {
		s.records.close()
	}
}

func (s *stream) WaitForHits(timeout time.Duration) error { return s.records.wait(timeout) }

func (s *stream) ReadHits(each func(*result.Hit) bool) {
	var hit result.Hit
	s.records.read(func(record []byte) bool {
		s.decodeHit(record, &hit)
		return each(&hit)
	})
}

func envelopeOf(record []byte) *sampleEnvelope { return (*sampleEnvelope)(unsafe.Pointer(&record[0])) }

func (s *stream) decodeHit(record []byte, hit *result.Hit) {
	p, envelope, data := s.program, envelopeOf(record), record[envelopeSize+keySize:]
	entry := &p.sites[envelope.Site]
	e := p.events[entry.event]
	began, ended := envelope.Time+s.clockOffset, envelope.End+s.clockOffset
	comm, _, _ := bytes.Cut(envelope.Comm[:], []byte{0})
	*hit = result.Hit{
		Time: began, Event: e.Name, EventNumber: entry.event, Site: entry.Label,
		PID: envelope.Pid, TID: envelope.Tid, Comm: comm,
		Values: append(hit.Values[:0], entry.layout.decode(data, p.reasons)...),
		Strand: envelope.Strand, Goroutine: entry.Goroutine && e.Mode != plan.Hits,
	}
	if envelope.ExitSite == filteredOut {
		hit.Filtered, hit.End = true, ended
		return
	}
	if e.Mode == plan.Hits {
		return
	}
	hit.Depth, hit.Caller, hit.Span = envelope.Depth, envelope.Caller, e.Mode == plan.Spans
	// A kernel return probe puts its trampoline, which starts a page, in place of the return address.
	if hit.Caller%uint64(os.Getpagesize()) == 0 {
		hit.Caller = 0
	}
	if envelope.ExitSite == noSite {
		hit.Opening = true
		return
	}
	exit := &p.sites[envelope.ExitSite]
	hit.Values = append(hit.Values, exit.layout.decode(data, p.reasons)...)
	if e.Mode == plan.Returns {
		hit.Time, hit.Site = ended, exit.Label
		return
	}
	hit.Timed, hit.Duration, hit.Uncertainty, hit.End = true, envelope.Duration, envelope.Uncertainty, ended
}

func (s *stream) Streamed() (counts backend.StreamCounts) {
	p := s.program
	for number, e := range p.events[:p.planEvents] {
		tally := p.tallies.of(number)
		if e.Mode != plan.Hits || e.Condition != nil {
			// These count as unfinished or undecided.
			tally.Missed = 0
		}
		counts.Due += tally.Streamed + tally.Missed
		counts.Lost += tally.Lost + tally.Missed
		counts.Skipped += max(p.tallies.shards[number].Candidates, tally.Streamed) - tally.Streamed
	}
	return counts
}

func (s *stream) ReadStacks(each func(*backend.StackedHit) bool) (all bool) {
	var stacked backend.StackedHit
	var hit result.Hit
	return s.records.read(func(record []byte) bool {
		if s.mirrors.absorb(record) {
			return true
		}
		stacked = backend.StackedHit{}
		if s.program.options.Stream {
			s.decodeHit(record, &hit)
			stacked.Hit = &hit
			if hit.Opening || hit.Filtered {
				return each(&stacked)
			}
		}
		state := s.decodeStack(record, &stacked)
		more := each(&stacked)
		s.mirrors.tellEnd(state, stacked.Reach)
		return more
	})
}

func (s *stream) decodeStack(record []byte, hit *backend.StackedHit) *sampleStackState {
	p, envelope := s.program, envelopeOf(record)
	entry := &p.sites[envelope.Site]
	sample, state := s.mirrors.sampleOf(envelope)
	hit.Event, hit.Site, hit.Sample = entry.event, entry.Site, sample
	if envelope.ExitSite != noSite {
		hit.Exit = p.sites[envelope.ExitSite].Site
	}
	hit.Key, hit.Weight = record[envelopeSize:], int64(state.Weight)
	hit.Measured = p.tables.flags[entry.event]&sampleActionFlagACTION_MEASURE != 0
	hit.Bucket, hit.Unavailable = state.Bucket, state.Bucket == noBucket
	if p.events[entry.event].IsTimed() {
		hit.Timed, hit.Duration, hit.Self = true, envelope.Duration, state.SelfNs
		hit.Correction, hit.Uncertainty = envelope.End-envelope.Time-envelope.Duration, envelope.Uncertainty
	}
	return state
}

// ValuesOf takes a key as the kernel's table of groups has them, up to its last value.
func (s *stream) ValuesOf(key string) []result.Value {
	whole := make([]byte, keySize+s.program.tables.shownSize)
	copy(whole, key)
	_, values := s.program.decodeKey(whole)
	return values
}

func (s *stream) LostStacks(event int) uint64 { return s.program.tallies.of(event).Lost }

func (s *stream) RequestStacks(event int) error {
	if err := s.program.objects.Variables[sampleVarRequestedEvent].Set(uint32(event + 1)); err != nil {
		return fmt.Errorf("cannot switch stacks on or off: %w", err)
	}
	return nil
}
