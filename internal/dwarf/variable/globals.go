package variable

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"utrace/internal/binary/object"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
)

// eachOutsideFunctions visits a unit's entries in namespaces and types, and
// those of the units that it imports.
func eachOutsideFunctions(unit *dwarfdata.Unit, seen map[*dwarfdata.Unit]bool, visit func(dwarfdata.Entry)) {
	if seen[unit] {
		return
	}
	seen[unit] = true
	hasNesting := debuginfo.LanguageOf(unit.Root()) != debuginfo.C
	unit.Root().Walk(func(e dwarfdata.Entry, _ int) bool {
		visit(e)
		if e.Tag() == dwarf.TagImportedUnit {
			if root := e.Attr(dwarf.AttrImport).Entry(); root.Exists() {
				eachOutsideFunctions(root.Unit, seen, visit)
			}
		}
		isContainer := dwarfdata.IsNamespace(e.Tag()) && e.Tag() != dwarf.TagEnumerationType
		return hasNesting && (isContainer || e.Tag() == dwarf.TagModule)
	})
}

func (p *Program) eachNamed(word string, visit func(dwarfdata.Entry)) {
	seen := map[*dwarfdata.Unit]bool{}
	for unit := range p.data.DWARF.Search(dwarfdata.Query{Word: word}) {
		eachOutsideFunctions(unit, seen, visit)
	}
}

// ownUnits are where the function was compiled and, with LTO, where it was written.
func (f *Frame) ownUnits() []*dwarfdata.Unit {
	if f.point.Function == nil {
		return nil
	}
	return slices.Compact([]*dwarfdata.Unit{f.point.Function.Entry.Unit, f.point.Function.Entry.Declaration().Unit})
}

func isDefined(e dwarfdata.Entry) bool {
	return e.Attr(dwarf.AttrLocation).Exists() || e.Attr(dwarf.AttrConstValue).Exists()
}

// Globals returns the variables that the function's source file defines or declares.
func (f *Frame) Globals() []Variable {
	var globals []Variable
	index := map[string]int{}
	seen := map[*dwarfdata.Unit]bool{}
	for _, unit := range f.ownUnits() {
		eachOutsideFunctions(unit, seen, func(e dwarfdata.Entry) {
			if e.Tag() != dwarf.TagVariable || !isUsersName(e.Name()) || e.Flag(dwarf.AttrArtificial) {
				return
			}
			v := Variable{Name: debuginfo.QualifiedName(e), entry: e, isGlobal: true}
			if i, known := index[v.Name]; !known {
				index[v.Name], globals = len(globals), append(globals, v)
			} else if isDefined(e) {
				globals[i] = v
			}
		})
	}
	return globals
}

// hasName reports whether name is e's, with some or all of its qualifiers.
func hasName(e dwarfdata.Entry, name string) bool {
	if e.Tag() != dwarf.TagVariable || !strings.HasSuffix(e.Name(), debuginfo.LastWord(name)) {
		return false
	}
	full := "::" + strings.ReplaceAll(debuginfo.QualifiedName(e), "(anonymous namespace)::", "")
	if strings.HasPrefix(name, "::") {
		return full == name
	}
	return strings.HasSuffix(full, "::"+name) || strings.HasSuffix(full, "/"+name)
}

// global finds the variable that name means in the function's source, or else
// the only one of that name anywhere.
func (f *Frame) global(name string) (Variable, bool, error) {
	var own []dwarfdata.Entry
	seen := map[*dwarfdata.Unit]bool{}
	for _, unit := range f.ownUnits() {
		eachOutsideFunctions(unit, seen, func(e dwarfdata.Entry) {
			if hasName(e, name) {
				own = append(own, e)
			}
		})
	}
	candidates := f.closest(own)
	if len(candidates) == 0 {
		candidates = f.closest(f.everywhere(name))
	}
	if len(candidates) == 0 {
		return Variable{}, false, nil
	}
	for _, other := range candidates[1:] {
		if !isSameVariable(candidates[0], other) {
			return Variable{}, false, fmt.Errorf(
				"%s is ambiguous: other files or namespaces have several variables of that name", name)
		}
	}
	best := max(0, slices.IndexFunc(candidates, isDefined))
	return Variable{Name: name, entry: f.definitionOf(candidates[best]), isGlobal: true}, true, nil
}

func isExternal(e dwarfdata.Entry) bool { return e.Inherited(dwarf.AttrExternal).Number != 0 }

