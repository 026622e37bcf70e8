package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"sort"
	"strings"

	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/dwarfdata"
)

const (
	attrGNUEntryView dwarf.Attr = 0x2138
	// maxScopeDepth is far beyond what inlining reaches, and bounds recursion.
	maxScopeDepth = 1024
)

// Scope is a lexical scope with code: an out-of-line function, an inlined copy
// of one, or a block.
type Scope struct {
	Entry  dwarfdata.Entry
	Parent *Scope
	Ranges []dwarfdata.Range

	start    dwarfdata.Position
	children []*Scope
	body     *body
}

// body is what the scopes of one out-of-line function share.
type body struct {
	unit     *unit
	root     *Scope
	expanded bool
	inlined  []*Scope
	sources  []sourceFunction
	markers  []candidate
	flow     *flow
	// unmarked is the answer of lacksMarkers, once it is known.
	unmarked *bool
}

// functionRange is one stretch of an out-of-line function's code.
type functionRange struct {
	dwarfdata.Range
	function *Scope
}

func (u *unit) readFunctions() []functionRange {
	var ranges []functionRange
	walkCode(u.raw.Full(), func(e dwarfdata.Entry, _ int) {
		if e.Tag() != dwarf.TagSubprogram || !e.HasCode() {
			return
		}
		function := u.newScope(e)
		function.body = &body{unit: u, root: function}
		for _, r := range function.Ranges {
			if r.Start < r.End {
				ranges = append(ranges, functionRange{r, function})
			}
		}
	})
	slices.SortStableFunc(ranges, func(a, b functionRange) int { return cmp.Compare(a.Start, b.Start) })
	if u.describesOtherCode(ranges) {
		u.foreign = true
		return nil
	}
	return ranges
}

func (u *unit) rangesOf(e dwarfdata.Entry) []dwarfdata.Range {
	return slices.DeleteFunc(e.Ranges(), func(r dwarfdata.Range) bool { return !u.data.isCode(r.Start) })
}

func (u *unit) functionAt(address uint64) *Scope {
	ranges := u.functions()
	i := sort.Search(len(ranges), func(i int) bool { return ranges[i].Start > address }) - 1
	if i < 0 || !ranges[i].Contains(address) {
		return nil
	}
	ranges[i].function.body.expand()
	return ranges[i].function
}

// FunctionAt returns the out-of-line function whose code holds address, or nil.
func (d *Data) FunctionAt(address uint64) *Scope {
	if u := d.unitAt(address); u != nil {
		return u.functionAt(address)
	}
	return nil
}

func (b *body) expand() {
	if b.expanded {
		return
	}
	b.expanded = true
	open := []*Scope{b.root} // by depth
	b.root.Entry.Walk(func(e dwarfdata.Entry, depth int) bool {
		if depth > maxScopeDepth || e.Tag() != dwarf.TagInlinedSubroutine && e.Tag() != dwarf.TagLexDwarfBlock {
			return false
		}
		parent := open[depth-1]
		scope := b.unit.newScope(e)
		scope.Parent, scope.body = parent, b
		parent.children = append(parent.children, scope)
		if scope.IsInlined() {
			b.inlined = append(b.inlined, scope)
		}
		open = append(open[:depth], scope)
		return true
	})
}

// IsInlined reports whether the scope is an inlined copy of a function.
func (s *Scope) IsInlined() bool { return s.Entry.Tag() == dwarf.TagInlinedSubroutine }

func (s *Scope) isBlock() bool { return s.Entry.Tag() == dwarf.TagLexDwarfBlock }

// Function is the innermost function, inlined or not, that is or holds s.
func (s *Scope) Function() *Scope {
	for s.isBlock() {
		s = s.Parent
	}
	return s
}

// Outermost is the out-of-line function that is or holds s.
func (s *Scope) Outermost() *Scope { return s.body.root }

// Symbol names a function's scope; see SymbolOf.
func (s *Scope) Symbol() string { return SymbolOf(s.Entry) }

// Contains reports whether address is part of the scope's code.
func (s *Scope) Contains(address uint64) bool {
	return slices.ContainsFunc(s.Ranges, func(r dwarfdata.Range) bool { return r.Contains(address) })
}

// innermost returns the deepest scope at address, or s itself.
func (s *Scope) innermost(address uint64) *Scope {
	for _, child := range s.children {
		if child.Contains(address) {
			return child.innermost(address)
		}
		// A block without code of its own only groups others.
		if child.isBlock() && !child.Entry.HasCode() {
			if inner := child.innermost(address); inner != child {
				return inner
			}
		}
	}
	return s
}

