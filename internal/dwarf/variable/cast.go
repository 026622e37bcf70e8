package variable

import (
	"errors"
	"fmt"

	"utrace/internal/fetch"
	"utrace/internal/spec"
)

// Target is a type that a word can be cast to.
type Target struct {
	frame *Frame
	// as lacks only its location.
	as instance
}

// CastTo finds the type of that name, or a pointer to it.
func (f *Frame) CastTo(name string, pointer bool) (Target, error) {
	t, err := f.typeNamed(name)
	if bare := t.bare(); err == nil && !pointer && (bare.isRecord() || bare.isArray()) {
		err = fmt.Errorf("it is no number or pointer; did you mean (%s *)?", name)
	}
	return Target{f, instance{dataType: t, isAddress: pointer}}, err
}

// Of compiles the steps of wanted, from a word of the type.
func (t Target) Of(word fetch.Expr, wanted spec.Value) (Operand, error) {
	t.as.at = location{{word: word}}
	return t.frame.operand(t.as, wanted)
}

// Knows reports whether the name that a value starts with is in scope, if only ambiguously.
func (f *Frame) Knows(wanted spec.Value) bool {
	_, _, err := f.find(wanted)
	return !errors.Is(err, errNoVariable)
}
