package variable

import (
	"cmp"
	"debug/dwarf"
	"strings"

	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/fetch"
)

// The types of libstdc++ and libc++ are recognised by name and read through the
// members that the debug info describes. Names with "_M_" are libstdc++'s. A
// type whose members are not as expected is shown as those members.

// stdName is the name of a class template of the standard library, or "".
func stdName(t dataType) string {
	name, _, isTemplate := strings.Cut(t.Name(), "<")
	if !isTemplate || !t.isRecord() || !strings.HasPrefix(namespaceOf(t)+"::", "std::") {
		return ""
	}
	// Only an inline namespace, such as __1 or __cxx11, may come between.
	if inner := strings.TrimPrefix(namespaceOf(t), "std"); inner != "" && !strings.HasPrefix(inner, "::__") {
		return ""
	}
	return name
}

func namespaceOf(t dataType) string {
	if debuginfo.LanguageOf(t.Entry) == debuginfo.Go {
		return ""
	}
	return debuginfo.QualifiedName(t.Declaration().Container())
}

// cxxSequence recognises strings, vectors and their views.
func (f *Frame) cxxSequence(o instance, t dataType) (sequence, bool) {
	switch stdName(t) {
	case "basic_string":
		return f.stdString(o, t)
	case "basic_string_view":
		return f.pair(o, "_M_str|__data_|__data", "_M_len|__size_|__size", false)
	case "vector":
		return f.stdVector(o)
	case "span":
		return f.stdSpan(o, f.complete(t))
	}
	return sequence{}, false
}

func (f *Frame) stdString(o instance, t dataType) (sequence, bool) {
	const plain = "basic_string<char, std::"
	isPlain := strings.HasPrefix(t.Name(), plain) && !strings.Contains(t.Name(), "pmr::") &&
		strings.Contains(t.Name(), "::allocator<char>")
	// clang leaves std::string's definition to the library, whose ABI fixes it.
	switch namespace := namespaceOf(t); {
	case isPlain && namespace == "std::__cxx11":
		return newSequence(t.typeArgument(0), o.at, o.at.from(64), true), true
	case isPlain && (namespace == "std::__1" || namespace == "std::__ndk1") && t.Flag(dwarf.AttrDeclaration):
		return libcxxString(o, dataType{}, false), true
	}
	if start, ok := f.part(o, "_M_dataplus", "_M_p"); ok && start.bare().isPointer() {
		length, ok := f.part(o, "_M_string_length")
		if !ok && namespaceOf(t) == "std" {
			// In the old ABI, the length is the first of three words before the text.
			length.at, ok = f.target(start, start.bare(), -3*wordSize).at, true
		}
		return newSequence(typeOf(start.bare().Entry), start.at, length.at, false), ok
	}
	representation, _ := f.part(instance{dataType: t, at: inMemory(fetch.Constant(0))}, "__r_|__rep_")
	start, ok := f.part(f.firstOfPair(representation), "__l", "__data_")
	offset, _ := start.at.address(0)
	character := typeOf(start.bare().Entry)
	if !ok || !character.bare().isCharacter() || f.complete(t).size() != 3*wordSize || len(offset) != 1 {
		return sequence{}, false
	}
	return libcxxString(o, character, offset[0].Arg == 0), offset[0].Arg == 0 || offset[0].Arg == 2*wordSize
}

// libcxxString reads three words, which hold a short text themselves. The first
// byte has its length, and a bit that marks a long one: capacity, length and
// address. The alternate layout has all of this the other way round.
func libcxxString(o instance, character dataType, isAlternate bool) sequence {
	const longestShort = 3*wordSize - 2
	s := sequence{element: character, isText: true}
	object, err := o.at.address(3 * wordSize)
	if err != nil {
		return s.lacking(err)
	}
	markAt, longBit, shortAt, addressAt := int64(0), int64(1), int64(1), int64(2*wordSize)
	if isAlternate {
		markAt, longBit, shortAt, addressAt = 3*wordSize-1, 0x80, 0, 0
	}
	s.start = fetch.Sharing(object, func(object fetch.Expr) fetch.Expr {
		isLong := object.Plus(markAt).Deref(1).Combine(fetch.And, fetch.Constant(longBit))
		return fetch.Choose(isLong, object.Plus(addressAt).Deref(wordSize), object.Plus(shortAt))
	})
	s.length = fetch.Sharing(object, func(object fetch.Expr) fetch.Expr {
		return fetch.Sharing(object.Plus(markAt).Deref(1), func(mark fetch.Expr) fetch.Expr {
			isLong, short := mark.Combine(fetch.And, fetch.Constant(longBit)), shiftRight(mark, shortAt)
			isSound := isLong.Combine(fetch.Or, short.Combine(fetch.LessUnsigned, fetch.Constant(longestShort+1)))
			length := fetch.Choose(isLong, object.Plus(wordSize).Deref(wordSize), short)
			return length.Provided(isSound, fetch.Inconsistent)
		})
	})
	return s
}

// firstOfPair unwraps the pair in which libc++, up to version 19, keeps a value
// beside one that may be empty.
func (f *Frame) firstOfPair(o instance) instance {
	if stdName(o.bare()) != "__compressed_pair" {
		return o
	}
	for base := range f.complete(o.bare()).fields() {
		o, _ = f.part(f.field(o, base), "__value_")
		break
	}
	return o
}

// stdVector leaves out vectors of bits, and those with pointers of a class type.
func (f *Frame) stdVector(o instance) (sequence, bool) {
	if data, ok := f.part(o, "_M_impl"); ok {
		o = data
	}
	start, hasStart := f.part(o, "_M_start|__begin_")
	end, hasEnd := f.part(o, "_M_finish|__end_")
	if !hasStart || !hasEnd || !start.bare().isPointer() || !end.bare().isPointer() {
		return sequence{}, false
	}
	s := newSequence(typeOf(start.bare().Entry), start.at, end.at, false)
	stride := f.complete(s.element.bare()).size()
	if stride <= 0 || s.missing != nil {
		return s.lacking(cmp.Or(s.missing, error(unknownStride))), true
	}
	// While a vector grows, its start and its end are in different blocks.
	s.length = fetch.Sharing(s.length.Combine(fetch.Subtract, s.start), func(bytes fetch.Expr) fetch.Expr {
		isSound := fetch.Constant(-1).Combine(fetch.LessSigned, bytes)
		return bytes.Combine(fetch.DivideUnsigned, fetch.Constant(stride)).Provided(isSound, fetch.Inconsistent)
	})
	return s, true
}

func (f *Frame) stdSpan(o instance, t dataType) (sequence, bool) {
	start, ok := f.part(o, "_M_ptr|__data_|__data")
	length, isDynamic := f.part(o, "__size_|__size")
	if !isDynamic {
		length, isDynamic = f.part(o, "_M_extent", "_M_extent_value")
	}
	if !isDynamic {
		length.at = nowhere(unknownBounds)
		for child := range t.Children() {
			extent := child.Attr(dwarf.AttrConstValue)
			if child.Tag() == dwarf.TagTemplateValueParameter && extent.IsConstant() && extent.Number <= maxSize {
				length.at = inWord(fetch.Constant(int64(extent.Number)))
			}
		}
	}
	return newSequence(typeOf(start.bare().Entry), start.at, length.at, false), ok && start.bare().isPointer()
}
