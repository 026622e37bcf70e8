package result

import (
	"cmp"
	"encoding/binary"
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
	if e.Overflow += hits; hits > 0 {
		e.Notes = append(e.Notes, why)
	}
}

// key is equal for groups of equal values and stack.
func (g *Group) key() string {
	key := appendKey(nil, g.Values)
	if g.Stack != nil {
		key = binary.BigEndian.AppendUint64(key, g.Stack.digest())
	}
	return string(key)
}

// MergeGroups joins groups of equal values and stack, and sorts the most
// frequent first. It takes over its argument.
func MergeGroups(groups []Group) []Group {
	type keyed struct {
		key string
		*Group
	}
	var distinct []keyed
	places := map[string]int{}
	for i := range groups {
		g := &groups[i]
		key := g.key()
		place, seen := places[key]
		if !seen {
			places[key] = len(distinct)
			distinct = append(distinct, keyed{key, g})
			continue
		}
		first := distinct[place]
		first.Count += g.Count
		first.Weight += g.Weight
		mergeMeasures(first.Latency, g.Latency, first.Histogram, g.Histogram)
	}
	slices.SortFunc(distinct, func(a, b keyed) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.key, b.key)) })
	var merged []Group
	for _, g := range distinct {
		merged = append(merged, *g.Group)
	}
	return merged
}

func mergeMeasures(latency, otherLatency *Latency, values, otherValues *ValueHistogram) {
	if latency != nil && otherLatency != nil {
		latency.Merge(otherLatency)
	}
	if values != nil && otherValues != nil {
		values.Buckets = values.Buckets.plus(otherValues.Buckets)
		values.Unavailable += otherValues.Unavailable
	}
}

// Add sums another run of the same plan into s, and takes it over.
func (s *Snapshot) Add(run *Snapshot) {
	s.Elapsed += run.Elapsed
	s.Overhead += run.Overhead
	s.Notes = appendNew(s.Notes, run.Notes)
	for i := range s.Events {
		e, other := &s.Events[i], &run.Events[i]
		e.Count += other.Count
		e.Overhead += other.Overhead
		e.Undecided += other.Undecided
		e.Unreturned += other.Unreturned
		e.Overflow += other.Overflow
		e.Weight += other.Weight
		e.BucketsFull = e.BucketsFull || other.BucketsFull
		e.Notes = appendNew(e.Notes, other.Notes)
		for _, why := range other.Reasons {
			e.MarkPartial(why)
		}
		e.Groups = MergeGroups(append(e.Groups, other.Groups...))
		mergeMeasures(e.Latency, other.Latency, e.Histogram, other.Histogram)
	}
}

func appendNew(notes, more []string) []string {
	for _, note := range more {
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

// Since returns what happened after an earlier snapshot, which may be nil.
// Unfinished stays the number of calls that are open or abandoned by now.
func (s *Snapshot) Since(earlier *Snapshot) *Snapshot {
	if earlier == nil {
		return s
	}
	recent := &Snapshot{Elapsed: s.Elapsed - earlier.Elapsed, Overhead: s.Overhead - earlier.Overhead, Notes: s.Notes}
	for i, e := range s.Events {
		old := &earlier.Events[i]
		e.Count = minus(e.Count, old.Count)
		e.Overhead -= old.Overhead
		e.Undecided -= old.Undecided
		e.Overflow = minus(e.Overflow, old.Overflow)
		e.Weight -= old.Weight
		e.Latency = e.Latency.since(old.Latency)
		e.Histogram = e.Histogram.since(old.Histogram)
		e.Groups = groupsSince(e.Groups, old.Groups)
		recent.Events = append(recent.Events, e)
	}
	return recent
}

// minus serves counts that a live run can revise downwards.
func minus(now, before uint64) uint64 { return now - min(now, before) }

func groupsSince(groups, earlier []Group) (recent []Group) {
	byKey := map[string]*Group{}
	for i := range earlier {
		byKey[earlier[i].key()] = &earlier[i]
	}
	for _, g := range groups {
		if old := byKey[g.key()]; old != nil {
			g.Count -= old.Count
			g.Weight -= old.Weight
			g.Latency = g.Latency.since(old.Latency)
			g.Histogram = g.Histogram.since(old.Histogram)
		}
		if g.Count > 0 || g.Latency != nil && g.Latency.Calls > 0 {
			recent = append(recent, g)
		}
	}
	return MergeGroups(recent)
}

func (l *Latency) since(old *Latency) *Latency {
	if l == nil || old == nil {
		return l
	}
	recent := &Latency{
		Calls: l.Calls - old.Calls, Unfinished: l.Unfinished,
		Total: l.Total - old.Total, Self: l.Self - old.Self, Correction: l.Correction - old.Correction,
		Durations: l.Durations.since(old.Durations),
	}
	if recent.Calls > 0 {
		recent.Min, recent.Max = l.Min, l.Max
		recent.ConfineExtremes()
	}
	return recent
}

func (h *ValueHistogram) since(old *ValueHistogram) *ValueHistogram {
	if h == nil || old == nil {
		return h
	}
	return &ValueHistogram{Name: h.Name, Buckets: h.Buckets.since(old.Buckets), Unavailable: h.Unavailable - old.Unavailable}
}

func (h Histogram) since(old Histogram) Histogram {
	recent := Histogram{}
	for bucket, n := range h {
		if n > old[bucket] {
			recent[bucket] = n - old[bucket]
		}
	}
	return recent
}
