package variable

import (
	"strings"

	"utrace/internal/dwarf/debuginfo"
)

// rustSequence recognises slices, strings and vectors.
func (f *Frame) rustSequence(o instance, t dataType) (sequence, bool) {
	switch name := t.Name(); {
	case name == "&str" || name == "&mut str":
		return f.pair(o, "data_ptr", "length", true)
	case strings.HasPrefix(name, "&[") || strings.HasPrefix(name, "&mut ["):
		return f.pair(o, "data_ptr", "length", false)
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
