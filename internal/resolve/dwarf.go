package resolve

import (
	"errors"
	"slices"
	"strings"

	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/dwarf/variable"
	"utrace/internal/resolve/place"
	"utrace/internal/spec"
)

// debugState is what a binary has read of its debug info.
type debugState struct {
	data      *debuginfo.Data
	variables *variable.Program
	err       error
	// tried is the furthest that the search has gone.
	tried reach
}

// reach is how far to look for debug info.
type reach uint8

const (
	onDisk reach = iota + 1
	// onNetwork is for questions that have no answer without debug info.
	onNetwork
)

// debugScope is set at a spot that the debug info found.
type debugScope = *debuginfo.Point

func (b *binary) debugInfo(how reach) (*debuginfo.Data, error) {
	if d := &b.debug; d.data == nil && d.tried < how {
		d.tried = how
		if d.data, d.err = debuginfo.Load(b.finder, b.file, how == onNetwork); d.err == nil {
			d.variables = variable.NewProgram(d.data, b.linkage)
		}
	}
	return b.debug.data, b.debug.err
}

// sourcePoint is what the debug info knows of a spot.
func (b *binary) sourcePoint(data *debuginfo.Data, at spot) debuginfo.Point {
	if at.scope != nil {
		return *at.scope
	}
	return data.PointAt(at.address)
}

func queryFor(matcher *symname.Matcher) dwarfdata.Query {
	pattern := matcher.Pattern()
	// The star of a Go method's receiver is no wildcard.
	if pattern.IsGlob() && strings.ContainsAny(strings.Replace(pattern.Text, ".(*", "", 1), "*?[") {
		return dwarfdata.Query{}
	}
	return dwarfdata.Query{Word: debuginfo.LastWord(pattern.Text)}
}

// declaredInFile keeps the copies of functions from file, if that is set.
func declaredInFile(copies []*debuginfo.Scope, file string) []*debuginfo.Scope {
	return slices.DeleteFunc(copies, func(scope *debuginfo.Scope) bool {
		if file == "" {
			return false
		}
		path, _ := scope.Declared()
		return !debuginfo.HasSuffix(path, file)
	})
}

// inlinedCopies returns the entries of the inlined copies that matcher ranks
// above NoMatch, of functions declared in file if that is set.
func (b *binary) inlinedCopies(matcher *symname.Matcher, file string) []spot {
	data, err := b.debugInfo(onDisk)
	if err != nil {
		return nil
	}
	query := queryFor(matcher)
	query.Inlined = true
	copies := data.Copies(query, func(symbol string) bool { return symbol != "" && matcher.Rank(symbol) != symname.NoMatch })
	return inlinedSpots(declaredInFile(copies, file))
}

func inlinedSpots(copies []*debuginfo.Scope) []spot {
	points := debuginfo.InlinedEntries(copies)
	spots := make([]spot, len(points))
	for i := range points {
		spots[i] = spot{address: points[i].Address, kind: place.Line, inlined: points[i].Function.Symbol(), scope: &points[i]}
	}
	return spots
}

// whyNoFunction is what the debug info knows of a name without code, or "".
func (b *binary) whyNoFunction(point spec.Point, matcher *symname.Matcher) string {
	data, err := b.debugInfo(onDisk)
	switch name := point.Name.Text; {
	case err != nil || point.File != "" || point.Name.IsGlob():
	case point.NamesFile() && len(data.Sources(name)) > 0:
		return "that is a source file; name a line of it, as " + name + ":LINE"
	case data.DefinedNames(queryFor(matcher))[name]:
		return "the source defines it, but the compiler left no code that is marked as its own"
	}
	return ""
}

const approximateInlines = "the count is approximate: it includes inlined copies, which the optimizer may have merged or removed"

// inliningNotes says how far the count of a function or a line can be trusted.
func (b *binary) inliningNotes(spots []spot) []string {
	var notes []string
	if slices.ContainsFunc(spots, func(at spot) bool {
		return at.scope != nil && at.scope.Function != nil && at.scope.Function.IsInlined()
	}) {
		notes = append(notes, approximateInlines)
	}
	data, err := b.debugInfo(onDisk)
	if err == nil {
		err = data.Err()
	}
	if _, hasNone := errors.AsType[*debugfile.MissingError](err); err != nil && !hasNone {
		reason, _, _ := strings.Cut(err.Error(), ";")
		notes = append(notes, "inlined copies may be missing: "+reason)
	}
	return notes
}

// declaredIn is the source file of the function that starts at address, or "".
func (b *binary) declaredIn(address uint64) string {
	file, _ := b.sourceLine(spot{address: address})
	return file
}

// sourceLine is the line of a spot, or "" and 0.
func (b *binary) sourceLine(at spot) (file string, line int) {
	data, err := b.debugInfo(onDisk)
	if err != nil {
		return "", 0
	}
	point := b.sourcePoint(data, at)
	return point.File, point.Line
}
