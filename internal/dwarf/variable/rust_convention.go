package variable

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"strconv"
	"strings"

	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/fetch"
)

// Rust's calling convention is not specified. rustc passes a type that comes to
// one or two scalars in a register for each, any other of up to a word as one
// integer, and the rest by address. Which types come to scalars has changed
// once between the releases that were compared, 1.63 and 1.97.
const (
	oldestRust, newestRust = 63, 97
	// From this release on, variants whose scalars have only their size in common share a register.
	rustMergesScalars = 78
	// From this release on, the debug info marks a function whose signature was optimised.
	rustMarksChanges = 65
)

// rustScalar is a number or a pointer that has a register to itself.
type rustScalar struct {
	offset, size int64
	kind         scalarKind
	// isBit is set if only the lowest bit of its register is defined.
	isBit bool
}

// scalarKind is what rustc tells scalars of one size apart by.
type scalarKind uint8

const (
	unsignedScalar scalarKind = iota
	signedScalar
	pointerScalar
	floatScalar
)

// rustRelease is the minor version of the rustc that compiled the function, or 0.
func (f *Frame) rustRelease() int {
	_, version, _ := strings.Cut(debuginfo.Producer(f.point.Function.Entry.Unit), "rustc version 1.")
	minor, _, _ := strings.Cut(version, ".")
	release, _ := strconv.Atoi(minor)
	return release
}

// rustScalars returns the one or two scalars that t comes to, or nil.
func (f *Frame) rustScalars(t dataType, depth int) []rustScalar {
	switch {
	case depth > maxTypeDepth/2 || t.size() <= 0 || t.size() > 4*wordSize || t.isArray():
		return nil
	case !t.isRecord():
		return []rustScalar{scalarOf(t)}
	case t.variantPart().Exists():
		return f.enumScalars(t, depth)
	}
	fields, ok := f.fieldScalars(t, depth)
	isUnion := t.Tag() == dwarf.TagUnionType
	switch {
	case !ok:
	case len(fields) == 1 && isUnion:
		// Any bits may be in a union, even in one of a bool.
		for i := range fields[0] {
			fields[0][i].isBit = false
		}
		return fields[0]
	case len(fields) == 1 && pairSize(fields[0]) == t.size():
		return fields[0]
	case len(fields) == 2 && len(fields[0]) == 1 && len(fields[1]) == 1 && !isUnion:
		pair := slices.Concat(fields...)
		slices.SortFunc(pair, func(a, b rustScalar) int { return cmp.Compare(a.offset, b.offset) })
		if pairSize(pair) == t.size() {
			return pair
		}
	}
	return nil
}

func scalarOf(t dataType) rustScalar {
	s := rustScalar{size: t.size(), isBit: t.encoding() == encodingBool}
	switch {
	case t.isPointer():
		s.kind = pointerScalar
	case t.encoding() == encodingFloat:
		s.kind = floatScalar
	case t.isSigned():
		s.kind = signedScalar
	}
	if t.Tag() == dwarf.TagEnumerationType && s.size == 1 && s.kind == unsignedScalar {
		names := enumerators(t)
		s.isBit = len(names) == 2 && names[0] != "" && names[1] != ""
	}
	return s
}

// pairSize is the size of a type that is just these scalars, each at its natural
// offset, or -1 if they are elsewhere.
func pairSize(scalars []rustScalar) int64 {
	var end, alignment int64
	for _, s := range scalars {
		if s.size <= 0 || s.offset != alignUp(end, s.size) {
			return -1
		}
		end, alignment = s.offset+s.size, max(alignment, s.size)
	}
	return alignUp(end, alignment)
}

// fieldScalars returns those of each field that takes room. It is not ok if one has none.
func (f *Frame) fieldScalars(t dataType, depth int) (fields [][]rustScalar, ok bool) {
	for field := range t.fields() {
		part := typeOf(field).bare()
		if part.size() == 0 {
			continue
		}
		if len(fields) == 2 {
			return nil, false
		}
		scalars := f.rustScalars(part, depth+1)
		if scalars == nil {
			return nil, false
		}
		offset, _ := fieldBits(field)
		for i := range scalars {
			scalars[i].offset += offset / 8
		}
		fields = append(fields, scalars)
	}
	return fields, true
}

