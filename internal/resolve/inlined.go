package resolve

import (
	"slices"
	"strings"

	"utrace/internal/binary"
	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/resolve/place"
)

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
func (ff functionFinder) inlinedCopies(matcher *symname.Matcher, file string) []location {
	data, err := ff.file.DebugInfo(binary.OnDisk)
	if err != nil {
		return ff.goInlinedCopies(matcher, file)
	}
	query := queryFor(matcher)
	query.Inlined = true
	copies := data.Copies(query, func(symbol string) bool {
		return symbol != "" && matcher.Rank(symbol) != symname.NoMatch
	})
	return inlinedLocations(declaredInFile(copies, file))
}

func inlinedLocations(copies []*debuginfo.Scope) []location {
	points := debuginfo.InlinedEntries(copies)
	locations := make([]location, len(points))
	for i := range points {
		locations[i] = location{
			address: points[i].Address, kind: place.Line, inlined: points[i].Function.Symbol(), source: &points[i],
		}
	}
	return locations
}
