package debuginfo

import (
	"cmp"
	"slices"

	"utrace/internal/dwarf/dwarfdata"
)

// addMarked takes the markers of the line's first statement. gcc copies a marker
// with its code, but a macro's statements all have one position, so a marker
// counts only where control comes to it from another line.
func (p *Passes) addMarked(scope *Scope, rows []candidate) {
	rows = slices.DeleteFunc(rows, scope.body.isRepeated)
	byColumn := func(a, b candidate) int { return cmp.Compare(a.row.Column, b.row.Column) }
	column := slices.MinFunc(rows, byColumn).row.Column
	first := slices.DeleteFunc(slices.Clone(rows), func(c candidate) bool { return c.row.Column != column })
	if len(first) > 1 {
		first = p.startingPasses(scope, rows, first)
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
		p.Doubtful = p.Doubtful || scope.body.mayPrecedeJoin(marker.row) || scope.body.isInOwnLoop(marker.row)
	}
}

// startingPasses keeps those of markers that control reaches from an earlier line.
// One that follows only later lines is a second pass, or else the scheduler has
// moved their markers up into this line's code; a loop of its own decides.
func (p *Passes) startingPasses(scope *Scope, line, markers []candidate) []candidate {
	afterEarlier := scope.freshMarkers(line, func(other candidate) bool {
		return other.Function != scope || other.Line < line[0].Line
	})
	kept := slices.DeleteFunc(slices.Clone(markers), func(c candidate) bool { return !afterEarlier[c.Position] })
	if len(kept) == 0 || len(kept) == len(markers) {
		return markers
	}
	afterAny := scope.freshMarkers(line, func(candidate) bool { return true })
	for _, marker := range markers {
		if afterAny[marker.Position] && !afterEarlier[marker.Position] {
			p.Doubtful = true
			addresses := addressesOf(kept)
			isKept := func(n node) bool { return slices.Contains(addresses, n.address) }
			if !slices.Contains(addresses, marker.Address) &&
				scope.body.controlFlow().leads(marker.Address, marker.Address, isKept) {
				kept = append(kept, marker)
			}
		}
	}
	return kept
}

func addressesOf(rows []candidate) []uint64 {
	addresses := make([]uint64, len(rows))
	for i, row := range rows {
		addresses[i] = row.Address
	}
	return addresses
}

// freshMarkers finds the markers of a line that can follow another that ends a pass.
func (s *Scope) freshMarkers(line []candidate, endsPass func(candidate) bool) map[dwarfdata.Position]bool {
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
		if own[marker.Position] || !s.encloses(marker.Function) && endsPass(marker) {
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

// lacksMarkers reports whether gcc marked none of the function's own statements.
func (b *body) lacksMarkers() bool {
	if b.unmarked == nil {
		b.unmarked = new(b.unit.hasMarkers())
		for row := range b.rows() {
			if !*b.unmarked {
				break
			}
			*b.unmarked = !row.IsStatement || b.opensAt(int(row.Line)) || b.pointOf(row).Function != b.root
		}
	}
	return *b.unmarked
}

// opensAt reports whether the function's first row is of that line.
func (b *body) opensAt(line int) bool {
	rows := b.unit.rowsAt(b.root.Start().Address)
	return len(rows) > 0 && int(rows[0].Line) == line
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

// isInOwnLoop reports whether a marker of a loop's header lies inside the loop,
// and so is passed on every turn.
func (b *body) isInOwnLoop(marker dwarfdata.Row) bool {
	f := b.controlFlow()
	return slices.ContainsFunc(f.nodes, func(n node) bool {
		if !n.goesBack() || n.target > marker.Address || n.address < marker.Address {
			return false
		}
		closing, _ := b.unit.rowAt(n.address)
		isOutside := func(other node) bool { return other.address < n.target || other.address > n.address }
		return closing.Line == marker.Line && closing.File == marker.File &&
			f.leads(marker.Address, marker.Address, isOutside)
	})
}
