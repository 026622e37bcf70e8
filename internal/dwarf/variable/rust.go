package variable

import (
	"debug/dwarf"
	"slices"
	"strings"

	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/fetch"
	"utrace/internal/reason"
)

// Rust fixes no layouts, so every offset here comes from the debug info. A type
// whose members are not as expected is shown as those members.

var (
	// rustTexts are the unsized types that hold text.
	rustTexts = []string{"str", "std::path::Path", "std::ffi::os_str::OsStr"}
	// rustOwnedTexts wrap a vector of bytes.
	rustOwnedTexts = []string{"alloc::string::String", "std::path::PathBuf", "std::ffi::os_str::OsString"}
)

// isRust reports whether t has that full name, less any type arguments.
func (t dataType) isRust(name string) bool {
	own, _, _ := strings.Cut(t.Name(), "<")
	return own != "" && strings.HasSuffix(name, "::"+own) &&
		strings.HasPrefix(debuginfo.QualifiedName(t.Entry)+"<", name+"<")
}

// isRustTextReference reports whether t is &String or the like, which is shown as its text.
func (t dataType) isRustTextReference() bool {
	return t.isPointer() && strings.HasPrefix(t.Name(), "&") &&
		slices.ContainsFunc(rustOwnedTexts, typeOf(t.Entry).isRust)
}

// unsized reports whether a type's name starts with that of a slice or of text.
func unsized(name string) (isText, ok bool) {
	if strings.HasPrefix(name, "[") {
		return false, true
	}
	isText = slices.Contains(rustTexts, name[:strings.IndexAny(name+",", ",>")])
	return isText, isText
}

// rustSequence recognises slices, strings, paths and vectors, also in a Box, Rc or Arc.
func (f *Frame) rustSequence(o instance, t dataType) (sequence, bool) {
	name := t.Name()
	for _, prefix := range []string{"&mut ", "&", "alloc::boxed::Box<"} {
		if target, isPointer := strings.CutPrefix(name, prefix); isPointer {
			isText, isUnsized := unsized(target)
			s, ok := f.pair(o, "data_ptr", "length", isText)
			return s, ok && isUnsized
		}
	}
	switch {
	case t.isRust("alloc::vec::Vec"):
		return f.rustVector(o)
	case slices.ContainsFunc(rustOwnedTexts, t.isRust):
		for i := 0; i < maxNesting && !o.bare().isRust("alloc::vec::Vec"); i++ {
			o, _ = f.part(o, "vec|inner")
		}
		s, ok := f.rustVector(o)
		s.isText = true
		return s, ok
	case t.isRustCounted():
		_, target, _ := strings.Cut(name, "<")
		isText, isUnsized := unsized(target)
		pointer, _ := f.part(o, "ptr", "pointer")
		block, _ := f.part(pointer, "data_ptr")
		value, hasValue := f.part(f.through(block), "value|data")
		length, hasLength := f.part(pointer, "length")
		start, err := value.at.address(0)
		s := newSequence(value.dataType, location{{word: start, missing: err}}, length.at, isText)
		return s, isUnsized && hasValue && hasLength
	}
	return sequence{}, false
}

// rustVector takes the one pointer in the buffer, whose nesting varies by version.
func (f *Frame) rustVector(o instance) (sequence, bool) {
	buffer, hasBuffer := f.part(o, "buf")
	length, hasLength := f.part(o, "len")
	var start location
	buffer.bare().eachScalar(func(part dataType, offset int64) bool {
		if part.isPointer() {
			start = buffer.at.from(8 * offset)
		}
		return start == nil
	})
	if !hasBuffer || !hasLength || start == nil {
		return sequence{}, false
	}
	return newSequence(o.bare().typeArgument(0), start, length.at, false), true
}

func (t dataType) isRustCounted() bool {
	return t.isRust("alloc::rc::Rc") || t.isRust("alloc::sync::Arc")
}

// rustBlock is the counts and the value that an Rc or an Arc of a sized type points to.
func (f *Frame) rustBlock(o instance, t dataType) (instance, bool) {
	if !t.isRecord() || o.isAddress || !t.isRustCounted() {
		return o, false
	}
	pointer, ok := f.part(o, "ptr", "pointer")
	return f.through(pointer), ok && pointer.bare().isPointer()
}

