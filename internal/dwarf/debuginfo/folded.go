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
	for raw := range d.DWARF.Search(dwarfdata.Query{Word: LastWord(symname.Short(symbol)), Functions: true}) {
		walkCode(raw, func(e dwarfdata.Entry, _ int) {
			if e.Tag() != dwarf.TagSubprogram || e.Flag(dwarf.AttrDeclaration) || !Describes(e, symbol) {
				return
			}
			// Some linkers point the description at the code that they keep.
			u := d.unit(raw)
			if own := u.rangesOf(e); len(own) == 0 || own[0].Start == code.Start {
				scope := &Scope{Entry: e, Ranges: []dwarfdata.Range{code}}
				scope.start.Address = code.Start
				scope.body = &body{unit: u, root: scope, expanded: true}
				found = append(found, scope)
			}
		})
	}
	isAnother := func(other *Scope) bool { return !found[0].IsDeclaredWith(other) }
	if len(found) == 0 || slices.ContainsFunc(found, isAnother) {
		return Point{}, false
	}
	// An abstract description, for inlining, says less than one with code.
	withCode := slices.IndexFunc(found, func(s *Scope) bool { return s.Entry.HasCode() })
	return found[max(withCode, 0)].entryPoint(), true
}

// Describes reports whether function is the entry for symbol, as far as its name tells.
func Describes(function dwarfdata.Entry, symbol string) bool {
	described := SymbolOf(function)
	return described == symbol || !symname.IsMangled(described) && described == symname.Short(symbol)
}
