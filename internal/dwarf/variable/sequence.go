package variable

import (
	"debug/dwarf"

	"utrace/internal/fetch"
	"utrace/internal/reason"
)

var unknownStride = reason.IncompleteType.Because("the size of its elements is not known")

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
	if t.isArray() {
		return f.variableArray(o, t)
	}
	if t.isRecord() {
		for _, recognise := range []func(instance, dataType) (sequence, bool){f.goSequence, f.rustSequence, f.cxxSequence} {
			if s, ok := recognise(o, t); ok {
				return s, true
			}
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
		return instance{dataType: s.element, at: nowhere(unknownStride)}
	}
	inRange := fetch.Constant(n).Combine(fetch.LessUnsigned, s.length)
	return instance{dataType: s.element, at: inMemory(s.start.Provided(inRange, fetch.OutOfRange).Plus(n * stride))}
}
