package dwarfdata

import (
	"debug/dwarf"

	"utrace/internal/binary/cursor"
)

// Range is the link-time addresses from Start up to End.
type Range struct{ Start, End uint64 }

// Contains reports whether address lies in the range.
func (r Range) Contains(address uint64) bool { return address >= r.Start && address < r.End }

// The kinds of entry in a DWARF 5 location list. Range lists have the same
// ones, less listDefault.
const (
	listEnd = iota
	listBaseIndex
	listIndexIndex
	listIndexLength
	listOffsetPair
	listDefault
	listBase
	listStartEnd
	listStartLength
)

// Ranges returns the entry's code in the order given, empty ranges included.
func (e Entry) Ranges() []Range {
	if !e.HasCode() {
		return nil
	}
	if list := e.Attr(dwarf.AttrRanges); list.Exists() {
		return e.Unit.rangeList(list)
	}
	low, high := e.Attr(dwarf.AttrLowpc), e.Attr(dwarf.AttrHighpc)
	switch start := low.Address(); {
	case !high.Exists():
		return nil
	case high.IsConstant():
		return []Range{{start, start + high.Number}}
	default:
		return []Range{{start, high.Address()}}
	}
}

func (u *Unit) rangeList(v Value) []Range {
	data, section, offset := u.data, Rnglists, v.Number
	switch {
	case u.version < 5:
		data, section, offset = u.Outer().data, Ranges, offset+u.base().ranges
	case v.form == formRnglistx:
		offset = u.base().rnglists + u.indexedOffset(Rnglists, u.base().rnglists, v.Number)
	}
	list := listReader{unit: u, section: section, Cursor: data.at(section, offset), base: u.base().address}
	var ranges []Range
	for r, ok := list.next(); ok; r, ok = list.next() {
		ranges = append(ranges, r)
	}
	if list.Failed() {
		data.damaged(section, offset)
	}
	return ranges
}

// listReader reads the address ranges of a range list or a location list.
type listReader struct {
	cursor.Cursor
	unit    *Unit
	section Section
	base    uint64
}

func (l *listReader) next() (Range, bool) {
	if l.section == Ranges || l.section == Loc && !l.unit.data.isSplit {
		return l.nextPair()
	}
	for {
		kind := l.U8()
		if l.section == Rnglists && kind >= listDefault {
			kind++
		}
		switch kind {
		case listEnd:
			return Range{}, false
		case listBaseIndex:
			l.base = l.indexed()
		case listBase:
			l.base = l.U64()
		default:
			r := l.bounds(kind)
			return r, !l.Failed()
		}
	}
}

func (l *listReader) bounds(kind uint8) Range {
	switch kind {
	case listIndexIndex:
		return Range{l.indexed(), l.indexed()}
	case listIndexLength:
		start := l.indexed()
		if l.section == Loc {
			return Range{start, start + uint64(l.U32())} // GNU's split DWARF 4
		}
		return Range{start, start + l.ULEB()}
	case listOffsetPair:
		return Range{l.base + l.ULEB(), l.base + l.ULEB()}
	case listDefault:
		return Range{0, ^uint64(0)}
	case listStartEnd:
		return Range{l.U64(), l.U64()}
	case listStartLength:
		start := l.U64()
		return Range{start, start + l.ULEB()}
	}
	l.Fail()
	return Range{}
}

func (l *listReader) indexed() uint64 { return l.unit.IndexedAddress(l.ULEB()) }

func (l *listReader) nextPair() (Range, bool) {
	for {
		switch start, end := l.U64(), l.U64(); {
		case start == 0 && end == 0:
			return Range{}, false
		case start == ^uint64(0):
			l.base = end
		default:
			return Range{l.base + start, l.base + end}, !l.Failed()
		}
	}
}

// UnitRange is code that belongs to one unit.
type UnitRange struct {
	Range
	offset uint64
}

// Unit reads the unit, or returns nil if it is damaged.
func (d *Data) Unit(r UnitRange) *Unit { return d.unitAt(Info, r.offset) }

// IndexedRanges reads .debug_aranges, which may leave out any unit.
func (d *Data) IndexedRanges() []UnitRange {
	var ranges []UnitRange
	for c := d.at(Aranges, 0); c.More(); {
		start := c.Offset()
		set, wide := c.Unit()
		set.U16() // version
		offset := set.SectionOffset(wide)
		set.U16() // sizes of an address and a segment
		set.Skip(-(set.Offset() - start) % (2 * addressSize))
		for set.More() {
			if address, length := set.U64(), set.U64(); length != 0 {
				ranges = append(ranges, UnitRange{Range{address, address + length}, offset})
			}
		}
	}
	return ranges
}

// RootRanges asks every unit for its code.
func (d *Data) RootRanges() []UnitRange {
	var ranges []UnitRange
	for _, unit := range d.Units() {
		for _, r := range unit.Root().Ranges() {
			ranges = append(ranges, UnitRange{r, unit.offset})
		}
	}
	return ranges
}
