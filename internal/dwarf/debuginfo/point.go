package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"utrace/internal/dwarf/dwarfdata"
)

// Point is a place in the code, seen as part of one copy of a function.
type Point struct {
	dwarfdata.Position
	// Function is that copy, inlined or not. It is nil where DWARF has only lines.
	Function *Scope
	// IsEntry is set if the point stands for a call of Function.
	IsEntry bool
	// Detached is set if the point is in one of several copies of Function,
	// and the debug info does not say in which.
	Detached bool
	File     string
	Line     int
}

// PointAt is the point just before the instruction at address, as a debugger
// that stopped there sees it. At a function's start it is the function's entry.
func (d *Data) PointAt(address uint64) Point {
	point := Point{Position: dwarfdata.Position{Address: address, View: dwarfdata.LastView}}
	u := d.unitAt(address)
	if u == nil || u.isForeign() {
		return point
	}
	if function := u.functionAt(address); function != nil {
		if address == function.Start().Address {
			return function.entryPoint()
		}
		point.Function = function.innermost(address).Function()
	}
	if row, ok := u.rowAt(address); ok {
		point.File, point.Line = u.path(row.File), int(row.Line)
	}
	return point
}

func (s *Scope) entryPoint() Point {
	point := Point{Position: s.Start(), Function: s, IsEntry: true}
	point.File, point.Line = s.Declared()
	return point
}

// AfterPrologue returns the later point at which the parameters of the function
// that p enters are in its frame, if that is passed exactly once per call. In
// optimised code there is no such point.
func (p Point) AfterPrologue() (Point, bool) {
	if !p.IsEntry || p.Function.IsInlined() || p.Function.body.isOptimized() {
		return p, false
	}
	end := p.Function.PrologueEnd()
	if end == p.Address || !p.Function.body.controlFlow().followsOnce(p.Address, end) {
		return p, false
	}
	p.Position = dwarfdata.Position{Address: end}
	return p, true
}

// Scopes lists the blocks of Function that are open at the point, from the
// innermost outwards, and last Function itself.
func (p Point) Scopes() []*Scope {
	scopes := []*Scope{p.Function}
	for block := p.Function; !p.IsEntry; {
		block = block.blockAt(p)
		if block == nil {
			break
		}
		scopes = append(scopes, block)
	}
	slices.Reverse(scopes)
	return scopes
}

func (s *Scope) blockAt(p Point) *Scope {
	for _, child := range s.children {
		if child.isBlock() && (child.Contains(p.Address) || !child.Entry.HasCode() && child.blockAt(p) != nil) {
			return child
		}
	}
	return nil
}

// pointOf places a statement's row in the copy of the function that it is part of.
func (b *body) pointOf(row dwarfdata.Row) Point {
	point := Point{Position: row.Position(), File: b.unit.path(row.File), Line: int(row.Line)}
	point.Function = b.root.innermost(row.Address).Function()
	if b.unit.hasMarkers() {
		b.attribute(&point)
	} else {
		point.View = dwarfdata.LastView
		if next := b.unit.pastPadding(row.Address); next != row.Address {
			if after, _ := b.unit.rowAt(next); after.Line == row.Line {
				point.Address = next
			}
		}
	}
	start := point.Function.Start()
	if point.Position == start ||
		point.Address == start.Address && !b.unit.hasMarkers() && !point.Function.IsInlined() {
		point.Position, point.IsEntry = start, true
	}
	return point
}

// sourceFunction is a function of the source with its copies in one body.
type sourceFunction struct {
	path   string
	line   int
	copies []*Scope
}

// attribute corrects point.Function. A marker is no instruction, so the scope of
// the instruction at its address may well be that of a caller or a callee.
func (b *body) attribute(point *Point) {
	copies := b.copiesAround(point.File, point.Line)
	for scope := point.Function; scope != nil; scope = scope.Parent {
		notYet := scope.IsInlined() && point.Address == scope.Start().Address && point.Before(scope.Start())
		switch {
		case scope.isBlock() || notYet:
		case len(copies) == 0 || slices.Contains(copies, scope) || scope.isLambdaAround(point):
			isLater := func(c *Scope) bool { return c != scope && c.isEnteredAfter(scope, point.Position) }
			if !slices.ContainsFunc(copies, isLater) {
				point.Function = scope
				return
			}
		}
	}
	if len(copies) == 0 {
		point.Function = b.root
		return
	}
	point.Function = slices.MinFunc(copies, func(a, b *Scope) int {
		byDistance := cmp.Compare(a.distanceTo(point.Position), b.distanceTo(point.Position))
		return cmp.Or(byDistance, cmp.Compare(b.Start().View, a.Start().View))
	})
	point.Detached = len(copies) > 1 && point.Function.distanceTo(point.Position) > adjacent
}

// isEnteredAfter reports whether s starts at the position's address, no later
// than the position and later than other.
func (s *Scope) isEnteredAfter(other *Scope, position dwarfdata.Position) bool {
	start := s.Start()
	return start.Address == position.Address && !position.Before(start) &&
		(other.Start().Address != start.Address || other.Start().Before(start))
}

const adjacent = 1

// distanceTo is 0 if s was entered at this very address, and adjacent if its
// code ends or goes on there.
func (s *Scope) distanceTo(position dwarfdata.Position) uint64 {
	distance := ^uint64(0)
	if start := s.Start(); start.Address == position.Address {
		if position.Before(start) {
			return distance
		}
		return 0
	}
	for _, r := range s.Ranges {
		distance = min(distance, adjacent+max(r.Start, position.Address)-min(r.End, position.Address))
	}
	return distance
}

// Lambdas lie inside other functions' lines, so only their code shows their extent.
func (s *Scope) isLambda() bool {
	return s.Entry.Declaration().Flag(dwarf.AttrArtificial) && s.Entry.Name() == "operator()"
}

func (s *Scope) isLambdaAround(point *Point) bool {
	if !s.isLambda() {
		return false
	}
	path, line := s.Declared()
	return isSameFile(path, point.File) && line <= point.Line
}

// copiesAround returns the copies of the last function declared up to that line.
func (b *body) copiesAround(path string, line int) []*Scope {
	if b.sources == nil {
		b.listSources()
	}
	var best sourceFunction
	for _, function := range b.sources {
		if function.line <= line && function.line > best.line && isSameFile(function.path, path) {
			best = function
		}
	}
	return best.copies
}

func (b *body) listSources() {
	b.sources = []sourceFunction{}
	for _, scope := range append([]*Scope{b.root}, b.inlined...) {
		if scope.isLambda() {
			continue
		}
		path, line := scope.Declared()
		i := slices.IndexFunc(b.sources, func(f sourceFunction) bool {
			return f.line == line && isSameFile(f.path, path)
		})
		if i < 0 {
			i, b.sources = len(b.sources), append(b.sources, sourceFunction{path: path, line: line})
		}
		b.sources[i].copies = append(b.sources[i].copies, scope)
	}
}
