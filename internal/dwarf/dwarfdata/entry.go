package dwarfdata

import (
	"debug/dwarf"
	"iter"

	"utrace/internal/binary/cursor"
)

// maxOrigins ends a cycle of references; real chains have up to four links.
const maxOrigins = 8

// Entry is a debugging information entry. Entries are comparable. The zero
// Entry stands for none, and has no attributes or children.
type Entry struct {
	Unit   *Unit
	abbrev *abbrev
	// fields is the offset of the first attribute.
	fields uint64
}

// EntryAt returns the entry at a section offset inside the unit.
func (u *Unit) EntryAt(offset uint64) Entry {
	c := u.cursorAt(offset)
	return u.next(&c)
}

// next reads an abbreviation code. It returns none at the end of a list.
func (u *Unit) next(c *cursor.Cursor) Entry {
	start := c.Offset()
	code := uint64(c.U8())
	if code >= 0x80 {
		code = code&0x7f | c.ULEB()<<7
	}
	if code != 0 {
		if a := u.abbrevs().find(code); a != nil {
			return Entry{u, a, c.Offset()}
		}
		c.Fail()
	}
	if c.Failed() {
		u.data.damaged(u.section, start)
	}
	return Entry{}
}

// Exists is false for the zero Entry.
func (e Entry) Exists() bool { return e.abbrev != nil }

// Tag is 0 for the zero Entry.
func (e Entry) Tag() dwarf.Tag {
	if e.abbrev == nil {
		return 0
	}
	return e.abbrev.tag
}

// HasCode reports whether the entry has addresses of its own.
func (e Entry) HasCode() bool { return e.abbrev != nil && e.abbrev.hasCode }

// Attr returns an attribute of this very entry.
func (e Entry) Attr(attr dwarf.Attr) Value {
	if e.abbrev == nil {
		return Value{}
	}
	fields := e.abbrev.fields
	for i := range fields {
		if dwarf.Attr(fields[i].attr) != attr {
			continue
		}
		c := e.Unit.cursorAt(e.fields)
		e.Unit.skip(&c, fields[:i])
		if value := e.Unit.read(&c, fields[i]); !c.Failed() {
			return value
		}
		e.Unit.data.damaged(e.Unit.section, e.fields)
	}
	return Value{}
}

func (e Entry) attributes() iter.Seq2[dwarf.Attr, Value] {
	return func(yield func(dwarf.Attr, Value) bool) {
		if e.abbrev == nil {
			return
		}
		c := e.Unit.cursorAt(e.fields)
		for _, f := range e.abbrev.fields {
			if !yield(dwarf.Attr(f.attr), e.Unit.read(&c, f)) {
				return
			}
		}
	}
}

// Origin is the abstract entry or the declaration that this one completes.
func (e Entry) Origin() Entry {
	if origin := e.Attr(dwarf.AttrAbstractOrigin); origin.Exists() {
		return origin.Entry()
	}
	return e.Attr(dwarf.AttrSpecification).Entry()
}

// Lineage yields the entry, its origin, that one's origin, and so on.
func (e Entry) Lineage() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for i := 0; i < maxOrigins && e.Exists() && yield(e); i++ {
			e = e.Origin()
		}
	}
}

// Declaration is the last of the entry's Lineage.
func (e Entry) Declaration() Entry {
	for ancestor := range e.Lineage() {
		e = ancestor
	}
	return e
}

// Inherited returns an attribute of the entry or else of its origins.
func (e Entry) Inherited(attr dwarf.Attr) Value {
	for ancestor := range e.Lineage() {
		if value := ancestor.Attr(attr); value.Exists() {
			return value
		}
	}
	return Value{}
}

// Name is the name in the source, without any qualification.
func (e Entry) Name() string { return e.Inherited(dwarf.AttrName).Text() }

// HasName compares Name without making a string of it, for searches through many entries.
func (e Entry) HasName(name string) bool { return string(e.Inherited(dwarf.AttrName).text()) == name }

// LinkageName is the name of the symbol, if it differs from Name.
func (e Entry) LinkageName() string { return e.linkageName().Text() }

func (e Entry) linkageName() Value {
	if name := e.Inherited(dwarf.AttrLinkageName); name.Exists() {
		return name
	}
	return e.Inherited(attrMIPSLinkage)
}

// Type is the entry's type, or none for void.
func (e Entry) Type() Entry {
	t := e.Inherited(dwarf.AttrType).Entry()
	if inTypeUnit := t.Attr(dwarf.AttrSignature).Entry(); inTypeUnit.Exists() {
		return inTypeUnit
	}
	return t
}

// Flag reports whether this very entry has the flag set.
func (e Entry) Flag(attr dwarf.Attr) bool { return e.Attr(attr).Number != 0 }

// passFields moves c from the entry's first attribute past its last.
func (e Entry) passFields(c *cursor.Cursor) {
	if e.abbrev.size != variableSize {
		c.Skip(uint64(e.abbrev.size))
	} else {
		e.Unit.skip(c, e.abbrev.fields)
	}
}

// jumpToSibling moves c past the entry's children, if it says where they end.
func (e Entry) jumpToSibling(c *cursor.Cursor) bool {
	if !e.abbrev.hasSibling {
		return false
	}
	sibling := e.Attr(dwarf.AttrSibling)
	offset := e.Unit.offset + sibling.Number
	if !sibling.form.isLocalReference() || offset < c.Offset() {
		return false
	}
	c.Seek(offset)
	return true
}

// Walk visits the entry's descendants in order; its children have depth 1.
// It enters an entry only if visit returns true.
func (e Entry) Walk(visit func(e Entry, depth int) bool) {
	e.walk(func(e Entry, depth int) (enter, more bool) { return visit(e, depth), true })
}

// Children yields the entry's direct children.
func (e Entry) Children() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		e.walk(func(child Entry, _ int) (enter, more bool) { return false, yield(child) })
	}
}

func (e Entry) walk(visit func(e Entry, depth int) (enter, more bool)) {
	if e.abbrev == nil || !e.abbrev.hasChildren {
		return
	}
	u := e.Unit
	c := u.cursorAt(e.fields)
	e.passFields(&c)
	// Entries deeper than shown are being passed over.
	for depth, shown := 1, 1; depth > 0 && c.More(); {
		entry := u.next(&c)
		if entry.abbrev == nil {
			depth--
			shown = min(shown, depth)
			continue
		}
		entry.passFields(&c)
		enter, more := false, true
		if depth == shown {
			enter, more = visit(entry, depth)
		}
		switch {
		case !more:
			return
		case !entry.abbrev.hasChildren:
		case enter:
			depth++
			shown++
		case !entry.jumpToSibling(&c):
			depth++
		}
	}
	if c.Failed() {
		u.data.damaged(u.section, e.fields)
	}
}