func isSameVariable(a, b dwarfdata.Entry) bool {
	return a.Declaration() == b.Declaration() ||
		isExternal(a) && isExternal(b) && debuginfo.QualifiedName(a) == debuginfo.QualifiedName(b)
}

// closest keeps the variables of the innermost namespace around the function.
// Among those, one that is written in its source file, or else exported, wins.
func (f *Frame) closest(candidates []dwarfdata.Entry) []dwarfdata.Entry {
	var function dwarfdata.Entry
	if f.point.Function != nil {
		function = f.point.Function.Entry
	}
	inside := debuginfo.QualifiedName(function)
	rank := func(e dwarfdata.Entry) (rank int) {
		if namespace := strings.TrimSuffix(debuginfo.QualifiedName(e), e.Name()); strings.HasPrefix(inside, namespace) {
			rank = 4 * (1 + len(namespace))
		}
		switch {
		case e.Declaration().Unit == function.Declaration().Unit:
			rank += 2
		case isExternal(e):
			rank++
		}
		return rank
	}
	best := 0
	for _, e := range candidates {
		best = max(best, rank(e))
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(e dwarfdata.Entry) bool { return rank(e) < best })
}

func (p *Program) everywhere(name string) []dwarfdata.Entry {
	found, known := p.globals[name]
	if !known {
		p.eachNamed(debuginfo.LastWord(name), func(e dwarfdata.Entry) {
			if hasName(e, name) {
				found = append(found, e)
			}
		})
		p.globals[name] = found
	}
	return found
}

// definitionOf finds, for a declaration, the entry that has the location.
func (p *Program) definitionOf(e dwarfdata.Entry) dwarfdata.Entry {
	if isDefined(e) {
		return e
	}
	for _, other := range p.everywhere(e.Name()) {
		if isDefined(other) && isSameVariable(e, other) {
			return other
		}
	}
	return e
}

func (f *Frame) locateGlobal(e dwarfdata.Entry) location {
	if isDefined(e) {
		return f.locate(e)
	}
	if address, ok := f.linkage.Imported(symbolOf(e)); ok && isExternal(e) {
		return inMemory(address)
	}
	// Declarations have no location, nor have thread-locals from gcc on arm64.
	var found []location
	for _, symbol := range f.symbolsNamed(symbolOf(e)) {
		switch {
		case symbol.Type == elf.STT_TLS:
			address, err := f.linkage.ThreadLocal(symbol.Address)
			found = append(found, location{{address: address, missing: err}})
		case isExternal(e):
			found = append(found, inMemory(f.linkage.Global(symbol.Address)))
		}
	}
	if len(found) != 1 {
		return nowhere(optimizedOut)
	}
	return found[0]
}

// complete finds the definition of a record that this unit only declares.
func (p *Program) complete(t dataType) dataType {
	if !t.isRecord() || !t.Flag(dwarf.AttrDeclaration) {
		return t
	}
	name := debuginfo.QualifiedName(t.Entry)
	if definition, known := p.definitions[name]; known {
		return definition
	}
	definition, ambiguous := t, false
	own := t.Name()
	word, _, _ := strings.Cut(own, "<")
	p.eachNamed(word, func(e dwarfdata.Entry) {
		other := dataType{Entry: e}
		if other.isRecord() && !e.Flag(dwarf.AttrDeclaration) && e.HasName(own) &&
			debuginfo.QualifiedName(e) == name {
			// C lets files give one name to different types.
			ambiguous = ambiguous || definition != t && (definition.size() != other.size() ||
				definition.Attr(dwarf.AttrDeclLine).Number != other.Attr(dwarf.AttrDeclLine).Number)
			definition = other
		}
	})
	if ambiguous {
		definition = t
	}
	p.definitions[name] = definition
	return definition
}

// symbolsNamed returns the file's different variables with that name.
func (p *Program) symbolsNamed(name string) []object.Symbol {
	if p.symbols == nil {
		p.symbols = map[string][]object.Symbol{}
		for _, s := range p.data.Symbols() {
			isVariable := (s.Type == elf.STT_OBJECT || s.Type == elf.STT_TLS) && !s.Imported
			isSame := func(other object.Symbol) bool { return other.Address == s.Address }
			if isVariable && !slices.ContainsFunc(p.symbols[s.Name], isSame) {
				p.symbols[s.Name] = append(p.symbols[s.Name], s)
			}
		}
	}
	return p.symbols[name]
}
