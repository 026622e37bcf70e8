package resolve

import (
	"maps"
	"slices"

	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/resolve/place"
)

// aliasedSpots returns, for each alias among spots, the clones and inlined copies
// of its function, which carry only the name that the function was defined with.
func (b *binary) aliasedSpots(spots []spot) map[*function][]spot {
	data, err := b.debugInfo(onDisk)
	if err != nil {
		return nil
	}
	defined := map[*function]*debuginfo.Scope{}
	symbols := map[string]bool{}
	for _, at := range spots {
		f := at.function
		if f == nil || f.isGo || f.resolver || f.piece != symname.Whole || symname.IsMangled(f.name) {
			continue
		}
		if scope := data.FunctionAt(f.start); scope != nil && scope.Start().Address == f.start && scope.MayHaveCopies() && scope.Symbol() != f.name {
			defined[f], symbols[scope.Symbol()] = scope, true
		}
	}
	if len(defined) == 0 {
		return nil
	}
	var query, ownQuery dwarfdata.Query
	if len(defined) == 1 {
		for f, scope := range defined {
			query.Word, ownQuery.Word = debuginfo.LastWord(scope.Entry.Name()), f.name
		}
	}
	// A name with a definition of its own is another function, merged for its equal code.
	own := data.DefinedNames(ownQuery)
	maps.DeleteFunc(defined, func(f *function, _ *debuginfo.Scope) bool { return own[f.name] })
	copies := map[string][]*debuginfo.Scope{}
	for _, scope := range data.Copies(query, func(symbol string) bool { return symbols[symbol] }) {
		copies[scope.Symbol()] = append(copies[scope.Symbol()], scope)
	}
	found := map[*function][]spot{}
	for f, scope := range defined {
		found[f] = b.otherWaysInto(scope, slices.Clone(copies[scope.Symbol()]))
	}
	return found
}

func (b *binary) otherWaysInto(function *debuginfo.Scope, namesakes []*debuginfo.Scope) []spot {
	copies := slices.DeleteFunc(namesakes, func(other *debuginfo.Scope) bool { return !function.IsDeclaredWith(other) })
	spots := inlinedSpots(copies)
	for _, scope := range copies {
		start := scope.Start().Address
		if f := b.functions().at(start); !scope.IsInlined() && f != nil && f.start == start && f.piece != symname.Whole {
			spots = append(spots, spot{address: start, kind: place.Entry, function: f})
		}
	}
	return spots
}

// withAliased adds to the spots of one name those that aliasedSpots found for them.
func withAliased(spots []spot, aliased map[*function][]spot) []spot {
	seen := map[uint64]bool{}
	for _, at := range spots {
		if others := aliased[at.function]; others != nil && !seen[at.address] {
			spots, seen[at.address] = append(spots, others...), true
		}
	}
	return spots
}
