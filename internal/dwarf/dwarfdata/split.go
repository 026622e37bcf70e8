package dwarfdata

import (
	"cmp"
	"debug/dwarf"
	"errors"

	"utrace/internal/binary/cursor"
	"utrace/internal/binary/object"
	"utrace/internal/dwarf/debugfile"
)

// Full returns the unit that holds the entries: the split unit of a skeleton,
// or else u itself, also if the split unit cannot be found.
func (u *Unit) Full() *Unit {
	if u.full != nil {
		return u.full
	}
	u.full = u
	root := u.Root()
	name := cmp.Or(root.Attr(dwarf.AttrDwoName).Text(), root.Attr(attrGNUDwoName).Text())
	if name == "" || u.data.isSplit {
		return u
	}
	split, err := u.data.program.splitUnit(u.splitID(), root.Attr(dwarf.AttrCompDir).Text(), name)
	if err != nil {
		u.data.fail(err)
		return u
	}
	split.skeleton, split.full, split.bases = u, split, nil
	u.full = split
	return split
}

func (u *Unit) splitID() uint64 {
	if u.version >= 5 {
		return u.id
	}
	return u.Root().Attr(attrGNUDwoID).Number
}

func (p *program) splitUnit(id uint64, dir, name string) (*Unit, error) {
	if pack := p.pack(); pack != nil {
		if unit := pack.part(pack.units, id).unitWithID(id); unit != nil {
			return unit, nil
		}
	}
	var unit *Unit
	_, err := p.finder.Split(p.file, dir, name, func(candidate *object.File) error {
		unit = p.read(candidate, ".dwo").unitWithID(id)
		if unit == nil {
			return errors.New("from another build: its unit has another id")
		}
		return nil
	})
	return unit, err
}

func (d *Data) unitWithID(id uint64) *Unit {
	if d == nil {
		return nil
	}
	for _, unit := range d.Units() {
		if unit.typeOffset == 0 && unit.splitID() == id {
			return unit
		}
	}
	return nil
}

// dwarfPackage is a .dwp file: .dwo files' sections end to end, with indexes.
type dwarfPackage struct {
	whole        *Data
	units, types []byte
	parts        map[uint64]*Data
}

func (p *program) openPackage() *dwarfPackage {
	file := p.finder.Package(p.file, p.debug)
	if file == nil {
		return nil
	}
	units, unitsErr := debugfile.OpenSection(file, ".debug_cu_index").All()
	types, typesErr := debugfile.OpenSection(file, ".debug_tu_index").All()
	p.err = cmp.Or(p.err, unitsErr, typesErr)
	return &dwarfPackage{whole: p.read(file, ".dwo"), units: units, types: types, parts: map[uint64]*Data{}}
}

// part returns the sections of the unit with that id, or nil.
func (p *dwarfPackage) part(index []byte, id uint64) *Data {
	if part := p.parts[id]; part != nil {
		return part
	}
	c := cursor.At(index, 0)
	version, columns, rows, slots := uint16(c.U32()), uint64(c.U32()), uint64(c.U32()), uint64(c.U32())
	ids, rowNumbers, kinds := c.Bytes(8*slots), c.Bytes(4*slots), c.Take(4*columns)
	offsets, sizes := c.Bytes(4*columns*rows), c.Bytes(4*columns*rows)
	if c.Failed() {
		return nil
	}
	row := findRow(ids, rowNumbers, id)
	if row == 0 {
		return nil
	}
	part := &Data{path: p.whole.path, program: p.whole.program, sections: p.whole.sections, isSplit: true, pack: p}
	part.sections[Info], part.sections[Types] = debugfile.SectionOf(nil), debugfile.SectionOf(nil)
	offset, size := cursor.At(offsets, 4*columns*(row-1)), cursor.At(sizes, 4*columns*(row-1))
	for kinds.More() {
		start, length := uint64(offset.U32()), uint64(size.U32())
		if section, ok := packagedSection(version, kinds.U32()); ok {
			contents := p.whole.at(section, start)
			part.sections[section] = debugfile.SectionOf(contents.Bytes(length))
		}
	}
	p.parts[id] = part
	return part
}

// findRow searches the index's hash table. Rows count from 1.
func findRow(ids, rowNumbers []byte, id uint64) uint64 {
	slots := uint64(len(ids) / 8)
	slot, stride := id, id>>32|1
	for range slots {
		slot &= slots - 1
		key, number := cursor.At(ids, 8*slot), cursor.At(rowNumbers, 4*slot)
		if row := number.U32(); row == 0 || key.U64() == id {
			return uint64(row)
		}
		slot += stride
	}
	return 0
}

func packagedSection(version uint16, kind uint32) (Section, bool) {
	switch {
	case kind == 1:
		return Info, true
	case kind == 2:
		return Types, true
	case kind == 3:
		return Abbrev, true
	case kind == 4:
		return Line, true
	case kind == 5 && version < 5:
		return Loc, true
	case kind == 5:
		return Loclists, true
	case kind == 6:
		return StrOffsets, true
	}
	return Rnglists, kind == 8 && version >= 5
}
