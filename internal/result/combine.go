package result

import (
	"cmp"
	"slices"
	"strings"

	"utrace/internal/reason"
)

// MarkPartial adds a reason why the event's count is not whole.
func (e *Event) MarkPartial(why reason.Reason) {
	if e.Status != Skipped && !slices.Contains(e.Reasons, why) {
		e.Status, e.Reasons = Partial, append(e.Reasons, why)
	}
}

// ReasonText joins the texts of the event's reasons.
func (e *Event) ReasonText() string {
	var texts []string
	for _, why := range e.Reasons {
		texts = append(texts, why.Text)
	}
	return strings.Join(texts, "; ")
}

// AddOverflow counts hits that are in no group, and says why.
func (e *Event) AddOverflow(hits uint64, why string) {
	e.Overflow += hits
	if hits > 0 {
		e.Notes = append(e.Notes, why)
	}
}

// MergeGroups joins groups of equal values and stack, and sorts the most
// frequent first. It takes over its argument.
func MergeGroups(groups []Group) []Group {
	type keyed struct {
		key GroupKey
		*Group
	}
	var distinct []keyed
	places := map[GroupKey]int{}
	for i := range groups {
		g := &groups[i]
		key := g.Key()
		place, seen := places[key]
		if !seen {
			places[key] = len(distinct)
			distinct = append(distinct, keyed{key, g})
			continue
		}
		first := distinct[place]
		first.Count += g.Count
		first.Weight += g.Weight
		first.Latency, first.Histogram = first.Latency.plus(g.Latency), first.Histogram.plus(g.Histogram)
	}
	slices.SortFunc(distinct, func(a, b keyed) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.key, b.key))
	})
	var merged []Group
	for _, g := range distinct {
		merged = append(merged, *g.Group)
	}
	return merged
}

// plus adds other to l, and returns the sum. Either may be nil.
func (l *Latency) plus(other *Latency) *Latency {
	if l == nil || other == nil {
		return cmp.Or(l, other)
	}
	l.Merge(other)
	return l
}

// plus adds other to h, and returns the sum. Either may be nil.
func (h *ValueHistogram) plus(other *ValueHistogram) *ValueHistogram {
	if h == nil || other == nil {
		return cmp.Or(h, other)
	}
	h.Buckets = h.Buckets.plus(other.Buckets)
	h.Unavailable += other.Unavailable
	return h
}

// Add sums another run into s, and takes it over. Events that s lacks come last.
func (s *Snapshot) Add(run *Snapshot) {
	s.Elapsed += run.Elapsed
	s.Overhead += run.Overhead
	s.addNotes(run)
	known := s.ByKey()
	var added []Event
	for i, key := range run.Keys() {
		if e := known[key]; e != nil {
			e.add(&run.Events[i])
		} else {
			added = append(added, run.Events[i])
		}
	}
	s.Events = append(s.Events, added...)
}

// addNotes keeps a note on zeros only if every run has it.
func (s *Snapshot) addNotes(run *Snapshot) {
	isRefuted := func(note string) bool {
		return slices.Contains(s.IdleNotes, note) != slices.Contains(run.IdleNotes, note)
	}
	s.Notes = slices.DeleteFunc(appendNew(s.Notes, run.Notes), isRefuted)
	s.IdleNotes = slices.DeleteFunc(slices.Clone(s.IdleNotes), isRefuted)
}

func (e *Event) add(other *Event) {
	e.Count += other.Count
	e.Overhead += other.Overhead
	e.Undecided += other.Undecided
	e.Unreturned += other.Unreturned
	e.Overflow += other.Overflow
	e.Weight += other.Weight
	e.BucketsFull = e.BucketsFull || other.BucketsFull
	e.Notes = appendNew(e.Notes, other.Notes)
	if e.Status == Skipped && other.Status != Skipped {
		// There is a count now, which lacks the runs that skipped the event.
		e.Status, e.Sites = Partial, other.Sites
	}
	for _, why := range other.Reasons {
		e.MarkPartial(why)
	}
	e.Grouped = e.Grouped || other.Grouped
	e.Groups = MergeGroups(append(e.Groups, other.Groups...))
	e.Latency, e.Histogram = e.Latency.plus(other.Latency), e.Histogram.plus(other.Histogram)
}

// Counts holds the count of each event in one run.
type Counts map[EventKey]uint64

// Counts keeps what Add would lose of a run.
func (s *Snapshot) Counts() Counts {
	counts := make(Counts, len(s.Events))
	for i, key := range s.Keys() {
		counts[key] = s.Events[i].Count
	}
	return counts
}

func appendNew(notes, more []string) []string {
	for _, note := range more {
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}
