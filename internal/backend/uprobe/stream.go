package uprobe

import (
	"bytes"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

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

func (t *Tracer) largestRecord() int {
	return unix.BPF_RINGBUF_HDR_SZ + max(envelopeSize+keySize+t.tables.shownSize, bit[int](t.stacks != nil)*largestStackRecord)
}

// WaitForHits returns when the ring is filling up, or after timeout.
func (t *Tracer) WaitForHits(timeout time.Duration) error {
	// A ring that is past its mark already would wake nobody.
	if t.ring.backlog() >= 0.5/wakeDivisor {
		return nil
	}
	return t.ring.wait(timeout)
}

// ReadHits passes on the hits that are in the ring, while each returns true.
func (t *Tracer) ReadHits(each func(*result.Hit) bool) {
	var hit result.Hit
	t.readRing(func(record []byte) bool {
		t.decodeHit(record, &hit)
		return each(&hit)
	})
}

func (t *Tracer) decodeHit(record []byte, hit *result.Hit) {
	envelope := (*sampleEnvelope)(unsafe.Pointer(&record[0]))
	data := record[envelopeSize+keySize:]
	s := &t.sites[envelope.Site]
	e := t.events[s.event]
	comm, _, _ := bytes.Cut(envelope.Comm[:], []byte{0})
	*hit = result.Hit{
		Time: envelope.Time, Event: e.Name, Site: s.Label, PID: envelope.Pid, TID: envelope.Tid, Comm: comm,
		Values: append(hit.Values[:0], s.layout.decode(data, t.reasons)...),
	}
	hit.Strand, hit.Goroutine = envelope.Strand, s.Goroutine && e.Mode != plan.Hits
	if hit.Filtered = envelope.ExitSite == filteredOut; hit.Filtered {
		hit.End = envelope.End
		return
	}
	if t.stacks != nil && (e.Mode == plan.Hits || envelope.ExitSite != noSite) {
		hit.Stack = t.streamedStack(envelope)
	}
	if e.Mode == plan.Hits {
		return
	}
	hit.Depth, hit.Caller = envelope.Depth, envelope.Caller
	if envelope.ExitSite == noSite {
		hit.Opening = true
		return
	}
	exit := &t.sites[envelope.ExitSite]
	hit.Values = append(hit.Values, exit.layout.decode(data, t.reasons)...)
	if e.Mode == plan.Returns {
		hit.Time, hit.Site = envelope.End, exit.Label
		return
	}
	hit.Timed, hit.Duration, hit.End = true, envelope.Duration, envelope.End
}

// Streamed is exact after Stop.
func (t *Tracer) Streamed() (counts backend.StreamCounts) {
	for number, e := range t.events[:t.planEvents] {
		tally := t.tallyOf(number)
		if e.Mode != plan.Hits || e.Condition != nil {
			// These count as unfinished or undecided.
			tally.Missed = 0
		}
		counts.Due += tally.Streamed + tally.Missed
		counts.Lost += tally.Lost + tally.Missed
		counts.Skipped += max(t.tallies[number].Candidates, tally.Streamed) - tally.Streamed
	}
	return counts
}
