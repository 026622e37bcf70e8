package debuginfo

import (
	"debug/dwarf"
	"slices"
	"strings"

	"utrace/internal/dwarf/dwarfdata"
)

// Copies returns the out-of-line and inlined copies of the functions whose
// Symbol is accepted. With query.Inlined it returns only the inlined ones.
func (d *Data) Copies(query dwarfdata.Query, accept func(symbol string) bool) []*Scope {
	accepted := map[dwarfdata.Entry]bool{}
	isWanted := func(e dwarfdata.Entry) bool {
		if e.Tag() == dwarf.TagInlinedSubroutine {
			e = e.Origin()
		}
		wanted, known := accepted[e]
		if !known {
			wanted = query.Admits(e) && accept(SymbolOf(e))
			accepted[e] = wanted
		}
		return wanted
	}
	var copies []*Scope
	query.Functions = true
	for raw := range d.DWARF.Search(query) {
		found := map[dwarfdata.Entry]bool{}
		var holders []dwarfdata.Entry
		enclosing := []dwarfdata.Entry{{}} // by depth
		walkCode(raw, func(e dwarfdata.Entry, depth int) {
			holder := enclosing[depth-1]
			isOutOfLine := e.Tag() == dwarf.TagSubprogram && e.HasCode()
			if isOutOfLine {
				holder = e
			}
			if (isOutOfLine && !query.Inlined || e.Tag() == dwarf.TagInlinedSubroutine) && isWanted(e) {
				found[e], holders = true, append(holders, holder)
			}
			enclosing = append(enclosing[:depth], holder)
		})
		if len(holders) > 0 {
			copies = append(copies, d.unit(raw).scopesOf(slices.Compact(holders), found)...)
		}
	}
	return copies
}

// DefinedNames returns the names of at least those functions for query that the
// source defines, whether or not they have code.
func (d *Data) DefinedNames(query dwarfdata.Query) map[string]bool {
	names := map[string]bool{}
	query.Functions = true
	for raw := range d.DWARF.Search(query) {
		walkCode(raw, func(e dwarfdata.Entry, _ int) {
			if e.Tag() == dwarf.TagSubprogram && !e.Flag(dwarf.AttrDeclaration) {
				names[e.Name()] = true
			}
		})
	}
	return names
}

// MayHaveCopies is false for an out-of-line function that was never inlined or cloned.
func (s *Scope) MayHaveCopies() bool { return s.Entry.Attr(dwarf.AttrAbstractOrigin).Exists() }

// walkCode visits functions, blocks and inlined calls, and what may contain them.
// Passing over the types, which are most of a unit, is what makes it quick.
func walkCode(raw *dwarfdata.Unit, visit func(e dwarfdata.Entry, depth int)) {
	language := LanguageOf(raw.Root())
	raw.Root().Walk(func(e dwarfdata.Entry, depth int) bool {
		switch e.Tag() {
		case dwarf.TagSubprogram, dwarf.TagInlinedSubroutine, dwarf.TagLexDwarfBlock,
			dwarf.TagNamespace, dwarf.TagModule:
		case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType:
			if language == C || language == Go {
				return false
			}
		default:
			return false
		}
		visit(e, depth)
		return true
	})
}

func (u *unit) scopesOf(holders []dwarfdata.Entry, wanted map[dwarfdata.Entry]bool) []*Scope {
	var scopes []*Scope
	for _, holder := range holders {
		ranges := u.rangesOf(holder)
		if len(ranges) == 0 {
			continue
		}
		// Every unit describes its copy of an inline function, and the linker
		// points them all at the one that it kept.
		function := u.data.FunctionAt(ranges[0].Start)
		if function == nil || function.Entry != holder {
			continue
		}
		for _, scope := range append([]*Scope{function}, function.body.inlined...) {
			if wanted[scope.Entry] && u.data.isCode(scope.Start().Address) {
				scopes = append(scopes, scope)
			}
			delete(wanted, scope.Entry)
		}
	}
	return scopes
}

// InlinedEntries returns the points at which calls of inlined copies begin.
func InlinedEntries(copies []*Scope) []Point {
	var points []Point
	var bodies []*body
	marked := map[*body][]*Scope{}
	for _, scope := range copies {
		switch {
		case !scope.IsInlined() || scope.isRejoinedPart():
		case scope.Entry.Attr(attrGNUEntryView).Exists():
			if marked[scope.body] == nil {
				bodies = append(bodies, scope.body)
			}
			marked[scope.body] = append(marked[scope.body], scope)
		default:
			points = append(points, scope.firstInstructions()...)
		}
	}
	for _, b := range bodies {
		points = append(points, b.markedEntries(marked[b])...)
	}
	return points
}

