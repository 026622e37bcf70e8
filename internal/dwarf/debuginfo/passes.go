package debuginfo

import (
	"cmp"
	"slices"

	"utrace/internal/binary/isa"
	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/dwarfdata"
)

// Passes are points that together are passed once each time that a line runs.
type Passes struct {
	Points []Point
	// Doubtful is set if optimisation may have left no such points, so that these
	// are the nearest. Only gcc says where statements start; others mark code.
	Doubtful bool
	// Optimized is set where a vectorised loop or merged statements, which leave
	// no sign in the debug info, may make the passes differ from the source's.
	Optimized bool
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
	for _, statement := range slices.Concat(s.lines[line], s.unmarked(line)) {
		u := statement.unit
		if u.isForeign() {
			continue
		}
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
		if scope.MayHaveCopies() && slices.ContainsFunc(rows[scope], func(c candidate) bool { return c.IsEntry }) {
			entries := slices.DeleteFunc(scope.allEntries(), func(p Point) bool {
				return s.within != nil && !s.within[p.Function]
			})
			passes.Points = append(passes.Points, entries...)
			copies, i = slices.DeleteFunc(copies, scope.IsDeclaredWith), -1
		}
	}
	for _, scope := range copies {
		if scope.body.unit.hasMarkers() && rows[scope][0].row.IsStatement {
			passes.addMarked(scope, rows[scope])
			passes.Optimized = passes.Optimized || !rows[scope][0].IsEntry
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
			return other.row.Column == row.row.Column && slices.Contains(first, other.Address) &&
				b.isInterrupted(other, row)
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
