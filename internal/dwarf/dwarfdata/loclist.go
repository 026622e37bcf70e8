package dwarfdata

import (
	"debug/dwarf"
	"iter"

	"utrace/internal/binary/cursor"
)

// LastView stands for the state at an address after all its statements' views.
const LastView = ^uint32(0)

// Position is a point in the program. Optimised code can pass several
// statements without an instruction; gcc numbers those views of one address.
type Position struct {
	Address uint64
	View    uint32
}

// Before reports whether p comes first.
func (p Position) Before(other Position) bool {
	return p.Address < other.Address || p.Address == other.Address && p.View < other.View
}

// Location is an expression that holds from Start up to End.
type Location struct {
	Start, End Position
	Expression []byte
}

// Locations yields the entry's list for attr, or its one expression.
func (e Entry) Locations(attr dwarf.Attr) iter.Seq[Location] {
	return func(yield func(Location) bool) {
		v := e.Attr(attr)
		if v.IsBlock() {
			yield(Location{End: Position{Address: ^uint64(0)}, Expression: v.Bytes})
			return
		}
		if !v.Exists() {
			return
		}
		list := e.Unit.locationList(v)
		var views cursor.Cursor
		if offset := e.Attr(attrGNULocviews); offset.Exists() && attr == dwarf.AttrLocation {
			if e.Unit.data.isSplit {
				offset.Number += e.Unit.base().loclists
			}
			views = e.Unit.data.at(list.section, offset.Number)
		}
		for r, ok := list.next(); ok; r, ok = list.next() {
			start, end := Position{r.Start, uint32(views.ULEB())}, Position{r.End, uint32(views.ULEB())}
			location := Location{start, end, list.expression()}
			if !list.Failed() && !yield(location) {
				return
			}
		}
		if list.Failed() {
			e.Unit.data.damaged(list.section, v.Number)
		}
	}
}

func (u *Unit) locationList(v Value) listReader {
	section, offset := Loclists, v.Number
	switch {
	case u.version < 5:
		section = Loc
	case v.form == formLoclistx:
		offset = u.base().loclists + u.indexedOffset(Loclists, u.base().loclists, v.Number)
	}
	return listReader{unit: u, section: section, Cursor: u.data.at(section, offset), base: u.base().address}
}

func (l *listReader) expression() []byte {
	if l.section == Loc {
		return l.Bytes(uint64(l.U16()))
	}
	return l.Bytes(l.ULEB())
}
