package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"utrace/internal/dwarfdata"
	"utrace/internal/isa"
	"utrace/internal/symname"
)

// Passes are points that together are passed once each time that a line runs.
type Passes struct {
	Points []Point
	// Doubtful is set if optimisation may have left no such points, so that these
	// are the nearest. Only gcc says where statements start; others mark code.
	Doubtful bool
}

// candidate is a row of the line, placed in its copy of the function.
type candidate struct {
	Point
	row dwarfdata.Row
}

// Passes chooses among a line's rows. A line has one for each of its statements,
// again after each interruption by another line, and in each copy of its code.
func (s *Source) Passes(line int) Passes {
	var passes Passes
	var copies []*Scope
	rows := map[*Scope][]candidate{}
	for _, statement := range s.lines[line] {
		u := statement.unit
		function := u.data.FunctionAt(statement.row.Address)
		if function == nil {
			passes.addUnscoped(statement)
			continue
		}
		if function.body.unit != u {
			continue // a copy that the linker dropped
		}
		point := function.body.pointOf(statement.row)
		if s.within != nil && !s.within[point.Function] || point.IsEntry && point.Function.isSecondHalf() {
			continue
		}
		if rows[point.Function] == nil {
			copies = append(copies, point.Function)
		}
		rows[point.Function] = append(rows[point.Function], candidate{point, statement.row})
	}
	// Compilers disagree on which line opens a function, even between its copies.
	for i := 0; i < len(copies); i++ {
		scope := copies[i]
		if scope.Entry.Attr(dwarf.AttrAbstractOrigin).Exists() && slices.ContainsFunc(rows[scope], func(c candidate) bool { return c.IsEntry }) {
			entries := slices.DeleteFunc(scope.allEntries(), func(p Point) bool { return s.within != nil && !s.within[p.Function] })
			passes.Points, copies, i = append(passes.Points, entries...), slices.DeleteFunc(copies, scope.isDeclaredWith), -1
		}
	}
	for _, scope := range copies {
		if scope.body.unit.hasMarkers() {
			passes.addMarked(scope, rows[scope])
		} else {
			passes.addFirst(scope.body, rows[scope])
		}
	}
	slices.SortFunc(passes.Points, func(a, b Point) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.View, b.View))
	})
	return passes
}

// addUnscoped takes a line's first row in each function that DWARF does not describe.
func (p *Passes) addUnscoped(s statement) {
	start, end, _ := s.unit.data.Unwinding().Range(s.row.Address)
	if slices.ContainsFunc(p.Points, func(other Point) bool { return other.Address >= start && other.Address < end }) {
		p.Doubtful = true
		return
	}
	p.Points = append(p.Points, Point{Position: s.row.Position(), File: s.unit.path(s.row.File), Line: int(s.row.Line)})
}

// isSecondHalf reports whether s is what gcc split off a function, whose opening
// line has then run already.
func (s *Scope) isSecondHalf() bool {
	if s.IsInlined() {
		return s.isRejoinedPart()
	}
	return s.Piece() == symname.Tail
}

// addFirst takes the rows that control reaches before any other of the line.
func (p *Passes) addFirst(b *body, rows []candidate) {
	p.Doubtful = p.Doubtful || b.isOptimized()
	rows = slices.CompactFunc(rows, func(a, b candidate) bool { return a.Address == b.Address })
	if len(rows) == 1 {
		p.Points = append(p.Points, rows[0].Point)
		return
	}
	f := b.controlFlow()
	first := f.firstOf(addressesOf(rows))
	isFirst := func(n node) bool { return slices.Contains(first, n.address) }
	// A loop's header counts once each time that the loop starts, as in gdb.
	isHeader := func() bool {
		return slices.ContainsFunc(f.nodes, func(n node) bool {
			if n.flow != isa.Branch {
				return false
			}
			row, _ := b.unit.rowAt(n.address)
			return row.Line == rows[0].row.Line && row.File == rows[0].row.File && f.leavesLoop(n, isFirst)
		})
	}
	for _, row := range rows {
		repeats := row.row.Column != 0 && slices.ContainsFunc(rows, func(other candidate) bool {
			return other.row.Column == row.row.Column && slices.Contains(first, other.Address) && b.isInterrupted(other, row)
		})
		switch {
		case slices.Contains(first, row.Address):
			p.Points = append(p.Points, row.Point)
			p.Doubtful = p.Doubtful || slices.ContainsFunc(first, func(other uint64) bool {
				return other != row.Address && f.leads(other, row.Address, node.goesBack)
			})
		case repeats && b.isOptimized():
			// The same expression again: a peeled or unrolled loop, or merely
			// reordered code. In a loop of its own it must be another pass.
			if f.leads(row.Address, row.Address, isFirst) && !isHeader() {
				p.Points, first = append(p.Points, row.Point), append(first, row.Address)
			}
		}
	}
}

// isInterrupted reports whether another line's statement lies between two rows.
func (b *body) isInterrupted(one, other candidate) bool {
	u := b.unit
	between := u.rows()[u.firstRowFrom(min(one.Address, other.Address)):]
	for _, row := range between {
		if row.Address >= max(one.Address, other.Address) {
			break
		}
		if row.IsStatement && row.Line != one.row.Line {
			return true
		}
	}
	return false
}

