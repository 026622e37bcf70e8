package resolve

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"utrace/internal/binary"
	"utrace/internal/binary/symname"
	"utrace/internal/reason"
	"utrace/internal/resolve/place"
	"utrace/internal/spec"
)

// pointResolver turns a point into its locations in one file.
type pointResolver struct {
	*target
	functions functionFinder
	lines     lineFinder
	explainer explainer
	golang    goRefiner
	// resolved is set once a plan may refer to the file, if only to say what it skips.
	resolved bool
}

func newPointResolver(t *target, files *fileSet) *pointResolver {
	functions := functionFinder{t, entrySelector{t, &ifuncFinder{target: t}}}
	explainer := explainer{t, functions, files}
	lines := lineFinder{t, functions, explainer, sourceFiles{t.file, t.options.SourceDirs, files.finder}}
	return &pointResolver{
		target: t, functions: functions, lines: lines, explainer: explainer,
		golang: goRefiner{functionFinder: functions},
	}
}

// resolve returns at least one match, or an error.
func (r *pointResolver) resolve(point spec.Point) ([]match, error) {
	r.resolved = true
	matches, err := r.matches(point)
	if point.Kind != spec.Marker && r.file.GoRefusal() != nil {
		return nil, r.golang.refusal(len(matches) > 0)
	}
	if len(matches) == 0 && err == nil && r.file.FetchDebugFile() {
		matches, err = r.matches(point)
	}
	if len(matches) == 0 && err == nil {
		err = r.explainer.explainNoMatch(point)
		if failures := r.explainer.files.finder.ServerFailures(r.file.File); len(failures) > 0 {
			err = fmt.Errorf("%w\nIts debug file might name more, but debuginfod gave none:\n  %s",
				err, strings.Join(failures, "\n  "))
		}
	}
	// Markers are found without the symbols, and no such module has any.
	if point.Kind != spec.Marker {
		r.hashes.apply()
	}
	for _, m := range matches {
		for i := range m.locations {
			m.locations[i].target = r.target
		}
	}
	return matches, err
}

func (r *pointResolver) matches(point spec.Point) ([]match, error) {
	switch point.Kind {
	case spec.Marker:
		return markerMatches(r.file, point), nil
	case spec.Address:
		at, err := r.literalLocation(point.Offset)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.file.Path, err)
		}
		return []match{{point: point, kind: functionKind, locations: []location{at}}}, nil
	case spec.FunctionOffset:
		return r.offsetMatches(point)
	case spec.Line, spec.MatchingLines:
		return r.lines.lineMatches(point)
	}
	matches, err := r.functions.functionMatches(point, !r.options.NoInlines)
	if err == nil {
		matches, err = r.golang.refine(point, matches)
	}
	if err == nil && len(matches) == 0 && point.File == "" && !point.Return {
		matches = markerMatches(r.file, spec.Point{Kind: spec.Marker, Name: point.Name})
	}
	return matches, err
}

// literalLocation checks an address that the user worked out.
func (r *pointResolver) literalLocation(address uint64) (location, error) {
	if !binary.InCodeSection(r.file.File, address) {
		return location{}, fmt.Errorf(
			"%#x is not in the file's code; an address is the link-time one that objdump prints", address)
	}
	at := location{address: address, kind: place.Literal, namedPiece: true}
	if f := r.file.Functions().At(address); f != nil && f.Start == address {
		at.function = f
	} else if extent, ok := r.code.FunctionAt(address); ok && extent.Start == address {
		at.function = &binary.Function{Start: address, End: extent.End}
	}
	// Go runs a first instruction again when the stack grows.
	if at.function != nil && at.function.Go {
		at.kind = place.Entry
	}
	return at, r.code.CheckBoundary(address)
}

func (r *pointResolver) offsetMatches(point spec.Point) ([]match, error) {
	matches, err := r.functions.functionMatches(point, false)
	if err != nil {
		return nil, err
	}
	var failure error
	usable := false
	for i := range matches {
		m := &matches[i]
		m.locations, m.notes = withoutClones(m.locations), nil
		for j, entry := range m.locations {
			at, err := r.offsetLocation(entry, point.Offset)
			if err != nil {
				at, failure = entry, fmt.Errorf("%s: %w", m.point, err)
				at.skip = reason.BadOffset.Of(err)
			}
			m.locations[j], usable = at, usable || err == nil
		}
	}
	if !usable {
		return nil, failure
	}
	return matches, nil
}

func (r *pointResolver) offsetLocation(entry location, offset uint64) (location, error) {
	if entry.chosen || entry.function.IFunc {
		return location{}, errors.New(
			"an IFUNC has several implementations; give the offset in one of those that list shows")
	}
	end := entry.function.End
	if extent, ok := r.code.FunctionAt(entry.address); ok {
		end = max(end, extent.End)
	}
	if size := end - entry.address; offset >= size && size > 0 || entry.address+offset < offset {
		return location{}, fmt.Errorf("the function is only %d bytes long", size)
	}
	at, err := r.literalLocation(entry.address + offset)
	if end == entry.address && r.code.RunsStraightTo(entry.address, at.address) {
		err = nil // nothing gives the function's size, but this much of it is code
	}
	if offset == 0 {
		at.function, at.namedPiece = entry.function, entry.namedPiece
	}
	return at, err
}

// withoutClones keeps the functions themselves, if there are any.
func withoutClones(locations []location) []location {
	isClone := func(at location) bool { return at.function.Piece != symname.Whole }
	if slices.ContainsFunc(locations, func(at location) bool { return !isClone(at) }) {
		return slices.DeleteFunc(locations, isClone)
	}
	return locations
}
