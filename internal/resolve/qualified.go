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

// qualifiedNames returns the full names of the functions whose last part is name:
// those in a namespace, a class, a module or a Go package.
func (e explainer) qualifiedNames(name string) []string {
	found := map[string]bool{}
	for _, f := range e.file.Functions().All() {
		if f.Piece != symname.Cold && strings.Contains(f.Name, name) && symname.Unqualified(f.Name) == name {
			found[symname.Short(f.Name)] = true
		}
	}
	if data, err := e.file.DebugInfo(binary.OnDisk); err == nil && !e.options.NoInlines {
		isNamed := func(symbol string) bool { return symbol != name && symname.Unqualified(symbol) == name }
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