// enumScalars is those of the only variant with data, if that has a niche for
// the others. Otherwise it is the tag, and the scalar that the variants share.
func (f *Frame) enumScalars(t dataType, depth int) []rustScalar {
	variants, members, ok := t.variants()
	tagMember := t.variantPart().Attr(dwarf.AttrDiscr).Entry()
	var data [][]rustScalar
	var tags []uint64
	hasNiche := !tagMember.Exists()
	for i, variant := range variants {
		value := variant.Attr(dwarf.AttrDiscrValue)
		hasNiche, tags = hasNiche || !value.Exists(), append(tags, value.Number)
		fields, isScalars := f.fieldScalars(typeOf(members[i]), depth)
		if !isScalars || len(fields) == 2 && len(fields[0])+len(fields[1]) > 2 {
			return nil
		}
		if len(fields) > 0 {
			data = append(data, slices.Concat(fields...))
		}
	}
	if !ok {
		return nil
	}
	tagOffset, _ := fieldBits(tagMember)
	if hasNiche {
		return nicheScalars(t, data, tagMember.Exists(), tagOffset/8)
	}
	tag := scalarOf(typeOf(tagMember).bare())
	tag.isBit = tag.size == 1 && slices.Equal(tags, []uint64{0, 1})
	scalars := []rustScalar{tag}
	for _, own := range data {
		if len(own) != 1 || !f.sharesRegister(own[0], data[0][0]) {
			return nil
		}
		scalars = []rustScalar{tag, own[0]}
	}
	if len(scalars) == 2 {
		scalars[1].isBit = !slices.ContainsFunc(data, func(own []rustScalar) bool { return !own[0].isBit })
	}
	if pairSize(scalars) != t.size() {
		return nil
	}
	return scalars
}

func nicheScalars(t dataType, data [][]rustScalar, hasTag bool, tagOffset int64) []rustScalar {
	if len(data) != 1 {
		return nil
	}
	scalars := data[0]
	slices.SortFunc(scalars, func(a, b rustScalar) int { return cmp.Compare(a.offset, b.offset) })
	for i := range scalars {
		scalars[i].isBit = scalars[i].isBit && (!hasTag || scalars[i].offset != tagOffset)
	}
	if pairSize(scalars) != t.size() {
		return nil
	}
	return scalars
}

func (f *Frame) sharesRegister(a, b rustScalar) bool {
	canMerge := f.rustRelease() >= rustMergesScalars && a.kind != floatScalar && b.kind != floatScalar
	return a.offset == b.offset && a.size == b.size && (a.kind == b.kind || canMerge)
}

// classifyRust is not known where an extern "C" function, which the debug info
// does not mark, would pass the type in another way.
func (f *Frame) classifyRust(t dataType, isResult bool) passing {
	size, scalars := t.size(), f.rustScalars(t, 0)
	how := passing{known: true, scalars: scalars}
	switch {
	case size == 0:
		how.words = []class{}
	case scalars == nil && size <= wordSize:
		how.words, how.known = []class{integer}, !mayBeC(t) || !hasFloat(t)
	case scalars == nil:
		how.byReference, how.known = true, !mayBeC(t) || isResult && size > 2*wordSize && !hasFloat(t)
	case slices.ContainsFunc(scalars, func(s rustScalar) bool { return s.size > wordSize }):
		how.known = false
	case len(scalars) == 2 && size <= wordSize:
		how.known = !mayBeC(t)
	}
	for _, s := range scalars {
		if s.kind == floatScalar {
			how.words = append(how.words, floating)
		} else {
			how.words = append(how.words, integer)
		}
	}
	// Other releases are trusted with what has been the same in all.
	if release := f.rustRelease(); release < oldestRust || release > newestRust {
		how.unverified = how.byReference && size <= 2*wordSize
	}
	return how
}

// mayBeC reports whether t is a struct that could be repr(C): of numbers and
// pointers, or such structs and arrays, in the order of their declaration.
func mayBeC(t dataType) bool { return t.isRecord() && hasCLayout(t, 0) }

func hasCLayout(t dataType, depth int) bool {
	for ; t.isArray() && depth <= maxNesting; depth++ {
		t = t.element().bare()
	}
	if !t.isRecord() {
		return true
	}
	crate, _, _ := strings.Cut(debuginfo.QualifiedName(t.Entry), "::")
	isOwn := !slices.Contains([]string{"alloc", "std"}, crate) && (crate != "core" || depth > 0) &&
		!strings.HasPrefix(crate, "(") && !strings.HasPrefix(crate, "&") && !strings.HasPrefix(crate, "*")
	if !isOwn || depth > maxNesting || t.variantPart().Exists() && (depth == 0 || t.size() > wordSize) {
		return false
	}
	var last int64
	for field := range t.fields() {
		offset, _ := fieldBits(field)
		if offset < last || !hasCLayout(typeOf(field).bare(), depth+1) {
			return false
		}
		last = offset
	}
	return true
}

// hasFloat reports whether C might pass t in floating-point registers.
func hasFloat(t dataType) bool {
	const largest = 4 * wordSize
	return t.size() <= largest &&
		!t.eachScalar(func(part dataType, _ int64) bool { return part.encoding() != encodingFloat })
}

// spread puts the registers of a type's scalars at their offsets.
func spread(scalars []rustScalar, registers location) location {
	var at location
	var filled int64
	for i, s := range scalars {
		if s.offset > filled {
			at = append(at, piece{bits: 8 * (s.offset - filled), missing: optimizedOut})
		}
		p := registers[i]
		p.bits = 8 * s.size
		if s.isBit && p.missing == nil {
			word, err := p.read(8)
			p = piece{bits: p.bits, word: word.Then(fetch.ZeroExtend, 1), missing: err}
		}
		at, filled = append(at, p), s.offset+s.size
	}
	return at
}
