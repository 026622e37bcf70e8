package resolve

import (
	"maps"
	"slices"

	"utrace/internal/binary"
	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/resolve/place"
)

// aliasedLocations returns, for each alias among locations, the clones and inlined copies
// of its function, which carry only the name that the function was defined with.
func (ff functionFinder) aliasedLocations(locations []location) map[*binary.Function][]location {
	data, err := ff.file.DebugInfo(binary.OnDisk)
	if err != nil {
		return nil
	}
	defined := map[*binary.Function]*debuginfo.Scope{}
	symbols := map[string]bool{}
	for _, at := range locations {
		f := at.function
		if f == nil || f.Go || f.IFunc || f.Piece != symname.Whole || symname.IsMangled(f.Name) {
			continue
		}
		scope := data.FunctionAt(f.Start)
		if scope != nil && scope.Start().Address == f.Start && scope.MayHaveCopies() && scope.Symbol() != f.Name {
			defined[f], symbols[scope.Symbol()] = scope, true
		}
	}
	if len(defined) == 0 {
		return nil
	}
	var query, ownQuery dwarfdata.Query
	if len(defined) == 1 {
		for f, scope := range defined {
			query.Word, ownQuery.Word = debuginfo.LastWord(scope.Entry.Name()), f.Name
		}
	}
	// A name with a definition of its own is another function, merged for its equal code.
	// But the definition may be this one: extern "C" and no_mangle drop the namespace.
	own := data.DefinedNames(ownQuery)
	maps.DeleteFunc(defined, func(f *binary.Function, scope *debuginfo.Scope) bool {
		return own[f.Name] && (scope.Entry.Name() != f.Name || symname.IsMangled(scope.Symbol()))
	})
	copies := map[string][]*debuginfo.Scope{}
	for _, scope := range data.Copies(query, func(symbol string) bool { return symbols[symbol] }) {
		copies[scope.Symbol()] = append(copies[scope.Symbol()], scope)
	}
	found := map[*binary.Function][]location{}
	for f, scope := range defined {
		found[f] = ff.otherWaysInto(scope, slices.Clone(copies[scope.Symbol()]))
	}
	return found
}

func (ff functionFinder) otherWaysInto(function *debuginfo.Scope, namesakes []*debuginfo.Scope) []location {
	copies := slices.DeleteFunc(namesakes, func(other *debuginfo.Scope) bool { return !function.IsDeclaredWith(other) })
	locations := inlinedLocations(copies)
	for _, scope := range copies {
		start := scope.Start().Address
		f := ff.file.Functions().At(start)
		if !scope.IsInlined() && f != nil && f.Start == start && f.Piece != symname.Whole {
			locations = append(locations, location{address: start, kind: place.Entry, function: f})
		}
	}
	return locations
}

// withAliased adds to the locations of one name those that aliasedLocations found for them.
func withAliased(locations []location, aliased map[*binary.Function][]location) []location {
	seen := map[uint64]bool{}
	for _, at := range locations {
		if others := aliased[at.function]; others != nil && !seen[at.address] {
			locations, seen[at.address] = append(locations, others...), true
		}
	}
	return locations
}
