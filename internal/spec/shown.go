package spec

import (
	"fmt"
	"slices"
)

// shownValues are those that a probe has named so far, which what follows may use.
type shownValues []Value

// resolveInner replaces the names of shown values in what value is computed from.
func (shown shownValues) resolveInner(value *Value, inCondition bool) {
	for inner := range value.Inner() {
		// A buffer's length is seldom that of what it was cut from.
		shown.resolve(inner, inCondition, false)
	}
}

// resolve replaces the name of a shown value by that value. In a condition, a
// value that is typed as a shown one also gets its TYPE; that of a buffer only with asBuffer.
func (shown shownValues) resolve(value *Value, inCondition, asBuffer bool) {
	shown.resolveInner(value, inCondition)
	for _, named := range shown {
		byName := value.Root == Variable && value.File == "" && value.Identifier == named.Name &&
			named.Text != named.Name && !named.IsSet()
		// A variable has a type of its own, which n:x32 changes only for show.
		byText := inCondition && value.Text == named.Text && (asBuffer || !named.Type.IsBuffer()) &&
			(value.Root != Variable || named.Type.Kind == String || named.Type.IsBuffer())
		if (byName && len(value.Steps) == 0 || byText) && value.Type.Kind == Natural {
			value.Type = named.Type
		}
		if byName {
			named.Name, named.Text, named.Type = value.Name, value.Text, value.Type
			named.Steps = slices.Concat(named.Steps, value.Steps)
			*value = named
		}
		if byName || byText {
			return
		}
	}
}

var errTooManyOperands = fmt.Errorf("a value has more than %d operands", MaxOperands)

// checkSize keeps names that stand for names from growing without bound.
func checkSize(value Value) error {
	size := 0
	if value.Has(func(Value) bool { size++; return size > 2*MaxOperands }) {
		return errTooManyOperands
	}
	return nil
}
