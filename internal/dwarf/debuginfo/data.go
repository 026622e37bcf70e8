// Package debuginfo relates a program's source to its code: functions and their
// inlined copies, scopes, and the places where a line runs.
package debuginfo

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strings"
	"sync"

	"utrace/internal/binary/cfi"
	"utrace/internal/binary/object"
	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/dwarf/dwarfdata"
)

// Data is the debug info of one file. It reads only what each question needs,
// and is not safe for concurrent use.
type Data struct {
	File  *object.File
	DWARF *dwarfdata.Data

	// Unwinding is the file's call frame information.
	Unwinding func() *cfi.Table
	// Symbols includes those that were stripped into the debug file.
	Symbols func() []object.Symbol

	code        []dwarfdata.Range
	pieces      map[uint64]symname.Piece
	units       map[*dwarfdata.Unit]*unit
	definitions definitionIndex
	// foreign is set once a unit has turned out to describe other code.
	foreign error
	// indexes find a unit by address; the cheaper one comes first.
	indexes []func() []dwarfdata.UnitRange
}

// Load finds the debug info of file. With network it may ask debuginfod.
func Load(finder *debugfile.Finder, file *object.File, network bool) (*Data, error) {
	raw, err := dwarfdata.Open(finder, file, network)
	if err != nil {
		return nil, err
	}
	d := &Data{File: file, DWARF: raw, units: map[*dwarfdata.Unit]*unit{}}
	d.Symbols = sync.OnceValue(func() []object.Symbol { return slices.Concat(file.Symbols(), finder.Symbols(file)) })
	d.Unwinding = sync.OnceValue(func() *cfi.Table {
		table := cfi.Load(file)
		table.AddDebugFile(func() *object.File {
			debug, _ := finder.Local(file)
			return debug
		})
		return table
	})
	for _, section := range file.ELF.Sections {
		if section.Flags&elf.SHF_EXECINSTR != 0 {
			d.code = append(d.code, dwarfdata.Range{Start: section.Addr, End: section.Addr + section.Size})
		}
	}
	for _, read := range []func() []dwarfdata.UnitRange{raw.IndexedRanges, raw.RootRanges} {
		d.indexes = append(d.indexes, sync.OnceValue(func() []dwarfdata.UnitRange {
			ranges := slices.DeleteFunc(read(), func(r dwarfdata.UnitRange) bool {
				return r.Start >= r.End || !d.isCode(r.Start)
			})
			slices.SortFunc(ranges, func(a, b dwarfdata.UnitRange) int { return cmp.Compare(a.Start, b.Start) })
			return ranges
		}))
	}
	return d, nil
}

// Err returns the first error met so far. While it is nil, every answer was complete.
func (d *Data) Err() error { return cmp.Or(d.foreign, d.DWARF.Err()) }

// isCode rules out the placeholder addresses of functions that the linker dropped.
func (d *Data) isCode(address uint64) bool {
	if len(d.code) == 0 {
		return address > 1 && d.File.IsCode(address)
	}
	return slices.ContainsFunc(d.code, func(r dwarfdata.Range) bool { return r.Contains(address) })
}

func (d *Data) unitAt(address uint64) *unit {
	for _, index := range d.indexes {
		ranges := index()
		i := sort.Search(len(ranges), func(i int) bool { return ranges[i].Start > address }) - 1
		if i >= 0 && ranges[i].Contains(address) {
			if raw := d.DWARF.Unit(ranges[i]); raw != nil {
				return d.unit(raw)
			}
		}
	}
	return nil
}

// unit keeps what has been worked out about a compilation unit.
type unit struct {
	data  *Data
	raw   *dwarfdata.Unit
	table func() *dwarfdata.LineTable
	rows  func() []dwarfdata.Row
	// functions are the ranges of its out-of-line functions, sorted.
	functions  func() []functionRange
	hasMarkers func() bool
	paths      map[uint32]string
	// respelt holds the answers of ownSpelling.
	respelt map[string]string
	foreign bool
}

func (d *Data) unit(raw *dwarfdata.Unit) *unit {
	raw = raw.Outer()
	u := d.units[raw]
	if u == nil {
		u = &unit{data: d, raw: raw, table: sync.OnceValue(raw.LineTable), paths: map[uint32]string{}}
		u.rows, u.functions = sync.OnceValue(u.readRows), sync.OnceValue(u.readFunctions)
		u.hasMarkers = sync.OnceValue(u.isOptimizedByGCC)
		d.units[raw] = u
	}
	return u
}

func (u *unit) path(file uint32) string {
	path, known := u.paths[file]
	if !known {
		path = u.table().Path(int(file))
		u.paths[file] = path
	}
	return path
}

// ownSpelling returns the path by which the unit's line table knows a file of
// another unit. With link-time optimisation they differ if only the compiler or
// only the linker was told to map paths. The longest common end decides.
func (u *unit) ownSpelling(other string) string {
	if own, known := u.respelt[other]; known || u.table() == nil {
		return cmp.Or(own, other)
	}
	best, longest := other, 0
	for file := range u.table().FileCount() {
		if !u.table().HasBaseName(file, other[strings.LastIndexByte(other, '/')+1:]) {
			continue
		}
		own := u.path(uint32(file))
		if isSameFile(own, other) {
			best = other
			break
		}
		switch common := commonEnd(own, other); {
		case common > longest:
			best, longest = own, common
		case common == longest && !isSameFile(own, best):
			best = other
		}
	}
	if u.respelt == nil {
		u.respelt = map[string]string{}
	}
	u.respelt[other] = best
	return best
}

// commonEnd counts the last elements that two paths share.
func commonEnd(a, b string) (n int) {
	first, second := strings.Split(a, "/"), strings.Split(b, "/")
	for n < min(len(first), len(second)) && first[len(first)-1-n] == second[len(second)-1-n] {
		n++
	}
	return n
}

// isOptimizedByGCC reports whether statement rows are markers that gcc carried
// through optimisation, each passed exactly when its statement starts.
func (u *unit) isOptimizedByGCC() bool {
	producer := Producer(u.raw.Full())
	level := strings.LastIndex(producer, " -O")
	return strings.HasPrefix(producer, "GNU ") && level >= 0 &&
		!strings.HasPrefix(producer[level:], " -O0") && !strings.Contains(producer, "-gno-statement-frontiers")
}

// pathOf resolves an attribute that holds a file number.
func (d *Data) pathOf(file dwarfdata.Value) string {
	if !file.Exists() {
		return ""
	}
	return d.unit(file.Unit()).path(uint32(file.Number))
}
