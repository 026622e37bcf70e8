package debuginfo

import (
	"path"
	"slices"
	"strings"

	"utrace/internal/dwarf/dwarfdata"
)

// Source is the statements of one source file that have code, or some of them.
type Source struct {
	Path  string
	lines map[int][]statement
	// others are the rows of optimised gcc code that start no statement.
	others map[int][]statement
	// within, if set, keeps only the statements of these copies of functions.
	within map[*Scope]bool
}

// statement is a row of a line table, with the unit that has the table.
type statement struct {
	unit *unit
	row  dwarfdata.Row
}

// Lines returns the numbers of the lines with code, in order.
func (s *Source) Lines() []int {
	lines := make([]int, 0, len(s.lines))
	for line := range s.lines {
		lines = append(lines, line)
	}
	for line := range s.others {
		if s.lines[line] == nil && s.unmarked(line) != nil {
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return lines
}

func (s *Source) add(u *unit, row dwarfdata.Row) {
	switch line := int(row.Line); {
	case row.EndsSequence || line == 0:
	case row.IsStatement:
		s.lines[line] = append(s.lines[line], statement{u, row})
	case u.hasMarkers():
		s.others[line] = append(s.others[line], statement{u, row})
	}
}

// HasCode is quicker than Lines.
func (s *Source) HasCode() bool { return len(s.lines) > 0 }

// unmarked returns the rows that stand in for a line's statements in functions
// for which gcc wrote none, as happens to templates.
func (s *Source) unmarked(line int) []statement {
	var found []statement
	for _, other := range s.others[line] {
		function := other.unit.functionAt(other.row.Address)
		if function == nil || !function.body.lacksMarkers() ||
			function.innermost(other.row.Address).Function() != function {
			continue
		}
		if _, declared := function.Declared(); line > declared && !function.body.opensAt(line) {
			found = append(found, other)
		}
	}
	return found
}

func newSource(path string) *Source {
	return &Source{Path: path, lines: map[int][]statement{}, others: map[int][]statement{}}
}

// HasSuffix reports whether name is file, or its last elements.
func HasSuffix(file, name string) bool {
	name = path.Clean(name)
	for strings.HasPrefix(name, "../") {
		name = name[len("../"):]
	}
	return file == name || strings.HasSuffix(file, "/"+name)
}

// isSameFile allows for link-time optimisation, after which one unit may have a
// file's path in full and another relative to the source tree.
func isSameFile(a, b string) bool {
	if path.IsAbs(b) {
		a, b = b, a
	}
	return a == b || path.IsAbs(a) && !path.IsAbs(b) && b != "" && HasSuffix(a, b)
}

// Sources returns the files whose path ends in name, sorted by path.
func (d *Data) Sources(name string) []*Source {
	var sources []*Source
	base := path.Base(name)
	for table := range d.DWARF.LineTables {
		u := d.unitWithFile(table, base)
		if u == nil {
			continue
		}
		byNumber := map[uint32]*Source{}
		for file := range uint32(table.FileCount()) {
			if !table.HasBaseName(int(file), base) || !HasSuffix(u.path(file), name) {
				continue
			}
			full := u.path(file)
			i := slices.IndexFunc(sources, func(s *Source) bool { return isSameFile(s.Path, full) })
			if i < 0 {
				i, sources = len(sources), append(sources, newSource(full))
			}
			byNumber[file] = sources[i]
		}
		if len(byNumber) > 0 {
			u.addStatements(byNumber)
		}
	}
	slices.SortFunc(sources, func(a, b *Source) int { return strings.Compare(a.Path, b.Path) })
	return sources
}

func (u *unit) addStatements(byNumber map[uint32]*Source) {
	var source *Source
	file := ^uint32(0)
	for row := range u.liveRows() {
		if row.File != file {
			file, source = row.File, byNumber[row.File]
		}
		if source != nil {
			source.add(u, row)
		}
	}
}

// unitWithFile returns the table's unit if it has statements from a file called
// base. Going by their addresses spares reading the other units.
func (d *Data) unitWithFile(table *dwarfdata.LineTable, base string) *unit {
	var named []uint32
	for file := range table.FileCount() {
		if table.HasBaseName(file, base) {
			named = append(named, uint32(file))
		}
	}
	if named == nil {
		return nil
	}
	for row := range table.Rows() {
		if !row.IsStatement || !slices.Contains(named, row.File) || !d.isCode(row.Address) {
			continue
		}
		if u := d.unitAt(row.Address); u != nil && table.Is(u.table()) {
			return u
		}
	}
	return nil
}

// FileNames yields the last element of every source file's path, with repeats.
func (d *Data) FileNames(yield func(string) bool) {
	for table := range d.DWARF.LineTables {
		for file := range table.FileCount() {
			if !yield(table.BaseName(file)) {
				return
			}
		}
	}
}

// SourceOf returns the statements of copies, which are all of one function.
func SourceOf(copies []*Scope) *Source {
	file, declared := copies[0].Declared()
	source := newSource(file)
	source.within = map[*Scope]bool{}
	for _, scope := range copies {
		source.within[scope] = true
	}
	seen := map[*body]bool{}
	for _, scope := range copies {
		b := scope.body
		if seen[b] {
			continue
		}
		seen[b] = true
		for row := range b.rows() {
			if (row.IsStatement || b.lacksMarkers()) && int(row.Line) >= declared &&
				isSameFile(b.unit.path(row.File), source.Path) && source.within[b.pointOf(row).Function] {
				source.add(b.unit, row)
			}
		}
	}
	return source
}