// addMarked takes the markers of the line's first statement. gcc copies a marker
// with its code, but a macro's statements all have one position, so a marker
// counts only where control comes to it from another line.
func (p *Passes) addMarked(scope *Scope, rows []candidate) {
	rows = slices.DeleteFunc(rows, scope.body.isRepeated)
	column := slices.MinFunc(rows, func(a, b candidate) int { return cmp.Compare(a.row.Column, b.row.Column) }).row.Column
	first := slices.DeleteFunc(slices.Clone(rows), func(c candidate) bool { return c.row.Column != column })
	if len(first) > 1 {
		fresh := scope.freshMarkers(rows)
		if kept := slices.DeleteFunc(slices.Clone(first), func(c candidate) bool { return !fresh[c.Position] }); len(kept) > 0 {
			first = kept
		}
	}
	// Where gcc lost the first statement's marker, a later one has to stand in.
	if len(first) < len(rows) {
		reached := scope.body.controlFlow().firstOf(addressesOf(rows))
		for _, marker := range rows {
			if slices.Contains(reached, marker.Address) && !slices.Contains(addressesOf(first), marker.Address) {
				first, p.Doubtful = append(first, marker), true
			}
		}
	}
	for _, marker := range first {
		p.Points = append(p.Points, marker.Point)
		p.Doubtful = p.Doubtful || scope.body.mayPrecedeJoin(marker.row)
	}
}

func addressesOf(rows []candidate) []uint64 {
	addresses := make([]uint64, len(rows))
	for i, row := range rows {
		addresses[i] = row.Address
	}
	return addresses
}

// freshMarkers finds the markers of a line that can follow another line's.
func (s *Scope) freshMarkers(line []candidate) map[dwarfdata.Position]bool {
	b, f := s.body, s.body.controlFlow()
	own := map[dwarfdata.Position]bool{}
	for _, marker := range line {
		own[marker.Position] = true
	}
	fresh := map[dwarfdata.Position]bool{}
	// At these instructions, the last marker passed is not one of the line.
	starts := append([]int{f.entry}, f.unreferenced...)
	firstAt := map[uint64]dwarfdata.Position{}
	var previous dwarfdata.Row
	var markers []dwarfdata.Row
	for _, marker := range b.allMarkers() {
		if own[marker.Position] || !s.encloses(marker.Function) {
			markers = append(markers, marker.row)
		}
	}
	for i, row := range markers {
		if i == 0 || previous.Address != row.Address {
			firstAt[row.Address] = row.Position()
		} else if !own[previous.Position()] {
			fresh[row.Position()] = true
		}
		isLast := i+1 == len(markers) || markers[i+1].Address != row.Address
		if n := f.index(row.Address); isLast && !own[row.Position()] && n >= 0 {
			starts = f.appendSuccessors(starts, n)
		}
		previous = row
	}
	f.explore(starts, func(i int) bool {
		position, marked := firstAt[f.nodes[i].address]
		fresh[position] = true
		return !marked
	})
	return fresh
}

// isRepeated reports whether a marker comes again at its address, after another
// line's. That is what is left where gcc copied code into two paths and rejoined them.
func (b *body) isRepeated(marker candidate) bool {
	interrupted := false
	for _, row := range b.unit.rowsAt(marker.Address) {
		switch {
		case !row.IsStatement || row.View <= marker.row.View:
		case row.File != marker.row.File || row.Line != marker.row.Line:
			interrupted = true
		case interrupted && row.Column == marker.row.Column && b.pointOf(row).Function == marker.Function:
			return true
		}
	}
	return false
}

func (b *body) allMarkers() []candidate {
	if b.markers == nil {
		for row := range b.rows() {
			if row.IsStatement {
				b.markers = append(b.markers, candidate{b.pointOf(row), row})
			}
		}
		b.markers = slices.DeleteFunc(b.markers, b.isRepeated)
	}
	return b.markers
}

// encloses reports whether inner is inlined, at any depth, in s.
func (s *Scope) encloses(inner *Scope) bool {
	for inner = inner.Parent; inner != nil; inner = inner.Parent {
		if inner == s {
			return true
		}
	}
	return false
}

// mayPrecedeJoin reports whether a marker stands where paths join, with no code of
// its line after it. It may then end one path, as a return does before a shared
// epilogue, while a probe there fires on all.
func (b *body) mayPrecedeJoin(marker dwarfdata.Row) bool {
	f := b.controlFlow()
	i := f.index(marker.Address)
	if i <= 0 || !f.nodes[i].isTarget || !f.fallsThrough(i-1) || f.nodes[i-1].isNop {
		return false
	}
	for first := i; i == first || f.fallsThrough(i-1) && !f.nodes[i-1].jumps() && !f.nodes[i].isTarget; i++ {
		if row, _ := b.unit.rowAt(f.nodes[i].address); row.Line == marker.Line && row.File == marker.File {
			return false
		}
	}
	return true
}
