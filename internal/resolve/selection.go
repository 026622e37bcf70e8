package resolve

import (
	"fmt"
	"slices"

	"utrace/internal/binary/symname"
	"utrace/internal/spec"
)

// entrySelector chooses, among all the code that carries a function's name, the
// entries of which each call passes exactly one.
type entrySelector struct {
	*target
	ifuncs *ifuncFinder
}

// appendCalls keeps the locations that each call passes exactly one of.
func (s entrySelector) appendCalls(matches []match, point spec.Point, locations []location, withInlined bool) []match {
	m := match{point: point, kind: functionKind}
	var tails []location
	for _, at := range s.withoutWrappers(locations) {
		switch f := at.function; {
		case f == nil && at.source != nil && at.source.Function.ResumesCoroutine():
		case f == nil:
			m.locations = append(m.locations, at)
		case f.IFunc:
			s.ifuncs.addImplementations(&m, f)
		case f.Piece < symname.Tail || at.namedPiece:
			m.locations = append(m.locations, at)
		case f.Piece == symname.Tail:
			tails = append(tails, at)
		}
	}
	thunks, notes := s.copyingThunks(locations)
	m.locations, m.notes = append(m.locations, thunks...), append(m.notes, notes...)
	if len(tails) > 0 {
		tail := s.names.shown(tails[0].function.Symbol)
		switch {
		case len(m.locations) == 0:
			m.locations = tails
			m.notes = append(m.notes, fmt.Sprintf(
				"only calls that reach %s count: the compiler inlined the first part of the function", tail))
		case !s.file.HasDebugFile() || !withInlined:
			m.notes = append(m.notes, fmt.Sprintf(
				"the compiler split off %s; calls where it inlined the first part do not count", tail))
		}
	}
	if len(m.locations) == 0 {
		return matches
	}
	s.accountForOffshoots(&m, locations)
	m.notes = append(m.notes, s.sharingNotes(locations)...)
	if withInlined {
		m.notes = append(m.notes, s.inliningNotes(m.locations)...)
	}
	m = m.distinct()
	s.names.markNamesakes(m.locations)
	m.notes = append(m.notes, s.forwardingVersions(m.locations)...)
	return append(matches, m)
}

// withoutWrappers drops the functions that only lead to another of the locations,
// which would count one call twice.
func (s entrySelector) withoutWrappers(locations []location) []location {
	locations = slices.DeleteFunc(locations, s.passesGoDictionary)
	if len(locations) < 2 {
		return locations
	}
	locations = withoutJumpTableEntries(locations)
	kept := slices.DeleteFunc(slices.Clone(locations), func(at location) bool {
		if at.function == nil {
			return at.source != nil && (isInnerDestructor(at) || s.callsDestructor(at, locations))
		}
		return s.file.IsGoGenerated(at.function) ||
			s.wrapsDestructor(at.function, locations) || s.wrapsConstructor(at.function, locations)
	})
	if len(kept) == 0 {
		return locations
	}
	return kept
}

// forwardingVersions says where one version of a symbol leads to another. It
// may also return by itself, so neither can be left out.
func (s entrySelector) forwardingVersions(locations []location) []string {
	var notes []string
	for _, at := range locations {
		if len(locations) == 1 || at.chosen || at.function == nil || at.function.Version == "" {
			continue
		}
		targets := s.calls.Callees(at.address)
		if slices.ContainsFunc(locations, func(other location) bool {
			return other.function != nil && other.function.Name == at.function.Name &&
				slices.Contains(targets, other.address)
		}) {
			notes = append(notes,
				"a call of version "+at.function.Version+" counts twice if it goes on to another version")
		}
	}
	return notes
}
