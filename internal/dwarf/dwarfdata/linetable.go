package dwarfdata

import (
	"bytes"
	"debug/dwarf"
	"path"

	"utrace/internal/binary/cursor"
)

// LineTable is a unit's source files and its line program.
type LineTable struct {
	data        *Data
	offset      uint64
	compileDir  string
	directories []fileName
	files       []fileName

	instructionSize, lineRange, opcodeBase uint8
	lineBase                               int8
	startsAsStatement                      bool
	operandCounts                          []byte
	program                                cursor.Cursor
}

// fileName is a file or a folder as the table's header lists it.
type fileName struct {
	name      []byte
	directory uint64
}

// LineTable reads the header of the unit's table. It is nil if there is none.
func (u *Unit) LineTable() *LineTable {
	u = u.Outer()
	root := u.Root()
	offset := root.Attr(dwarf.AttrStmtList)
	if !offset.Exists() {
		return nil
	}
	return u.readLineTable(offset.Number, root.Attr(dwarf.AttrCompDir).Text())
}

// LineTables yields all tables without reading any unit, so before DWARF 5 their
// paths lack the folder in which the compiler ran.
func (d *Data) LineTables(yield func(*LineTable) bool) {
	d.Inflate(Line, LineStr)
	reader := &Unit{data: d}
	for c := d.at(Line, 0); c.More(); c.Unit() {
		if table := reader.readLineTable(c.Offset(), ""); table != nil && !yield(table) {
			return
		}
	}
}

// Is reports whether both were read from one place.
func (t *LineTable) Is(other *LineTable) bool { return other != nil && t.offset == other.offset }

func (u *Unit) readLineTable(offset uint64, compileDir string) *LineTable {
	t := &LineTable{data: u.data, offset: offset, compileDir: compileDir}
	c, wide := u.data.contribution(Line, offset)
	version := c.U16()
	if version >= 5 {
		c.U16() // sizes of an address and a segment
	}
	header := c.Take(c.SectionOffset(wide))
	t.program, t.instructionSize = c, header.U8()
	if version >= 4 {
		header.U8() // operations per instruction, for VLIW machines
	}
	t.startsAsStatement = header.U8() != 0
	t.lineBase, t.lineRange, t.opcodeBase = int8(header.U8()), header.U8(), header.U8()
	t.operandCounts = header.Bytes(uint64(t.opcodeBase) - 1)
	if version >= 5 {
		layout := format{version, wide}
		t.directories, t.files = u.readNames(&header, layout), u.readNames(&header, layout)
	} else {
		t.readOldNames(&header)
	}
	if header.Failed() || t.lineRange == 0 {
		u.data.damaged(Line, offset)
		return nil
	}
	return t
}

func (u *Unit) readNames(c *cursor.Cursor, layout format) []fileName {
	const contentPath, contentDirectory = 1, 2
	columns := make([]field, c.U8())
	for i := range columns {
		columns[i] = field{attr: uint16(c.ULEB()), form: form(c.ULEB())}
		columns[i].size = layout.sizeOf(columns[i].form)
	}
	count := c.ULEB()
	if count > uint64(len(c.Rest())) {
		c.Fail()
		return nil
	}
	names := make([]fileName, count)
	for i := range names {
		for _, column := range columns {
			switch value := u.read(c, column); column.attr {
			case contentPath:
				names[i].name = value.text()
			case contentDirectory:
				names[i].directory = value.Number
			}
		}
	}
	return names
}

// readOldNames reads the lists of DWARF 4, whose entries count from 1.
func (t *LineTable) readOldNames(c *cursor.Cursor) {
	t.directories, t.files = []fileName{{name: []byte(t.compileDir)}}, []fileName{{}}
	for name := terminated(c); len(name) > 0; name = terminated(c) {
		t.directories = append(t.directories, fileName{name: name})
	}
	for name := terminated(c); len(name) > 0; name = terminated(c) {
		t.files = append(t.files, fileName{name, c.ULEB()})
		c.ULEB() // time
		c.ULEB() // size
	}
}

// FileCount is one more than the highest file number.
func (t *LineTable) FileCount() int { return len(t.files) }

// BaseName is the last element of Path, at less cost.
func (t *LineTable) BaseName(file int) string { return string(t.baseName(file)) }

// HasBaseName compares BaseName without making a string of it.
func (t *LineTable) HasBaseName(file int, base string) bool { return string(t.baseName(file)) == base }

func (t *LineTable) baseName(file int) []byte {
	name := t.files[file].name
	return name[bytes.LastIndexByte(name, '/')+1:]
}

// Path is as complete as the compiler made it, or "" for an unknown number.
func (t *LineTable) Path(file int) string {
	if t == nil || file < 0 || file >= len(t.files) || len(t.files[file].name) == 0 {
		return ""
	}
	name, directory := string(t.files[file].name), t.files[file].directory
	if !path.IsAbs(name) && directory > 0 && directory < uint64(len(t.directories)) {
		name = path.Join(string(t.directories[directory].name), name)
	}
	if !path.IsAbs(name) && len(t.directories) > 0 {
		return path.Join(string(t.directories[0].name), name)
	}
	return path.Clean(name)
}

// EstimatedRows is for sizing a list: compilers spend about five bytes on a row.
func (t *LineTable) EstimatedRows() int { return len(t.program.Rest()) / 5 }
