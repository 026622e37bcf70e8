package variable

import (
	"debug/dwarf"
	"strings"

	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/fetch"
	"utrace/internal/reason"
)

// sequence is elements in a row whose number is known only at run time: a string
// or slice of Go, Rust or C++, or a C array of variable length.
type sequence struct {
	element       dataType
	start, length fetch.Expr
	missing       error
	isText        bool
}

// sequence recognises the types whose layout their languages fix or describe.
func (f *Frame) sequence(o instance, t dataType) (sequence, bool) {
	const goSlice, goString = 23, 24
	name := t.Name()
	switch kind := t.Attr(attrGoKind).Number; {
	case t.isArray():
		return f.variableArray(o, t)
	case !t.isRecord():
	case kind == goString:
		return f.pair(o, "str", "len", true)
	case kind == goSlice:
		return f.pair(o, "array", "len", false)
	case name == "&str" || name == "&mut str":
		return f.pair(o, "data_ptr", "length", true)
	case strings.HasPrefix(name, "&[") || strings.HasPrefix(name, "&mut ["):
		return f.pair(o, "data_ptr", "length", false)
	case strings.HasPrefix(name, "basic_string_view<char,"):
		return f.pair(o, "_M_str", "_M_len", true)
	case isStdString(t):
		// clang leaves this type's definition to the library, whose ABI fixes it.
		return newSequence(t.firstTypeArgument(), o.at, o.at.from(64), true), true
	case strings.HasPrefix(name, "vector<") && strings.HasPrefix(debuginfo.QualifiedName(t.Entry), "std::vector<"):
		return f.stdVector(o)
	case name == "String" && debuginfo.QualifiedName(t.Entry) == "alloc::string::String":
		vector, _ := f.findMember(o, "vec", 0)
		s, ok := f.rustVector(vector)
		s.isText = true
		return s, ok
	case strings.HasPrefix(name, "Vec<") && strings.HasPrefix(debuginfo.QualifiedName(t.Entry), "alloc::vec::Vec<"):
		return f.rustVector(o)
	}
	return sequence{}, false
}

func isStdString(t dataType) bool {
	return strings.HasPrefix(t.Name(), "basic_string<char, std::char_traits<char>, std::allocator<char>") &&
		strings.HasPrefix(debuginfo.QualifiedName(t.Entry), "std::__cxx11::")
}

func newSequence(element dataType, start, length location, isText bool) sequence {
	s := sequence{element: element, isText: isText}
	if s.start, s.missing = start.read(64); s.missing == nil {
		s.length, s.missing = length.read(64)
	}
	return s
}

func (f *Frame) pair(o instance, startName, lengthName string, isText bool) (sequence, bool) {
	start, hasStart := f.findMember(o, startName, 0)
	length, hasLength := f.findMember(o, lengthName, 0)
	return newSequence(typeOf(start.bare().Entry), start.at, length.at, isText), hasStart && hasLength
}

func (t dataType) firstTypeArgument() dataType {
	for child := range t.Children() {
		if child.Tag() == dwarf.TagTemplateTypeParameter {
			return typeOf(child)
		}
	}
	return dataType{}
}

// stdVector reads libstdc++'s, except those of bits or with pointers of a class type.
func (f *Frame) stdVector(o instance) (sequence, bool) {
	data, _ := f.findMember(o, "_M_impl", 0)
	start, hasStart := f.findMember(data, "_M_start", 0)
	end, hasEnd := f.findMember(data, "_M_finish", 0)
	if !hasStart || !hasEnd || !start.bare().isPointer() {
		return sequence{}, false
	}
	s := newSequence(typeOf(start.bare().Entry), start.at, end.at, false)
	stride := f.complete(s.element.bare()).size()
	s.length = s.length.Combine(fetch.Subtract, s.start).Combine(fetch.DivideUnsigned, fetch.Constant(stride))
	return s, stride > 0
}

// rustVector takes the one pointer in the buffer, whose nesting varies by version.
func (f *Frame) rustVector(o instance) (sequence, bool) {
	buffer, hasBuffer := f.findMember(o, "buf", 0)
	length, hasLength := f.findMember(o, "len", 0)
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
	return newSequence(o.bare().firstTypeArgument(), start, length.at, false), true
}

func (f *Frame) variableArray(o instance, t dataType) (sequence, bool) {
	bound, extra := t.bound()
	if !bound.Exists() || bound.IsConstant() {
		return sequence{}, false
	}
	s := sequence{element: t.element()}
	if bound.IsBlock() {
		s.length, s.missing = f.compile(bound.Unit(), bound.Bytes).valueOf()
	} else {
		s.length, s.missing = f.integer(bound.Entry())
	}
	if s.missing == nil {
		s.length = plus(s.length, extra)
		s.start, s.missing = o.at.address(0)
	}
	return s, true
}

func (f *Frame) elementOf(s sequence, n int64) instance {
	stride := f.complete(s.element.bare()).size()
	switch {
	case s.missing != nil:
		return instance{dataType: s.element, at: nowhere(s.missing)}
	case stride < 0 || stride > maxSize>>16:
		return instance{dataType: s.element, at: nowhere(reason.IncompleteType.Because("the size of its elements is not known"))}
	}
	inRange := fetch.Constant(n).Combine(fetch.LessUnsigned, s.length)
	return instance{dataType: s.element, at: inMemory(s.start.Provided(inRange, fetch.OutOfRange).Plus(n * stride))}
}
