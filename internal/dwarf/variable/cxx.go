package variable

import (
	"strings"

	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/fetch"
)

// cxxSequence recognises the strings and vectors of libstdc++.
func (f *Frame) cxxSequence(o instance, t dataType) (sequence, bool) {
	switch name := t.Name(); {
	case strings.HasPrefix(name, "basic_string_view<char,"):
		return f.pair(o, "_M_str", "_M_len", true)
	case isStdString(t):
		// clang leaves this type's definition to the library, whose ABI fixes it.
		return newSequence(t.firstTypeArgument(), o.at, o.at.from(64), true), true
	case strings.HasPrefix(name, "vector<") && strings.HasPrefix(debuginfo.QualifiedName(t.Entry), "std::vector<"):
		return f.stdVector(o)
	}
	return sequence{}, false
}

func isStdString(t dataType) bool {
	return strings.HasPrefix(t.Name(), "basic_string<char, std::char_traits<char>, std::allocator<char>") &&
		strings.HasPrefix(debuginfo.QualifiedName(t.Entry), "std::__cxx11::")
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