// Start is where a function's scope is entered. Its Address is 0 if it has no code.
func (s *Scope) Start() dwarfdata.Position { return s.start }

func (u *unit) newScope(e dwarfdata.Entry) *Scope {
	s := &Scope{Entry: e, Ranges: u.rangesOf(e)}
	if len(s.Ranges) > 0 {
		s.start.Address = s.Ranges[0].Start
	}
	switch entry := e.Attr(dwarf.AttrEntrypc); {
	case !entry.Exists() && len(s.Ranges) > 1 && e.Tag() == dwarf.TagSubprogram:
		// gcc lists the entry's range first, but clang may list it last.
		isEntry := func(r dwarfdata.Range) bool { return u.data.pieceAt(r.Start) != symname.Cold }
		s.start.Address = s.Ranges[max(0, slices.IndexFunc(s.Ranges, isEntry))].Start
	case entry.IsConstant():
		s.start.Address += entry.Number
	case entry.Exists():
		s.start = dwarfdata.Position{Address: entry.Address(), View: uint32(e.Attr(attrGNUEntryView).Number)}
	}
	return s
}

// Declared is where a function is defined in the source.
func (s *Scope) Declared() (path string, line int) {
	u := s.body.unit
	file := s.Entry.Inherited(dwarf.AttrDeclFile)
	path = u.data.pathOf(file)
	if path != "" && file.Unit().Outer() != u.raw {
		path = u.ownSpelling(path)
	}
	if path == "" {
		// Go names no file for a function that it inlines.
		if row, ok := u.rowAt(s.Start().Address); ok {
			path = u.path(row.File)
		}
	}
	return path, int(s.Entry.Inherited(dwarf.AttrDeclLine).Number)
}

func (s *Scope) isSameFunction(other *Scope) bool {
	return s.Entry.Declaration() == other.Entry.Declaration()
}

// isRejoinedPart reports whether s is no call, but the second half of a function
// that gcc split and then inlined again. Such a call stands at the declaration.
func (s *Scope) isRejoinedPart() bool {
	if !s.IsInlined() || !s.body.unit.hasMarkers() {
		return false
	}
	line := s.Entry.Attr(dwarf.AttrCallLine)
	if line.Number == 0 {
		return s.isSameFunction(s.Parent.Function())
	}
	path, _ := s.Declared()
	return line.Number == s.Entry.Inherited(dwarf.AttrDeclLine).Number &&
		s.Entry.Attr(dwarf.AttrCallColumn).Number == s.Entry.Inherited(dwarf.AttrDeclColumn).Number &&
		isSameFile(s.body.unit.data.pathOf(s.Entry.Attr(dwarf.AttrCallFile)), path)
}

// isOptimized goes by the call sites that clang describes only then, and for
// Rust by inlining.
func (b *body) isOptimized() bool {
	const attrGNUAllCallSites dwarf.Attr = 0x2117
	e := b.root.Entry
	switch LanguageOf(e) {
	case Rust:
		return len(b.inlined) > 0
	case Go:
		return !strings.Contains(Producer(e.Unit), " -N")
	}
	return b.unit.hasMarkers() || IsFromLLVM(e.Unit) && (e.Flag(dwarf.AttrCallAllCalls) || e.Flag(attrGNUAllCallSites))
}

// IsOptimized reports whether the out-of-line function around s shows signs of optimisation.
func (s *Scope) IsOptimized() bool { return s.body.isOptimized() }

// IsInlinedCall is IsInlined, except for a part that was put back into its own function.
func (s *Scope) IsInlinedCall() bool {
	for s.isRejoinedPart() {
		s = s.Parent.Function()
	}
	return s.IsInlined()
}

// HasSignature is false where an absent type does not mean void: in assembly
// code, and in the minimal debug info of -g1.
func (s *Scope) HasSignature() bool {
	unit := s.Entry.Declaration().Unit
	if isAssembly(unit.Root()) {
		return false
	}
	if s.Entry.Type().Exists() || s.Entry.Inherited(dwarf.AttrPrototyped).Exists() {
		return true
	}
	for e := range unit.Root().Children() {
		if e.Tag() == dwarf.TagBaseType || e.Tag() == dwarf.TagImportedUnit {
			return true
		}
	}
	return LanguageOf(s.Entry) == Go
}
