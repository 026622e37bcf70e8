package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"

	"utrace/internal/resolve/place"
	"utrace/internal/resolve/values"
	"utrace/internal/spec"
)

// pendingEvent is an event whose locations are known, but not yet its sites.
type pendingEvent struct {
	name, kind string
	probe      *spec.Probe
	// ends are those of a span.
	locations, ends []location
	notes           []string
	// seen is made when a second match joins the first.
	seen map[instruction]bool
}

// pendingEvents keeps events in the order of their first mention.
type pendingEvents struct {
	all    []*pendingEvent
	byName map[string][]*pendingEvent
	// locations counts those of all the events.
	locations int
}

// add resolves a probe in each file of its target. A file without the point
// is an error only if no other has it.
func (l *pendingEvents) add(probe *spec.Probe, files *fileSet) error {
	resolvers, err := files.open(probe)
	if err != nil {
		return err
	}
	var missing error
	found := false
	for _, resolver := range resolvers {
		err := l.addInFile(probe, resolver)
		if err != nil && !errors.Is(err, ErrNoMatch) && !probe.TargetGlob.IsGlob() {
			return err
		}
		found, missing = found || err == nil, cmp.Or(missing, err)
	}
	if !found && probe.TargetGlob.IsGlob() && len(resolvers) > 1 {
		return fmt.Errorf("none of the %d files that match %s has %s: %w",
			len(resolvers), probe.Target, probe.Point, missing)
	}
	if !found {
		return missing
	}
	return nil
}

func (l *pendingEvents) addInFile(probe *spec.Probe, resolver *pointResolver) error {
	if values.NamesVariables(probe) {
		_ = resolver.values.PrepareVariables(probe.Point) // a failure shows when a value is compiled
	}
	matches, err := resolver.resolve(probe.Point)
	if err != nil {
		return err
	}
	if probe.End == nil {
		if matches, err = withErrors(probe, matches); err != nil {
			return err
		}
		for _, m := range matches {
			if resolver.excludes(probe, m.point) {
				continue
			}
			event := l.find(resolver.nameOf(probe, m.point), probe)
			l.locations -= len(event.locations)
			event.add(m)
			l.locations += len(event.locations)
			// Placing the probes is the slow part, and only adds sites.
			if l.locations > MaxSites {
				return errTooManySites
			}
		}
		return nil
	}
	ends, err := resolver.resolve(*probe.End)
	if err != nil {
		return err
	}
	name := cmp.Or(probe.Name, resolver.nameOf(probe, probe.Point)+probe.End.AsEnd())
	if resolver.excludes(probe, probe.Point, name) {
		return nil
	}
	event := l.find(name, probe)
	for _, m := range matches {
		event.add(m)
	}
	var end pendingEvent
	for _, m := range ends {
		end.add(m)
	}
	event.ends, event.notes = append(event.ends, end.locations...), appendNew(event.notes, end.notes...)
	return nil
}

// withErrors leaves out the functions that have no $error, if the probe uses that.
func withErrors(probe *spec.Probe, matches []match) ([]match, error) {
	if !probe.Has(func(value spec.Value) bool { return value.Root == spec.Error }) {
		return matches, nil
	}
	var why error
	matches = slices.DeleteFunc(matches, func(m match) bool {
		return !slices.ContainsFunc(m.locations, func(at location) bool {
			lacking := values.LacksError(at.forValues())
			why = cmp.Or(why, lacking)
			return lacking == nil
		})
	})
	if len(matches) == 0 {
		return nil, fmt.Errorf("%s: %w with a $error: %w", probe.Point, ErrNoMatch, why)
	}
	return matches, nil
}

// nameOf names an event. Where the probe does not say which file it is in, the name does.
func (t *target) nameOf(probe *spec.Probe, point spec.Point) string {
	if probe.InProgram() || probe.TargetGlob.IsGlob() {
		probe = &spec.Probe{Name: probe.Name, Target: filepath.Base(t.file.Path)}
	}
	return t.eventName(probe, point)
}

// excludes reports whether Options.Exclude drops what a probe has matched, by the
// name of its event or by its own, each with or without the target.
func (t *target) excludes(probe *spec.Probe, point spec.Point, names ...string) bool {
	if len(t.options.Exclude) == 0 {
		return false
	}
	unnamed := *probe
	unnamed.Name = ""
	names = append(names, t.nameOf(probe, point), t.nameOf(&unnamed, point), point.String(), point.Name.Text)
	return slices.ContainsFunc(t.options.Exclude, func(glob string) bool {
		return slices.ContainsFunc(names, spec.Glob(glob).Match)
	})
}

// findGlobals looks in the process's other files for the names that mean nothing
// at any location of their probe.
func (l *pendingEvents) findGlobals() {
	byProbe := map[*spec.Probe][]*pendingEvent{}
	for _, event := range l.all {
		if len(event.probe.Values) > 0 || event.probe.Condition != nil {
			byProbe[event.probe] = append(byProbe[event.probe], event)
		}
	}
	for probe, events := range byProbe {
		var locations []values.Location
		for _, event := range events {
			for _, at := range event.locations {
				locations = append(locations, at.forValues())
			}
		}
		notes := values.FindGlobals(probe, locations)
		for _, event := range events {
			event.notes = appendNew(event.notes, notes...)
		}
	}
}

// find returns the event of that name which asks what probe asks, new if need be.
func (l *pendingEvents) find(name string, probe *spec.Probe) *pendingEvent {
	for _, event := range l.byName[name] {
		if event.probe == probe || asksTheSame(event.probe, probe) {
			return event
		}
	}
	if l.byName == nil {
		l.byName = map[string][]*pendingEvent{}
	}
	event := &pendingEvent{name: name, probe: probe}
	l.all, l.byName[name] = append(l.all, event), append(l.byName[name], event)
	return event
}

// fence keeps each probe on its own side of the other points.
func (l *pendingEvents) fence() {
	for _, event := range l.all {
		for _, locations := range [...][]location{event.locations, event.ends} {
			for _, at := range locations {
				if at.kind != place.Entry {
					at.target.placer.Fence(at.address)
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

// add takes the locations of m at which the event has none yet.
func (event *pendingEvent) add(m match) {
	event.notes = appendNew(event.notes, m.notes...)
	if event.kind == "" {
		event.kind, event.locations = m.kind, m.locations
		return
	}
	if event.seen == nil {
		event.seen = map[instruction]bool{}
		event.remember(event.locations)
	}
	for _, at := range m.locations {
		if !event.seen[instruction{at.target, at.address}] {
			event.locations = append(event.locations, at)
		}
	}
	event.remember(m.locations)
}

func (event *pendingEvent) remember(locations []location) {
	for _, at := range locations {
		event.seen[instruction{at.target, at.address}] = true
	}
}