// rustCounted is the value of an Rc or an Arc.
func (f *Frame) rustCounted(o instance, t dataType) (instance, bool) {
	if block, ok := f.rustBlock(o, t); ok {
		return f.part(block, "value|data")
	}
	return o, false
}

// rustCount is "strong", "weak" or "value" of an Rc or an Arc, as they are shown.
func (f *Frame) rustCount(o instance, name string) (instance, bool) {
	block, ok := f.rustBlock(o, o.bare())
	if !ok || name == "value" {
		return f.rustCounted(o, o.bare())
	}
	cell, ok := f.part(block, name)
	var count instance
	cell.bare().eachScalar(func(part dataType, _ int64) bool {
		count.dataType = part
		return false
	})
	word, err := cell.at.read(64)
	if name == "weak" {
		word = plus(word, -1) // the strong references together hold one
	}
	count.at = location{{word: word, missing: err}}
	return count, ok && (name == "strong" || name == "weak") && count.size() == wordSize
}

// counted shows an Rc or an Arc as gdb does. Its counts split no groups.
func (r *renderer) counted(v fetch.Value, o instance, depth int) fetch.Value {
	v.Kind = fetch.Struct
	for _, name := range []string{"value", "strong", "weak"} {
		if part, ok := r.rustCount(o, name); ok && r.addMember(&v, name, part, depth) {
			v.Members[len(v.Members)-1].Incidental = name != "value"
		}
	}
	return v
}

// rustNonZero is the number in a type that wraps it only to give it a niche.
func (f *Frame) rustNonZero(o instance, t dataType) (instance, bool) {
	if !strings.HasPrefix(t.Name(), "NonZero") || !strings.HasPrefix(debuginfo.QualifiedName(t.Entry), "core::num::") {
		return o, false
	}
	for i := 0; i < maxNesting && o.bare().isRecord(); i++ {
		o, _ = f.part(o, "__0")
	}
	return o, o.bare().Tag() == dwarf.TagBaseType
}

// variantPart is what makes a record an enum with data, or none.
func (t dataType) variantPart() dwarfdata.Entry {
	for child := range t.Children() {
		if child.Tag() == dwarf.TagVariantPart {
			return child
		}
	}
	return dwarfdata.Entry{}
}

// variants yields the member of each variant, which is a struct of its fields.
// It is not ok for the freer variant records of other languages.
func (t dataType) variants() (variants, members []dwarfdata.Entry, ok bool) {
	ok = len(slices.Collect(t.fields())) == 0
	for variant := range t.variantPart().Children() {
		if variant.Tag() != dwarf.TagVariant {
			continue
		}
		own := slices.Collect(dataType{Entry: variant}.fields())
		if len(own) != 1 || !typeOf(own[0]).isRecord() || variant.Attr(dwarf.AttrDiscrList).Exists() {
			return nil, nil, false
		}
		variants, members = append(variants, variant), append(members, own[0])
	}
	return variants, members, ok
}

// rustEnum reads the tag that the debug info names. With a niche, that is a part
// of one variant's data, which has values to spare for the other variants.
func (f *Frame) rustEnum(o instance, t dataType) (choice, bool) {
	part := t.variantPart()
	if !part.Exists() {
		return choice{}, false
	}
	c := choice{of: t, isOptional: t.isRust("core::option::Option")}
	variants, members, ok := t.variants()
	tag := part.Attr(dwarf.AttrDiscr).Entry()
	for i, variant := range variants {
		value := variant.Attr(dwarf.AttrDiscrValue)
		a := alternative{name: typeOf(members[i]).Name(), tag: value.Number, isDefault: !value.Exists()}
		a.payload = f.rustPayload(f.field(o, members[i]))
		c.alternatives = append(c.alternatives, a)
	}
	switch {
	case !ok || len(variants) == 0 || !tag.Exists() && len(variants) > 1:
		c.missing = reason.UnsupportedType.Because("its kind of variant record is not supported")
	case tag.Exists():
		c.setTag(f.field(o, tag))
	}
	return c, true
}

// rustPayload is a variant's struct of fields, or its only unnamed field, or nil.
func (f *Frame) rustPayload(variant instance) *instance {
	fields := slices.Collect(variant.fields())
	switch {
	case len(fields) == 0 || len(fields) == 1 && typeOf(fields[0]).HasName("()"):
		return nil
	case len(fields) == 1 && fields[0].HasName("__0"):
		return new(f.field(variant, fields[0]))
	}
	return &variant
}
