package debuginfo

import (
	"debug/dwarf"
	"slices"

	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/dwarfdata"
)

// FoldedEntry returns the entry of the function symbol, whose own description a compiler
// or a linker left without an address when it found the same code elsewhere. That code
// takes the same parameters, under other names and types. There is none unless just one
// such function is described.
func (d *Data) FoldedEntry(symbol string, code dwarfdata.Range) (entry Point, ok bool) {
	var found []*Scope
	for _, described := range d.definitionsOf(symbol) {
		// Some linkers point the description at the code that they keep.
		u := d.unit(described.unit)
		if own := u.rangesOf(described.entry); len(own) == 0 || own[0].Start == code.Start {
			scope := &Scope{Entry: described.entry, Ranges: []dwarfdata.Range{code}}
			scope.start.Address = code.Start
			scope.body = &body{unit: u, root: scope, expanded: true}
			found = append(found, scope)
		}
	}
	isAnother := func(other *Scope) bool { return !found[0].IsDeclaredWith(other) }
	if len(found) == 0 || slices.ContainsFunc(found, isAnother) {
		return Point{}, false
	}
	// An abstract description, for inlining, says less than one with code.
	withCode := slices.IndexFunc(found, func(s *Scope) bool { return s.Entry.HasCode() })
	return found[max(withCode, 0)].entryPoint(), true
}

// definition is the entry of a function that is more than a declaration.
type definition struct {
	unit  *dwarfdata.Unit
	entry dwarfdata.Entry
}

// definitionIndex finds definitions by SymbolOf.
type definitionIndex struct {
	searches int
	all      map[string][]definition
}

// mostSearches is where decoding every unit once gets cheaper than searching for each name.
const mostSearches = 8

func (d *Data) definitionsOf(symbol string) []definition {
	index, short := &d.definitions, symname.Short(symbol)
	index.searches++
	if index.searches == mostSearches {
		index.all = d.definitionsWith("")
	}
	bySymbol := index.all
	if bySymbol == nil {
		bySymbol = d.definitionsWith(LastWord(short))
	}
	if short == symbol || symname.IsMangled(short) {
		return bySymbol[symbol]
	}
	return slices.Concat(bySymbol[symbol], bySymbol[short])
}

// definitionsWith covers the units that may hold word, or all for "".
func (d *Data) definitionsWith(word string) map[string][]definition {
	bySymbol := map[string][]definition{}
	for raw := range d.DWARF.Search(dwarfdata.Query{Word: word, Functions: true}) {
		walkCode(raw, func(e dwarfdata.Entry, _ int) {
			if e.Tag() == dwarf.TagSubprogram && !e.Flag(dwarf.AttrDeclaration) {
				symbol := SymbolOf(e)
				bySymbol[symbol] = append(bySymbol[symbol], definition{raw, e})
			}
		})
	}
	return bySymbol
}

// Describes reports whether function is the entry for symbol, as far as its name tells.
func Describes(function dwarfdata.Entry, symbol string) bool {
	described := SymbolOf(function)
	return described == symbol || !symname.IsMangled(described) && described == symname.Short(symbol)
}
