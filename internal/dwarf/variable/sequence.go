package variable

import (
	"debug/dwarf"

	"utrace/internal/fetch"
	"utrace/internal/reason"
)

var unknownStride = reason.IncompleteType.Because("the size of its elements is not known")

// sequence is elements in a row whose number is known only at run time: a string
// or slice of Go, Rust or C++, or an array of variable length.
type sequence struct {
	element       dataType
	start, length fetch.Expr
	// stride is nil if it is the element's size.
	stride fetch.Expr
	// descriptor is the address of what describes all dimensions of an array.
	descriptor fetch.Expr
	missing    error
	isText     bool
	// endsInNUL is set for a C array, which its text need not fill.
	endsInNUL bool
}

// sequence recognises the types whose layout their languages fix or describe.
func (f *Frame) sequence(o instance, t dataType) (sequence, bool) {
	switch {
	case t.isVariable():
		return f.variableArray(o, t), true
	case t.Tag() == dwarf.TagStringType:
		return f.countedString(o, t), true
	case !t.isRecord():
		return sequence{}, false
	}
	for _, recognise := range []func(instance, dataType) (sequence, bool){f.goSequence, f.rustSequence, f.cxxSequence} {
		if s, ok := recognise(o, t); ok {
			return s, true
		}
	}
	return sequence{}, false
}

func newSequence(element dataType, start, length location, isText bool) sequence {
	s := sequence{element: element, isText: isText}
	s.start, s.missing = start.read(64)
	if s.missing == nil {
		s.length, s.missing = length.read(64)
	}
	return s
}

func (s sequence) lacking(why error) sequence {
	s.missing = why
	return s
}

// pair reads a record that has a pointer and a length.
func (f *Frame) pair(o instance, startName, lengthName string, isText bool) (sequence, bool) {
	start, hasStart := f.part(o, startName)
	length, hasLength := f.part(o, lengthName)
	if !hasStart || !hasLength || !start.bare().isPointer() || length.bare().size() != wordSize {
		return sequence{}, false
	}
	return newSequence(typeOf(start.bare().Entry), start.at, length.at, isText), true
}

// elementOf is unavailable at a hit where the index is out of range.
func (f *Frame) elementOf(s sequence, index fetch.Expr) instance {
	s.start = s.start.Provided(index.Combine(fetch.LessUnsigned, s.length), fetch.OutOfRange)
	return f.uncheckedElement(s, index)
}

func (f *Frame) uncheckedElement(s sequence, index fetch.Expr) instance {
	element := instance{dataType: s.element, descriptor: s.descriptor}
	switch size := f.complete(s.element.bare()).size(); {
	case s.missing != nil:
		element.at = nowhere(s.missing)
	case s.stride != nil:
		element.at = inMemory(s.start.Combine(fetch.Add, index.Combine(fetch.Multiply, s.stride)))
	case size < 0 || size > maxSize>>16:
		element.at = nowhere(unknownStride)
	default:
		element.at = inMemory(advance(s.start, index, size))
	}
	return element
}

// advance is the address of the element with that index.
func advance(start, index fetch.Expr, stride int64) fetch.Expr {
	if len(index) == 1 && index[0].Op == fetch.Const {
		return plus(start, index[0].Arg*stride)
	}
	return start.Combine(fetch.Add, index.Combine(fetch.Multiply, fetch.Constant(stride)))
}
