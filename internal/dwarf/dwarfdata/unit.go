package dwarfdata

import (
	"debug/dwarf"

	"utrace/internal/binary/cursor"
)

// Attributes and tags that GNU tools add.
const (
	attrGNUDwoName    dwarf.Attr = 0x2130
	attrGNUDwoID      dwarf.Attr = 0x2131
	attrGNURangesBase dwarf.Attr = 0x2132
	attrGNUAddrBase   dwarf.Attr = 0x2133
	attrGNULocviews   dwarf.Attr = 0x2137
	attrMIPSLinkage   dwarf.Attr = 0x2007
)

const (
	unitType         = 2
	unitSkeleton     = 4
	unitSplitCompile = 5
	unitSplitType    = 6

	addressSize = 8
)

// Unit is a compilation, partial or type unit.
type Unit struct {
	data    *Data
	section Section
	// bytes is the section up to the unit's end, so offsets are the section's.
	bytes              []byte
	offset, rootOffset uint64
	format
	abbrevOffset   uint64
	id, typeOffset uint64

	table  *abbrevTable
	bases  *bases
	traits *traits
	// skeleton is set in a split unit; full in any unit once Full has run.
	skeleton, full *Unit
	containers     []container
}

// format is what the size of a form depends on.
type format struct {
	version uint16
	wide    bool
}

func (f format) offsetSize() uint64 {
	if f.wide {
		return 8
	}
	return 4
}

// bases are the root entry's starting points in other sections.
type bases struct {
	address, addr, strOffsets, rnglists, loclists, ranges uint64
}

func (d *Data) unitAt(section Section, offset uint64) *Unit {
	key := unitKey{section, offset}
	if unit := d.units[key]; unit != nil {
		return unit
	}
	c, wide := d.contribution(section, offset)
	u := &Unit{data: d, section: section, offset: offset, format: format{version: c.U16(), wide: wide}}
	var kind, pointerSize uint8
	if u.version >= 5 {
		kind, pointerSize, u.abbrevOffset = c.U8(), c.U8(), c.SectionOffset(wide)
	} else {
		u.abbrevOffset, pointerSize = c.SectionOffset(wide), c.U8()
	}
	switch {
	case kind == unitSkeleton || kind == unitSplitCompile:
		u.id = c.U64()
	case kind == unitType || kind == unitSplitType || section == Types:
		u.id, u.typeOffset = c.U64(), c.SectionOffset(wide)
	}
	if c.Failed() || u.version < 2 || u.version > 5 || pointerSize != addressSize {
		d.damaged(section, offset)
		return nil
	}
	u.rootOffset = c.Offset()
	end := u.rootOffset + uint64(len(c.Rest()))
	u.bytes = d.prefix(section, end)[:end]
	if d.units == nil {
		d.units = map[unitKey]*Unit{}
	}
	d.units[key] = u
	return u
}

// Root is the unit's first entry.
func (u *Unit) Root() Entry { return u.EntryAt(u.rootOffset) }

// Offset is where the unit starts; references inside it count from there.
func (u *Unit) Offset() uint64 { return u.offset }

// Wide reports whether section offsets have eight bytes.
func (u *Unit) Wide() bool { return u.wide }

// EntryAtSection resolves an offset in .debug_info that an expression holds.
func (u *Unit) EntryAtSection(offset uint64) Entry { return u.data.entryAt(offset) }

func (u *Unit) base() *bases {
	if u.bases != nil {
		return u.bases
	}
	b := &bases{}
	u.bases = b
	if u.data.isSplit && u.version >= 5 {
		// Tables in a .dwo file start right after their headers.
		lengthSize := 2*u.offsetSize() - 4
		b.strOffsets, b.rnglists, b.loclists = lengthSize+4, lengthSize+8, lengthSize+8
	}
	if u.skeleton != nil {
		outer := u.skeleton.base()
		b.address, b.addr = outer.address, outer.addr
		b.ranges = u.skeleton.Root().Attr(attrGNURangesBase).Number
		return b
	}
	for attr, value := range u.Root().attributes() {
		switch attr {
		case dwarf.AttrAddrBase, attrGNUAddrBase:
			b.addr = value.Number
		case dwarf.AttrStrOffsetsBase:
			b.strOffsets = value.Number
		case dwarf.AttrRnglistsBase:
			b.rnglists = value.Number
		case dwarf.AttrLoclistsBase:
			b.loclists = value.Number
		}
	}
	b.address = u.Root().Attr(dwarf.AttrLowpc).Address()
	return b
}

// Outer is the unit that lies in the program's own debug file.
func (u *Unit) Outer() *Unit {
	if u.skeleton != nil {
		return u.skeleton
	}
	return u
}

// IndexedAddress reads an element of the unit's table in .debug_addr.
func (u *Unit) IndexedAddress(index uint64) uint64 {
	offset := u.base().addr + index*addressSize
	data := u.Outer().data
	c := data.at(Addr, offset)
	address := c.U64()
	if c.Failed() {
		data.damaged(Addr, offset)
	}
	return address
}

// indexedOffset reads an element of a table of offsets that starts at base.
func (u *Unit) indexedOffset(section Section, base, index uint64) uint64 {
	c := u.data.at(section, base+index*u.offsetSize())
	offset := c.SectionOffset(u.wide)
	if c.Failed() {
		u.data.damaged(section, base)
	}
	return offset
}

func (u *Unit) cursorAt(offset uint64) cursor.Cursor { return cursor.At(u.bytes, offset) }
