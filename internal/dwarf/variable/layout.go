package variable

import (
	"debug/dwarf"
	"fmt"
	"strconv"

	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/fetch"
)

// Layout is where the members of a type lie.
type Layout struct {
	Name string
	// Alias is the type that a typedef stands for, or "".
	Alias string
	// Size is in bytes, and -1 if it is not known.
	Size        int64
	Members     []Member
	Enumerators []Enumerator
}

// MemberKind says what a line of a Layout stands for.
type MemberKind string

// A base class and a variant have members of their own, as has an unnamed field.
const (
	FieldMember   MemberKind = "field"
	BaseMember    MemberKind = "base"
	TagMember     MemberKind = "tag"
	VariantMember MemberKind = "variant"
)

// Member is a part of a Layout.
type Member struct {
	Kind       MemberKind
	Name, Type string
	// Offset counts bits from the start of the outermost type. It is -1 in a
	// virtual base, whose place varies.
	Offset int64
	// Size is in bytes, or -1. Bits is the width of a bit-field, else 0.
	Size, Bits int64
	// Tag is the number that selects a variant, or "" for the one that any other does.
	Tag     string
	Members []Member
}

// Enumerator is a named value of an enumeration, in decimal.
type Enumerator struct{ Name, Value string }

// Layouts describes each of the types that a name can mean.
func (f *Frame) Layouts(name string) ([]Layout, error) {
	types, err := f.typesNamed(name)
	var layouts []Layout
	for _, named := range types {
		t := f.complete(named.bare())
		if t.Flag(dwarf.AttrDeclaration) {
			return nil, fmt.Errorf("the debug info only declares %s; no file that defines it was compiled with -g",
				t.name())
		}
		budget := 1 << 12
		layout := Layout{Name: named.name(), Size: t.size(), Members: f.layOut(t, 0, &budget)}
		if t.name() != layout.Name {
			layout.Alias = t.name()
		}
		for child := range t.Children() {
			if child.Tag() == dwarf.TagEnumerator {
				value := decimal(child.Attr(dwarf.AttrConstValue), t)
				layout.Enumerators = append(layout.Enumerators, Enumerator{child.Name(), value})
			}
		}
		layouts = append(layouts, layout)
	}
	return layouts, err
}

// decimal spells a constant of type t.
func decimal(constant dwarfdata.Value, t dataType) string {
	unused := 64 - 8*max(1, min(t.size(), wordSize))
	if t.isSigned() {
		return strconv.FormatInt(int64(constant.Number)<<unused>>unused, 10)
	}
	return strconv.FormatUint(constant.Number<<unused>>unused, 10)
}

// layOut lists the members of a record that lies start bits into another.
func (f *Frame) layOut(t dataType, start int64, budget *int) []Member {
	var members []Member
	for field := range t.fields() {
		kind := FieldMember
		if field.Tag() == dwarf.TagInheritance {
			kind = BaseMember
		}
		members = append(members, f.describe(field, kind, start, budget))
	}
	tag := t.variantPart().Attr(dwarf.AttrDiscr).Entry()
	if tag.Exists() && len(members) == 0 {
		members = append(members, f.describe(tag, TagMember, start, budget))
	}
	variants, payloads, _ := t.variants()
	for i, variant := range variants {
		member := f.describe(payloads[i], VariantMember, start, budget)
		member.Name, member.Type = typeOf(payloads[i]).Name(), ""
		if value := variant.Attr(dwarf.AttrDiscrValue); value.Exists() {
			member.Tag = decimal(value, typeOf(tag).bare())
		}
		members = append(members, member)
	}
	return members
}

func (f *Frame) describe(field dwarfdata.Entry, kind MemberKind, start int64, budget *int) Member {
	t := f.complete(typeOf(field).bare())
	m := Member{Kind: kind, Name: field.Name(), Type: typeOf(field).name(), Size: t.size()}
	m.Offset, m.Bits = fieldBits(field)
	switch computed := field.Attr(dwarf.AttrDataMemberLoc); {
	case start < 0:
		m.Offset = -1
	case computed.IsBlock():
		m.Offset = f.constantOffset(field, start)
	default:
		m.Offset += start
	}
	*budget--
	if t.isRecord() && *budget > 0 && (kind != FieldMember || m.Name == "") {
		m.Members = f.layOut(t, m.Offset, budget)
	}
	return m
}

// constantOffset evaluates a member's formula, which is how DWARF 2 gives every offset.
func (f *Frame) constantOffset(field dwarfdata.Entry, start int64) int64 {
	at := f.field(instance{at: inMemory(fetch.Constant(0))}, field).at[0]
	if at.missing != nil || len(at.address) != 1 {
		return -1
	}
	return start + 8*at.address[0].Arg + at.skip
}