// allEntries returns the entries of every copy of the function that s is a copy of.
func (s *Scope) allEntries() []Point {
	name, _, _ := strings.Cut(s.Entry.Name(), "<")
	copies := s.body.unit.data.Copies(dwarfdata.Query{Word: LastWord(name)}, func(string) bool { return true })
	copies = slices.DeleteFunc(copies, func(other *Scope) bool { return !s.IsDeclaredWith(other) })
	points := InlinedEntries(copies)
	for _, scope := range copies {
		if !scope.IsInlined() && !scope.isSecondHalf() {
			points = append(points, scope.entryPoint())
		}
	}
	return points
}

// IsDeclaredWith reports whether two copies come from one place in the source.
func (s *Scope) IsDeclaredWith(other *Scope) bool {
	path, line := s.Declared()
	otherPath, otherLine := other.Declared()
	return line == otherLine && isSameFile(path, otherPath) &&
		s.Entry.Inherited(dwarf.AttrDeclColumn).Number == other.Entry.Inherited(dwarf.AttrDeclColumn).Number
}

// firstInstructions finds where control first reaches the copy's code.
func (s *Scope) firstInstructions() []Point {
	point := s.entryPoint()
	point.View = dwarfdata.LastView
	if s.WrittenIn() == Go && len(s.Ranges) > 0 {
		return point.atEach(s.body.controlFlow().goEntries(s.Ranges))
	}
	if len(s.Ranges) < 2 || s.Entry.Attr(dwarf.AttrEntrypc).Exists() {
		point.Address = s.pastPadding(point.Address)
		return []Point{point}
	}
	var starts []uint64
	for _, r := range s.Ranges {
		starts = append(starts, s.pastPadding(r.Start))
	}
	f := s.body.controlFlow()
	first := f.firstOf(starts)
	isFirst := func(n node) bool { return slices.Contains(first, n.address) }
	isFirstOrOuterLoop := func(n node) bool { return isFirst(n) || n.goesBack() && !s.Contains(n.address) }
	// Code in a loop of the caller shows that what comes first was hoisted out of it.
	looping := slices.DeleteFunc(starts, func(start uint64) bool {
		return slices.Contains(first, start) || !f.leads(start, start, isFirst) ||
			f.leads(start, start, isFirstOrOuterLoop)
	})
	if len(looping) > 0 {
		first = f.firstOf(looping)
	}
	return point.atEach(first)
}

func (p Point) atEach(addresses []uint64) []Point {
	var points []Point
	for _, p.Address = range addresses {
		points = append(points, p)
	}
	return points
}

func (s *Scope) pastPadding(address uint64) uint64 {
	if next := s.body.unit.pastPadding(address); s.Contains(next) {
		return next
	}
	return address
}

// markedEntries returns the entries that gcc marked. A copy names just one, but
// if its code was duplicated, as in an unrolled loop, the line table has them all.
func (b *body) markedEntries(copies []*Scope) []Point {
	type place struct{ file, line, column uint32 }
	type entry struct {
		address uint64
		copy    *Scope
	}
	named := map[dwarfdata.Position]bool{b.root.Start(): true}
	for _, scope := range b.inlined {
		named[scope.Start()] = true
	}
	points := make([]Point, 0, len(copies))
	found, markers := map[entry]bool{}, map[place]bool{}
	for _, scope := range copies {
		start := scope.Start()
		points, found[entry{start.Address, scope}] = append(points, scope.entryPoint()), true
		for _, row := range b.unit.rowsAt(start.Address) {
			at := place{row.File, row.Line, row.Column}
			if row.View == start.View && !markers[at] && scope.isEntryMarker(row) {
				markers[at] = true
			}
		}
	}
	for row := range b.rows() {
		if !row.IsStatement || !markers[place{row.File, row.Line, row.Column}] || named[row.Position()] {
			continue
		}
		point := b.pointOf(row)
		isWanted := found[entry{point.Function.Start().Address, point.Function}]
		if at := (entry{point.Address, point.Function}); isWanted && !found[at] {
			point.IsEntry, found[at] = true, true
			points = append(points, point)
		}
	}
	return points
}

// isEntryMarker reports whether rows at the marker's source position mark entries
// and nothing else. In a function that a macro defines, all statements share it.
func (s *Scope) isEntryMarker(marker dwarfdata.Row) bool {
	if uint64(marker.Line) != s.Entry.Inherited(dwarf.AttrDeclLine).Number ||
		uint64(marker.Column) != s.Entry.Inherited(dwarf.AttrDeclColumn).Number {
		return false
	}
	u := s.body.unit
	for _, row := range u.rows()[u.firstRowFrom(marker.Address):] {
		if row.IsStatement && marker.Position().Before(row.Position()) {
			return row.File != marker.File || row.Line != marker.Line || row.Column != marker.Column
		}
	}
	return true
}
