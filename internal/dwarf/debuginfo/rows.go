package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"iter"
	"slices"
	"sort"

	"utrace/internal/dwarf/dwarfdata"
)

// liveRows leaves out the sequences of functions that the linker dropped.
func (u *unit) liveRows() iter.Seq[dwarfdata.Row] {
	return func(yield func(dwarfdata.Row) bool) {
		table := u.table()
		if table == nil {
			return
		}
		starting, live := true, false
		for row := range table.Rows() {
			if starting {
				live = u.data.isCode(row.Address)
			}
			starting = row.EndsSequence
			if live && !yield(row) {
				return
			}
		}
	}
}

// readRows sorts by address, and keeps the order of rows at one address.
func (u *unit) readRows() []dwarfdata.Row {
	if u.table() == nil {
		return nil
	}
	type span struct{ start, end int }
	rows := make([]dwarfdata.Row, 0, u.table().EstimatedRows())
	var sequences []span
	start := 0
	for row := range u.liveRows() {
		if !row.EndsSequence {
			rows = append(rows, row)
			continue
		}
		// Rows at the very end describe no code of this sequence.
		for len(rows) > start && rows[len(rows)-1].Address == row.Address {
			rows = rows[:len(rows)-1]
		}
		if len(rows) > start {
			rows = append(rows, row)
			sequences, start = append(sequences, span{start, len(rows)}), len(rows)
		}
	}
	byAddress := func(a, b span) int { return cmp.Compare(rows[a.start].Address, rows[b.start].Address) }
	if slices.IsSortedFunc(sequences, byAddress) {
		return rows[:start]
	}
	slices.SortStableFunc(sequences, byAddress)
	sorted := make([]dwarfdata.Row, 0, start)
	for _, sequence := range sequences {
		sorted = append(sorted, rows[sequence.start:sequence.end]...)
	}
	return sorted
}

func (u *unit) firstRowFrom(address uint64) int {
	rows := u.rows()
	return sort.Search(len(rows), func(i int) bool { return rows[i].Address >= address })
}

func (u *unit) rowsAt(address uint64) []dwarfdata.Row {
	return u.rows()[u.firstRowFrom(address):max(u.firstRowFrom(address), u.firstRowFrom(address+1))]
}

// rowAt returns the row that describes the instruction at address.
func (u *unit) rowAt(address uint64) (dwarfdata.Row, bool) {
	i := u.firstRowFrom(address+1) - 1
	if i < 0 || u.rows()[i].EndsSequence {
		return dwarfdata.Row{}, false
	}
	return u.rows()[i], true
}

// rows yields the rows that start in the function's code.
func (b *body) rows() iter.Seq[dwarfdata.Row] {
	return func(yield func(dwarfdata.Row) bool) {
		for _, r := range b.root.Ranges {
			for _, row := range b.unit.rows()[b.unit.firstRowFrom(r.Start):] {
				if row.Address >= r.End {
					break
				}
				if !row.EndsSequence && !yield(row) {
					return
				}
			}
		}
	}
}

// Frame is one function that is active at an address.
type Frame struct {
	// Function is a symbol, so it may be mangled. It is "" in assembly code.
	Function, File string
	Line           int
}

// Frames lists the inlined calls at address from the innermost outwards, and
// last the out-of-line function. It is nil if the debug info does not cover address.
func (d *Data) Frames(address uint64) []Frame {
	u := d.unitAt(address)
	if u == nil {
		return nil
	}
	var frame Frame
	if row, ok := u.rowAt(address); ok {
		frame.File, frame.Line = u.path(row.File), int(row.Line)
	}
	return u.framesFrom(frame, address)
}

// FramesAt is Frames for many addresses, which must be sorted. It reads each line
// table once and keeps none, so it takes a fraction of the memory.
func (d *Data) FramesAt(addresses []uint64) map[uint64][]Frame {
	byUnit := map[*unit][]uint64{}
	for _, address := range addresses {
		if u := d.unitAt(address); u != nil {
			byUnit[u] = append(byUnit[u], address)
		}
	}
	frames := map[uint64][]Frame{}
	for u, wanted := range byUnit {
		places := make([]Frame, len(wanted))
		next, before := 0, dwarfdata.Row{EndsSequence: true}
		for row := range u.liveRows() {
			if before.EndsSequence {
				next, _ = slices.BinarySearch(wanted, row.Address)
			}
			for ; next < len(wanted) && wanted[next] < row.Address; next++ {
				places[next] = Frame{File: u.path(before.File), Line: int(before.Line)}
			}
			before = row
		}
		for i, address := range wanted {
			frames[address] = u.framesFrom(places[i], address)
		}
	}
	return frames
}

// framesFrom completes the innermost frame, which has its place, and adds the others.
func (u *unit) framesFrom(frame Frame, address uint64) []Frame {
	d, function := u.data, u.functionAt(address)
	if function == nil && (frame.File == "" || u.isForeign()) {
		return nil
	}
	if function == nil {
		return []Frame{frame}
	}
	var frames []Frame
	for scope := function.innermost(address).Function(); ; scope = scope.Parent.Function() {
		frame.Function = scope.Symbol()
		frames = append(frames, frame)
		if scope.Parent == nil {
			return frames
		}
		file, line := scope.Entry.Attr(dwarf.AttrCallFile), scope.Entry.Attr(dwarf.AttrCallLine)
		frame = Frame{File: d.pathOf(file), Line: int(line.Number)}
	}
}

// PrologueEnd is the first address at which an out-of-line function has set up
// its frame and stored its parameters. It may be the function's start.
func (s *Scope) PrologueEnd() uint64 {
	start := s.Start().Address
	var second uint64
	seen := 0
	for row := range s.body.rows() {
		if row.PrologueEnd {
			return row.Address
		}
		// gcc sets no flag, but gives the prologue one row.
		seen++
		if seen == 2 {
			second = row.Address
		}
	}
	return max(start, second)
}
