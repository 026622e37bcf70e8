package resolve

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"utrace/internal/resolve/place"
	"utrace/internal/spec"
)

// draft is an event whose spots are known, but not yet its sites.
type draft struct {
	name, kind string
	probe      *spec.Probe
	// ends are those of a span.
	spots, ends []spot
	notes       []string
	// seen is made when a second match joins the first.
	seen map[location]bool
}

type location struct {
	binary  *binary
	address uint64
}

// draftList keeps drafts in the order of their first mention.
type draftList struct {
	all    []*draft
	byName map[string][]*draft
	// spots is their sum over all drafts.
	spots int
}

// draft resolves a probe in each file of its target. A file without the point
// is an error only if no other has it.
func (b *builder) draft(probe *spec.Probe, drafts *draftList) error {
	binaries, err := b.open(probe)
	if err != nil {
		return err
	}
	var missing error
	found := false
	for _, bin := range binaries {
		err := bin.draft(probe, drafts)
		if err != nil && !errors.Is(err, ErrNoMatch) {
			return err
		}
		found, missing = found || err == nil, cmp.Or(missing, err)
	}
	if !found {
		return missing
	}
	return nil
}

func (b *binary) draft(probe *spec.Probe, drafts *draftList) error {
	if namesVariables(probe) {
		_ = b.prepareVariables(probe.Point) // a failure shows when a value is compiled
	}
	matches, err := b.resolve(probe.Point)
	if err != nil {
		return err
	}
	if probe.End == nil {
		for _, m := range matches {
			d := drafts.find(b.eventName(probe, m.point), probe)
			drafts.spots -= len(d.spots)
			d.add(m)
			// Placing the probes is the slow part, and only adds sites.
			if drafts.spots += len(d.spots); drafts.spots > MaxSites {
				return errTooManySites
			}
		}
		return nil
	}
	ends, err := b.resolve(*probe.End)
	if err != nil {
		return err
	}
	name := cmp.Or(probe.Name, b.eventName(probe, probe.Point)+probe.End.AsEnd())
	d := drafts.find(name, probe)
	for _, m := range matches {
		d.add(m)
	}
	var end draft
	for _, m := range ends {
		end.add(m)
	}
	d.ends, d.notes = append(d.ends, end.spots...), appendNew(d.notes, end.notes...)
	return nil
}

func (b *binary) eventName(probe *spec.Probe, point spec.Point) string {
	switch {
	case probe.Name != "":
		return probe.Name
	case probe.Target != "":
		return probe.Group + spec.QuoteTarget(probe.Target) + ":" + point.String()
	case probe.Group != "":
		return probe.Group + point.String()[len("%"):]
	}
	return spec.QuoteTarget(b.file.Path) + ":" + point.String()
}

// find returns the draft of that name which asks what probe asks, new if need be.
func (l *draftList) find(name string, probe *spec.Probe) *draft {
	for _, d := range l.byName[name] {
		if d.probe == probe || asksTheSame(d.probe, probe) {
			return d
		}
	}
	if l.byName == nil {
		l.byName = map[string][]*draft{}
	}
	d := &draft{name: name, probe: probe}
	l.all, l.byName[name] = append(l.all, d), append(l.byName[name], d)
	return d
}

// fence keeps each probe on its own side of the other points.
func (l *draftList) fence() {
	for _, d := range l.all {
		for _, spots := range [...][]spot{d.spots, d.ends} {
			for _, at := range spots {
				if at.kind != place.Entry {
					at.binary.code.Fence(at.address)
				}
			}
		}
	}
}

func asksTheSame(a, b *spec.Probe) bool {
	return a.End == nil && b.End == nil && a.Point.Return == b.Point.Return &&
		slices.EqualFunc(a.Values, b.Values, func(x, y spec.Value) bool { return reflect.DeepEqual(x, y) }) &&
		reflect.DeepEqual(a.Condition, b.Condition)
}

// add takes the spots of m at which the draft has none yet.
func (d *draft) add(m match) {
	d.notes = appendNew(d.notes, m.notes...)
	if d.kind == "" {
		d.kind, d.spots = m.kind, m.spots
		return
	}
	if d.seen == nil {
		d.seen = map[location]bool{}
		d.remember(d.spots)
	}
	for _, at := range m.spots {
		if !d.seen[location{at.binary, at.address}] {
			d.spots = append(d.spots, at)
		}
	}
	d.remember(m.spots)
}

func (d *draft) remember(spots []spot) {
	for _, at := range spots {
		d.seen[location{at.binary, at.address}] = true
	}
}
