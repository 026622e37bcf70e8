package dwarfdata

import (
	"debug/dwarf"

	"utrace/internal/binary/cursor"
)

// maxAttributes keeps a crafted abbreviation from making every entry slow.
const maxAttributes = 128

// abbrev is the layout that entries with one code share.
type abbrev struct {
	tag         dwarf.Tag
	hasChildren bool
	// hasCode and hasSibling spare a search through the fields.
	hasCode, hasSibling bool
	// size is that of all attributes, or variableSize.
	size   int
	fields []field
}

// field is one attribute of an abbreviation.
type field struct {
	attr     uint16
	form     form
	size     int8
	constant int64 // of formImplicitConst
}

// abbrevKey identifies a table that units can share.
type abbrevKey struct {
	offset uint64
	format
}

// abbrevTable is parsed only as far as the codes that were asked for.
type abbrevTable struct {
	format
	rest     cursor.Cursor
	finished bool
	// Compilers number from 1 in order; other codes go in the map.
	inOrder []*abbrev
	others  map[uint64]*abbrev
	// Abbreviations and their fields are cut from these blocks.
	spareAbbrevs []abbrev
	spareFields  []field
}

func (u *Unit) abbrevs() *abbrevTable {
	if u.table != nil {
		return u.table
	}
	d, key := u.data, abbrevKey{u.abbrevOffset, u.format}
	if d.abbrevs == nil {
		d.abbrevs = map[abbrevKey]*abbrevTable{}
	}
	if d.abbrevs[key] == nil {
		d.abbrevs[key] = &abbrevTable{format: u.format, rest: d.at(Abbrev, u.abbrevOffset)}
	}
	u.table = d.abbrevs[key]
	return u.table
}

func (t *abbrevTable) find(code uint64) *abbrev {
	for {
		if code-1 < uint64(len(t.inOrder)) {
			return t.inOrder[code-1]
		}
		if found := t.others[code]; found != nil || t.finished {
			return found
		}
		t.parseNext()
	}
}

func (t *abbrevTable) parseNext() {
	c := &t.rest
	code := c.ULEB()
	if code == 0 {
		t.finished = true
		return
	}
	if len(t.spareAbbrevs) == 0 {
		t.spareAbbrevs = make([]abbrev, 16)
	}
	a := &t.spareAbbrevs[0]
	t.spareAbbrevs = t.spareAbbrevs[1:]
	a.tag, a.hasChildren = dwarf.Tag(c.ULEB()), c.U8() != 0
	if cap(t.spareFields) < 12 {
		t.spareFields = make([]field, 0, 64)
	}
	fields := t.spareFields
	for f, ok := readField(c); ok; f, ok = readField(c) {
		f.size = t.sizeOf(f.form)
		fields = append(fields, f)
		if len(fields) > maxAttributes {
			c.Fail()
		}
		a.note(f)
	}
	a.fields, t.spareFields = fields, fields[len(fields):]
	switch {
	case c.Failed():
		t.finished = true
	case code == uint64(len(t.inOrder))+1:
		t.inOrder = append(t.inOrder, a)
	case t.others == nil:
		t.others = map[uint64]*abbrev{code: a}
	default:
		t.others[code] = a
	}
}

func (a *abbrev) note(f field) {
	switch dwarf.Attr(f.attr) {
	case dwarf.AttrLowpc, dwarf.AttrRanges, dwarf.AttrEntrypc:
		a.hasCode = true
	case dwarf.AttrSibling:
		a.hasSibling = true
	}
	if f.size == variableSize || a.size == variableSize {
		a.size = variableSize
	} else {
		a.size += int(f.size)
	}
}

func readField(c *cursor.Cursor) (field, bool) {
	f := field{attr: uint16(c.ULEB()), form: form(c.ULEB())}
	if f.form == formImplicitConst {
		f.constant = c.SLEB()
	}
	return f, f.form != 0
}

// traits are what a unit's abbreviations show it may hold.
type traits struct {
	inlinedCalls bool
	// foreignNames is set if entries take their names from other units.
	foreignNames bool
	// The forms in which names are stored.
	inlineNames, indexedNames bool
	isSkeleton                bool
	// functionNames is where functions keep the offsets of their names, unless
	// namesFloat: then that varies from entry to entry.
	functionNames                   []namePlace
	namesFloat, inlineFunctionNames bool
}

// namePlace is an attribute that starts distance bytes after a code's last byte.
type namePlace struct {
	codeEnd  byte
	distance int
}

func (t *traits) noteFunctionName(f field, place namePlace) {
	switch {
	case f.form == formString:
		t.inlineFunctionNames = true
	case f.form.isIndexedString():
	case place.distance == variableSize:
		t.namesFloat = true
	default:
		t.functionNames = append(t.functionNames, place)
	}
}

// traitsAt skims a table without keeping it, since most are never needed.
func traitsAt(abbrevs []byte, key abbrevKey) traits {
	var t traits
	c := cursor.At(abbrevs, key.offset)
	for c.ULEB() != 0 && !c.Failed() {
		place := namePlace{codeEnd: abbrevs[c.Offset()-1]}
		tag := dwarf.Tag(c.ULEB())
		c.U8()
		t.inlinedCalls = t.inlinedCalls || tag == dwarf.TagInlinedSubroutine
		for f, ok := readField(&c); ok; f, ok = readField(&c) {
			switch dwarf.Attr(f.attr) {
			case dwarf.AttrAbstractOrigin, dwarf.AttrSpecification:
				t.foreignNames = t.foreignNames || !f.form.isLocalReference()
			case dwarf.AttrName:
				t.inlineNames = t.inlineNames || f.form == formString
				t.indexedNames = t.indexedNames || f.form.isIndexedString()
			case dwarf.AttrDwoName, attrGNUDwoName:
				t.isSkeleton = true
			}
			if tag != dwarf.TagSubprogram {
				continue
			}
			switch dwarf.Attr(f.attr) {
			case dwarf.AttrName, dwarf.AttrLinkageName, attrMIPSLinkage:
				t.noteFunctionName(f, place)
			}
			if size := key.sizeOf(f.form); size == variableSize || place.distance == variableSize {
				place.distance = variableSize
			} else {
				place.distance += int(size)
			}
		}
	}
	return t
}
