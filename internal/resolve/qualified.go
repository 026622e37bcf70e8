package resolve

import (
	"maps"
	"slices"
	"strings"

	"utrace/internal/binary"
	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/spec"
)

// qualifiedNames returns the full names of the functions that typed names but for
// a namespace, which may be an inline one, a class, a module or a Go package.
func (e explainer) qualifiedNames(typed string) []string {
	parts := strings.Split(typed, "::")
	name, outer := parts[len(parts)-1], parts[:len(parts)-1]
	isNamed := func(symbol string) bool {
		return symbol != typed && symname.Unqualified(symbol) == name && liesWithin(symbol, outer)
	}
	found := map[string]bool{}
	for _, f := range e.file.Functions().All() {
		if f.Piece != symname.Cold && strings.Contains(f.Name, name) && isNamed(f.Name) {
			found[symname.Short(f.Name)] = true
		}
	}
	if data, err := e.file.DebugInfo(binary.OnDisk); err == nil && !e.options.NoInlines {
		for _, inlined := range data.Copies(dwarfdata.Query{Word: name, Inlined: true}, isNamed) {
			found[symname.Short(inlined.Symbol())] = true
		}
	}
	const most = 8
	names := slices.Sorted(maps.Keys(found))
	names = names[:min(len(names), most)]
	for i := range names {
		names[i] = spec.QuoteName(names[i])
	}
	return names
}

// liesWithin reports whether the function's qualified name has each of the outer names.
func liesWithin(symbol string, outer []string) bool {
	parts := strings.Split(symname.Short(symbol), "::")
	return !slices.ContainsFunc(outer, func(name string) bool { return !slices.Contains(parts, name) })
}
