// Package result is what a run has found, as plain data, and the arithmetic on it.
package result

import (
	"time"

	"utrace/internal/reason"
)

// Status says whether an event's count is whole.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Partial Status = "partial" // the reasons say what is missing
	Skipped Status = "skipped" // there is no count
)

// Snapshot is the state of every event at one moment.
type Snapshot struct {
	Elapsed time.Duration
	Events  []Event
	// Overhead estimates the time that the probes added to the target.
	Overhead time.Duration
	// Notes concern the whole run.
	Notes []string
	// IdleNotes are those of Notes that explain zeros, which a later run may refute.
	IdleNotes []string
}

// Event is one row of a report.
type Event struct {
	Name   string
	Status Status
	// Reasons say why the status is not OK.
	Reasons []reason.Reason
	Notes   []string
	// Span marks an event that times from one point to another, and not calls.
	Span  bool
	Sites int
	Count uint64
	// Overhead is the event's share of the snapshot's.
	Overhead time.Duration
	// Undecided hits are not counted: their condition needed an unavailable value.
	Undecided uint64
	// Unreturned counts, for an event of returns, the calls that made none that was seen.
	Unreturned uint64
	// Grouped is set if hits are counted by their values. Groups come most
	// frequent first, and Overflow counts the hits that are in none.
	Grouped  bool
	Groups   []Group
	Overflow uint64
	// Weight sums the value that --weight names.
	Weight    int64
	Latency   *Latency
	Histogram *ValueHistogram
	// BucketsFull is set when histograms lack hits for want of room.
	BucketsFull bool
}

// Group is the hits of an event that share their values and stack.
type Group struct {
	Values    []Value
	Stack     *Stack
	Count     uint64
	Weight    int64
	Latency   *Latency
	Histogram *ValueHistogram
}

// Latency sums up timed calls, in nanoseconds.
type Latency struct {
	Calls, Unfinished uint64
	Min, Max          uint64
	Total, Self       uint64
	// Correction is the probes' own cost that was taken out, over all calls.
	Correction uint64
	// Uncertainty is how far that may be off, over all calls.
	Uncertainty uint64
	Durations   Histogram
	// Uncertainties sums the uncertainty of the calls in each bucket of Durations.
	Uncertainties Histogram
}

// ValueHistogram is the distribution of the value that --hist names.
type ValueHistogram struct {
	Name    string
	Buckets Histogram
	// Unavailable counts the hits at which the value could not be read.
	Unavailable uint64
}

// Hit is one line of a trace: a pass over a site, or a finished call. It and
// its values are reused, so whoever keeps them must copy them.
type Hit struct {
	// Time is CLOCK_MONOTONIC in nanoseconds; for a call, that of its entry.
	Time  uint64
	Event string
	// EventNumber is the event's place in the plan, and tells events of one name apart.
	EventNumber int
	Site        string
	PID, TID    uint32
	Comm        []byte
	Values      []Value
	Stack       *Stack

	// Timed marks a finished call or span. Duration has the probes' own cost
	// taken out, which leaves it off by up to Uncertainty. End is the uncorrected
	// time of its exit.
	Timed                      bool
	Duration, Uncertainty, End uint64
	// Opening marks the entry of a call, which only trees ask for.
	Opening bool
	// Filtered marks the end of such a call, if it is not to be shown.
	Filtered bool
	// Strand identifies the thread of a call, or its goroutine if Goroutine is set.
	// Depth grows with the stack.
	Strand    uint64
	Goroutine bool
	Depth     int64
	// Caller is an entry's return address, which a tail call keeps. It is 0 if
	// a kernel return probe has replaced it.
	Caller uint64
	// Span marks the start or end of a span.
	Span bool
}

// Summary accounts for every hit of a trace.
type Summary struct {
	// Events were written and Lost were not; --sample left out the Skipped.
	Events, Lost, Skipped uint64
	// Unfinished calls and Undecided hits have no line.
	Unfinished, Undecided uint64
	Overhead              time.Duration
}

// Complete adds the figures that only the run's last snapshot has.
func (s *Summary) Complete(snapshot *Snapshot) {
	s.Overhead = snapshot.Overhead
	for _, e := range snapshot.Events {
		s.Undecided += e.Undecided
		if e.Latency != nil {
			s.Unfinished += e.Latency.Unfinished
		}
	}
}
