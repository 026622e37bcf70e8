// Package dwarfdata decodes DWARF 2 to 5 in place: units, entries, address
// ranges, location lists and line programs, with dwz supplements and split
// units. Nothing is read or inflated until it is asked for.
//
// It takes the place of debug/dwarf, which reads no location lists, location
// views, supplements or split units, inflates every section when it is opened,
// and allocates each entry that it passes. To open a Go program of 2 MB and find
// one function, it took four times as long and 12 times the memory, in 209,000
// allocations against 540 (BenchmarkFindFunction).
//
// Strings are handed out as copies, which outlive the file's mapping.
// Damaged data reads as missing, and Data.Err then says why. Nothing here is
// safe for concurrent use.
package dwarfdata

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sort"
	"sync"

	"utrace/internal/binary/cursor"
	"utrace/internal/binary/object"
	"utrace/internal/dwarf/debugfile"
)

// Section names one of DWARF's sections.
type Section int

// The sections that are read.
const (
	Info Section = iota
	Types
	Abbrev
	Str
	StrOffsets
	LineStr
	Line
	Addr
	Aranges
	Ranges
	Rnglists
	Loc
	Loclists
	sectionCount
)

// String is the section's name in an ELF file.
func (s Section) String() string {
	return [...]string{
		".debug_info", ".debug_types", ".debug_abbrev", ".debug_str", ".debug_str_offsets",
		".debug_line_str", ".debug_line", ".debug_addr", ".debug_aranges",
		".debug_ranges", ".debug_rnglists", ".debug_loc", ".debug_loclists",
	}[s]
}

// Data is the DWARF of one file, or of one unit in a package.
type Data struct {
	path     string
	sections [sectionCount]*debugfile.Section
	program  *program
	// isSplit marks a .dwo file or part of a .dwp file.
	isSplit bool
	pack    *dwarfPackage

	units      map[unitKey]*Unit
	listed     [Types + 1]unitList
	abbrevs    map[abbrevKey]*abbrevTable
	signatures map[uint64]*Unit
}

// program is what the files of one program's debug info share.
type program struct {
	finder      *debugfile.Finder
	file, debug *object.File
	supplement  *Data
	pack        func() *dwarfPackage
	err         error
}

// Open finds the debug info of file. With network it may ask debuginfod.
func Open(finder *debugfile.Finder, file *object.File, network bool) (*Data, error) {
	find := finder.Local
	if network {
		find = finder.Find
	}
	debug, err := find(file)
	if err != nil {
		return nil, err
	}
	p := &program{finder: finder, file: file, debug: debug}
	p.pack = sync.OnceValue(p.openPackage)
	supplement, err := finder.Supplement(debug, network)
	if err != nil {
		return nil, err
	}
	if supplement != nil {
		p.supplement = p.read(supplement, "")
	}
	return p.read(debug, ""), nil
}

func (p *program) read(file *object.File, suffix string) *Data {
	d := &Data{path: file.Path, program: p, isSplit: suffix != ""}
	for s := range sectionCount {
		var err error
		if d.isSplit && s <= Types {
			d.sections[s], err = debugfile.JoinSections(file, s.String()+suffix)
		} else {
			d.sections[s] = debugfile.OpenSection(file, s.String()+suffix)
		}
		d.fail(err)
	}
	return d
}

// Err returns the first error met so far: damage, or a missing .dwo file.
// While it is nil, every answer was complete.
func (d *Data) Err() error { return d.program.err }

func (d *Data) fail(err error) { d.program.err = cmp.Or(d.program.err, err) }

func (d *Data) damaged(section Section, offset uint64) {
	if d.program.err == nil {
		d.fail(fmt.Errorf("%s: damaged debug info in %v at offset %#x", d.path, section, offset))
	}
}

// Inflate readies whole sections side by side, for a question that needs them.
func (d *Data) Inflate(sections ...Section) {
	var group sync.WaitGroup
	for _, s := range sections {
		if section := d.sections[s]; section.IsCompressed() {
			// A failure shows again when the section is read.
			group.Go(func() {
				_ = object.Reading(func() error {
					_, err := section.All()
					return err
				})
			})
		}
	}
	group.Wait()
}

