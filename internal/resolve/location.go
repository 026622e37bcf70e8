package resolve

import (
	"cmp"
	"slices"

	"utrace/internal/binary"
	"utrace/internal/binary/sdt"
	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/fetch"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/resolve/place"
	"utrace/internal/resolve/values"
	"utrace/internal/spec"
)

// The kinds of event.
const (
	functionKind = "function"
	markerKind   = "marker"
	lineKind     = "line"
)

// location is one instruction that a point stands for. Its site, where the probe
// really goes, may be a cheaper or safer neighbour.
type location struct {
	target  *target
	address uint64
	kind    place.Kind
	// function is set at the entry of a function, or of a piece of one.
	function *binary.Function
	// namedPiece is set if the probe named the very symbol, as in f.isra.0.
	namedPiece bool
	// chosen marks an implementation that an IFUNC may choose.
	chosen bool
	// unlessChosen, if set, is 0 in the processes where hits here are calls.
	unlessChosen fetch.Expr
	// inlined is the symbol, else the name, of the function whose inlined copy starts here.
	inlined string
	marker  *sdt.Site
	// source is set if debug info led here: one address can be several points of the source.
	source *debuginfo.Point
	// inGoTable is set in place of source for a copy that Go's own table led to.
	inGoTable *plan.NamedPlace
	// skip, if set, is why the location cannot be probed.
	skip reason.Reason
}

// match is the locations of one event in one file.
type match struct {
	// point is the probe's, with its glob expanded.
	point     spec.Point
	kind      string
	locations []location
	notes     []string
}

// distinct leaves one location for all the names of one function, in address order.
func (m match) distinct() match {
	slices.SortStableFunc(m.locations, func(a, b location) int {
		return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.inlined, b.inlined))
	})
	m.locations = slices.CompactFunc(m.locations, func(a, b location) bool {
		return a.address == b.address && a.inlined == "" && b.inlined == ""
	})
	return m
}

func (at location) named() (named plan.NamedPlace) {
	switch {
	case at.source != nil && at.source.Function != nil:
		named = plan.NamedPlace{
			Depth: 1, Function: at.source.Function.Symbol(), File: at.source.File, Line: at.source.Line,
		}
		for scope := at.source.Function; scope.Parent != nil; scope = scope.Parent.Function() {
			named.Depth++
		}
	case at.inGoTable != nil:
		named = *at.inGoTable
	case at.kind == place.Entry:
		named.Depth = 1
	}
	return named
}

// needs is what a probe must still find where it is placed.
func (at location) needs(reading values.Reading, paired bool) place.Needs {
	needs := reading.Needs()
	if paired && at.target.runsOnGoroutine(at) {
		needs.Add(fetch.Value{Expr: fetch.InRegister(at.target.file.ABI.Goroutine)})
	}
	return needs
}

// instruction identifies a location across files.
type instruction struct {
	target  *target
	address uint64
}

func appendNew(texts []string, more ...string) []string {
	for _, text := range more {
		if !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

// forValues is what the compiling of values needs to know of the location.
func (at location) forValues() values.Location {
	return values.Location{
		Compiler: at.target.values, Address: at.address, Function: at.function, NamedPiece: at.namedPiece,
		Inlined: at.inlined, Marker: at.marker, Source: at.source,
	}
}

// wherePossible moves a function's entry past its prologue if reader can read more there.
func (at location) wherePossible(reader *values.Reader) location {
	if at.function == nil || at.kind != place.Entry || at.skip.IsSet() {
		return at
	}
	if point, better := reader.PastPrologue(at.forValues()); better {
		at.address, at.kind, at.source = point.Address, place.Line, &point
	}
	return at
}

// name is the symbol, without the suffixes of a piece, of the function that starts here.
func (at location) name() string {
	if at.function != nil {
		return at.function.Name
	}
	name, _ := symname.Split(at.inlined)
	return name
}
