package resolve

import (
	"errors"
	"fmt"

	"utrace/internal/binary/sdt"
	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/resolve/place"
	"utrace/internal/spec"
)

// The kinds of event.
const (
	functionKind = "function"
	markerKind   = "marker"
	lineKind     = "line"
)

// spot is one place that a point stands for, before a probe is placed near it.
type spot struct {
	binary  *binary
	address uint64
	kind    place.Kind
	// function is set at the entry of a function, or of a piece of one.
	function *function
	// byPiece is set if the probe named the very symbol, as in f.isra.0.
	byPiece bool
	// chosen marks an implementation that an IFUNC may choose.
	chosen bool
	// unlessChosen, if set, is 0 in the processes where hits here are calls.
	unlessChosen fetch.Expr
	// inlined is the symbol, else the name, of the function whose inlined copy starts here.
	inlined string
	marker  *sdt.Site
	// scope is what the debug info knows of the variables here, if it found the spot.
	scope debugScope
	// skip, if set, is why the spot cannot be probed.
	skip reason.Reason
}

// match is the spots of one event in one file.
type match struct {
	// point is the probe's, with its glob expanded.
	point spec.Point
	kind  string
	spots []spot
	notes []string
}

// resolve returns at least one match, or an error.
func (b *binary) resolve(point spec.Point) ([]match, error) {
	matches, err := b.matches(point)
	if len(matches) == 0 && err == nil && b.fetchSymbols() {
		matches, err = b.matches(point)
	}
	if len(matches) == 0 && err == nil {
		err = b.explainNoMatch(point)
	}
	for _, m := range matches {
		for i := range m.spots {
			m.spots[i].binary = b
		}
	}
	return matches, err
}

func (b *binary) matches(point spec.Point) ([]match, error) {
	switch point.Kind {
	case spec.Marker:
		return b.markerMatches(point), nil
	case spec.Address:
		at, err := b.literalSpot(point.Offset)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", b.file.Path, err)
		}
		return []match{{point: point, kind: functionKind, spots: []spot{at}}}, nil
	case spec.FunctionOffset:
		return b.offsetMatches(point)
	case spec.Line, spec.MatchingLines:
		return b.lineMatches(point)
	}
	matches, err := b.functionMatches(point, !b.options.NoInlines)
	if err == nil && len(matches) == 0 && point.File == "" && !point.Return {
		matches = b.markerMatches(spec.Point{Kind: spec.Marker, Name: point.Name})
	}
	return matches, err
}

// fetchSymbols reports whether a debuginfod server had what the disk has not.
func (b *binary) fetchSymbols() bool {
	if _, err := b.finder.Local(b.file); err == nil {
		return false
	}
	if _, err := b.finder.Find(b.file); err != nil {
		return false
	}
	b.table, b.debug = nil, debugState{}
	return true
}

// literalSpot checks an address that the user worked out.
func (b *binary) literalSpot(address uint64) (spot, error) {
	if !inCodeSection(b.file, address) {
		return spot{}, fmt.Errorf("%#x is not in the file's code; an address is the link-time one that objdump prints", address)
	}
	at := spot{address: address, kind: place.Literal, byPiece: true}
	if f := b.functions().at(address); f != nil && f.start == address {
		at.function = f
	} else if extent, ok := b.code.FunctionAt(address); ok && extent.Start == address {
		at.function = &function{start: address, end: extent.End}
	}
	// Go runs a first instruction again when the stack grows.
	if at.function != nil && at.function.isGo {
		at.kind = place.Entry
	}
	return at, b.code.CheckBoundary(address)
}

func (b *binary) offsetMatches(point spec.Point) ([]match, error) {
	matches, err := b.functionMatches(point, false)
	if err != nil {
		return nil, err
	}
	var failure error
	usable := false
	for i := range matches {
		m := &matches[i]
		m.spots, m.notes = withoutClones(m.spots), nil
		for j, entry := range m.spots {
			at, err := b.offsetSpot(entry, point.Offset)
			if err != nil {
				at, failure = entry, fmt.Errorf("%s: %w", m.point, err)
				at.skip = reason.BadOffset.Of(err)
			}
			m.spots[j], usable = at, usable || err == nil
		}
	}
	if !usable {
		return nil, failure
	}
	return matches, nil
}

func (b *binary) offsetSpot(entry spot, offset uint64) (spot, error) {
	if entry.chosen || entry.function.resolver {
		return spot{}, errors.New("an IFUNC has several implementations; give the offset in one of those that list shows")
	}
	end := entry.function.end
	if extent, ok := b.code.FunctionAt(entry.address); ok {
		end = max(end, extent.End)
	}
	if size := end - entry.address; offset >= size && size > 0 || entry.address+offset < offset {
		return spot{}, fmt.Errorf("the function is only %d bytes long", size)
	}
	at, err := b.literalSpot(entry.address + offset)
	if end == entry.address && b.runsStraightTo(entry.address, at.address) {
		err = nil // nothing gives the function's size, but this much of it is code
	}
	if offset == 0 {
		at.function, at.byPiece = entry.function, entry.byPiece
	}
	return at, err
}