func (d *Data) prefix(section Section, size uint64) []byte {
	data, err := d.sections[section].Prefix(size)
	if err != nil {
		d.fail(err)
	}
	return data
}

func (d *Data) all(section Section) []byte { return d.prefix(section, d.sections[section].Size()) }

func (d *Data) at(section Section, offset uint64) cursor.Cursor {
	return cursor.At(d.all(section), offset)
}

// contribution returns what follows the initial length at offset, and inflates
// no further than its end.
func (d *Data) contribution(section Section, offset uint64) (contents cursor.Cursor, wide bool) {
	const longestLength = 12
	c := cursor.At(d.prefix(section, offset+longestLength), offset)
	length := uint64(c.U32())
	if length == 0xffffffff {
		length = c.U64()
	}
	c = cursor.At(d.prefix(section, c.Offset()+length), offset)
	return c.Unit()
}

func (d *Data) stringAt(section Section, offset uint64) []byte {
	c := d.at(section, offset)
	text := terminated(&c)
	if c.Failed() {
		d.damaged(section, offset)
	}
	return text
}

// terminated reads a NUL-terminated string in place.
func terminated(c *cursor.Cursor) []byte {
	text, _, _ := bytes.Cut(c.Rest(), []byte{0})
	c.Skip(uint64(len(text)) + 1)
	if c.Failed() {
		return nil
	}
	return text
}

// unitKey is where a unit starts.
type unitKey struct {
	section Section
	offset  uint64
}

// unitList holds the first units of a section, in order.
type unitList struct {
	units []*Unit
	next  uint64
}

// listThrough lists the section's units up to the one that holds offset.
func (d *Data) listThrough(section Section, offset uint64) []*Unit {
	list := &d.listed[section]
	for size := d.sections[section].Size(); list.next <= offset && list.next < size; {
		unit := d.unitAt(section, list.next)
		if unit == nil {
			list.next = size
			break
		}
		list.units, list.next = append(list.units, unit), uint64(len(unit.bytes))
	}
	return list.units
}

// Units returns the units of .debug_info as stored: skeletons stay skeletons.
func (d *Data) Units() []*Unit { return d.listThrough(Info, ^uint64(0)) }

// TypeUnits returns the units in which -fdebug-types-section put types, other
// than those among Units: the ones of DWARF 4, and those in .dwo files.
func (d *Data) TypeUnits() []*Unit {
	units := slices.Clone(d.listThrough(Types, ^uint64(0)))
	for _, skeleton := range d.Units() {
		if split := skeleton.Full().data; split != d {
			all := slices.Concat(split.Units(), split.listThrough(Types, ^uint64(0)))
			units = append(units, slices.DeleteFunc(all, func(u *Unit) bool { return u.typeOffset == 0 })...)
		}
	}
	return units
}

func (d *Data) unitHolding(section Section, offset uint64) *Unit {
	units := d.listThrough(section, offset)
	i := sort.Search(len(units), func(i int) bool { return uint64(len(units[i].bytes)) > offset })
	if i == len(units) {
		return nil
	}
	return units[i]
}

func (d *Data) entryAt(offset uint64) Entry {
	unit := d.unitHolding(Info, offset)
	if unit == nil {
		d.damaged(Info, offset)
		return Entry{}
	}
	return unit.EntryAt(offset)
}

// typeEntry returns the type that a type unit's signature stands for.
func (d *Data) typeEntry(signature uint64) Entry {
	if d.pack != nil {
		if part := d.pack.part(d.pack.types, signature); part != nil {
			d = part
		}
	}
	if d.signatures == nil {
		d.signatures = map[uint64]*Unit{}
		for _, section := range []Section{Info, Types} {
			for _, unit := range d.listThrough(section, ^uint64(0)) {
				if unit.typeOffset != 0 {
					d.signatures[unit.id] = unit
				}
			}
		}
	}
	if unit := d.signatures[signature]; unit != nil {
		return unit.EntryAt(unit.offset + unit.typeOffset)
	}
	return Entry{}
}
