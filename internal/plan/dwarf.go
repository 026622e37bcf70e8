package plan

import (
	"utrace/internal/fetch"
	"utrace/internal/spec"
	"utrace/internal/symname"
)

// debugState is what a binary has read of its debug info.
type debugState struct{}

// debugScope says which variables a spot can see.
type debugScope struct{}

// inlinedCopies returns the entries of the inlined copies that matcher ranks
// above NoMatch, of functions declared in file if that is set.
func (b *binary) inlinedCopies(_ *symname.Matcher, _ string) []spot { return nil }

// lineMatches resolves a point of kind spec.Line or spec.MatchingLines.
func (b *binary) lineMatches(point spec.Point) ([]match, error) {
	return nil, noMatch("%s: a %s needs debug info", point, lineKind)
}

// variableValues compiles a variable, $params or $vars.
func (b *binary) variableValues(_ spot, wanted spec.Value) ([]fetch.Value, error) {
	return nil, noMatch("%s needs debug info", wanted.Text)
}

// resultValues compiles $retval for a return instruction of the function that
// starts at the spot. known is false if the debug info gives no type.
func (b *binary) resultValues(_ spot, _ spec.Value) (values []fetch.Value, known bool, err error) {
	return nil, false, nil
}

// declaredIn is the source file of the function that starts at address, or "".
func (b *binary) declaredIn(_ uint64) string { return "" }

// sourceLine is the line of a spot, or "" and 0.
func (b *binary) sourceLine(_ spot) (file string, line int) { return "", 0 }
