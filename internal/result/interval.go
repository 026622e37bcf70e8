package result

import "cmp"

// Since returns what happened after an earlier snapshot, which may be nil.
// Unfinished stays the number of calls that are open or abandoned by now.
func (s *Snapshot) Since(earlier *Snapshot) *Snapshot {
	if earlier == nil {
		return s
	}
	recent := &Snapshot{Elapsed: s.Elapsed - earlier.Elapsed, Overhead: s.Overhead - earlier.Overhead, Notes: s.Notes}
	before := earlier.ByKey()
	for i, key := range s.Keys() {
		e, old := s.Events[i], cmp.Or(before[key], &Event{})
		e.Count = minus(e.Count, old.Count)
		e.Overhead -= old.Overhead
		e.Undecided -= old.Undecided
		e.Unreturned = minus(e.Unreturned, old.Unreturned)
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
	byKey := map[GroupKey]*Group{}
	for i := range earlier {
		byKey[earlier[i].Key()] = &earlier[i]
	}
	for _, g := range groups {
		if old := byKey[g.Key()]; old != nil {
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
		Uncertainty: l.Uncertainty - old.Uncertainty,
		Durations:   l.Durations.since(old.Durations), Uncertainties: l.Uncertainties.since(old.Uncertainties),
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
	return &ValueHistogram{
		Name: h.Name, Buckets: h.Buckets.since(old.Buckets), Unavailable: h.Unavailable - old.Unavailable,
	}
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
