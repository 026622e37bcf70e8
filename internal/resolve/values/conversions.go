package values

import (
	"fmt"

	"utrace/internal/fetch"
	"utrace/internal/spec"
)

// converted compiles one value. A TYPE that is a buffer, a symbol or has a count
// that is a value is read as a plainer one, whose result is then adapted.
func (e evaluator) converted(wanted spec.Value) (fetch.Value, error) {
	t := wanted.Type
	if t.Count != nil {
		e = e.readingAll(wanted)
	}
	wanted.Type.Count = nil
	switch {
	case t.IsBuffer():
		wanted.Type = spec.Type{Kind: spec.String}
	case t.Kind == spec.Symbolic:
		wanted.Type.Kind, wanted.Type.Size = spec.Hex, wordSize
	}
	value, err := e.followed(wanted)
	if err != nil || value.Unavailable.IsSet() || t == wanted.Type {
		return value, err
	}
	value.TypeName = t.String()
	if t.Count != nil {
		if value.Length, err = e.count(*t.Count); err != nil {
			return fetch.Value{}, err
		}
	}
	switch {
	case t.IsBuffer():
		return asBuffer(value, t, wanted.Text)
	case t.Kind == spec.Symbolic && t.Length == 0:
		value.Format = fetch.Symbolic
	case t.Kind == spec.Symbolic:
		for i := range value.Members {
			value.Members[i].Format = fetch.Symbolic
		}
	}
	return value, nil
}

// count compiles N of TYPE[N]. A negative one gives 0.
func (e evaluator) count(wanted spec.Value) (fetch.Expr, error) {
	n, err := e.integer(wanted)
	if err != nil || n.Kind != fetch.Signed {
		return n.Expr, err
	}
	if len(n.Expr) == 1 && n.Expr[0].Op == fetch.Const {
		return fetch.Constant(max(n.Expr[0].Arg, 0)), nil
	}
	sign := n.Expr.Then(fetch.Pick, 0).Combine(fetch.ShiftRightSigned, fetch.Constant(63))
	return sign.Combine(fetch.Xor, fetch.Constant(-1)).Then(fetch.And, 0), nil
}

// asBuffer makes a text end at its length, and not at a NUL.
func asBuffer(text fetch.Value, t spec.Type, typed string) (fetch.Value, error) {
	if text.Walked {
		return fetch.Value{}, fmt.Errorf("%s is an interface; write %[1]s:string for its text, "+
			"or assert its type, as in v.([]byte):%s", typed, t)
	}
	if text.Length == nil && text.Size > 0 {
		text.Length = fetch.Constant(int64(text.Size))
	}
	if text.Kind != fetch.String {
		return fetch.Value{}, fmt.Errorf("%s is not in the program's memory, so it cannot be read as %s", typed, t)
	}
	if text.Length == nil {
		return fetch.Value{}, fmt.Errorf("%s has no length of its own; write %[1]s:%s[N]", typed, t)
	}
	// A known length saves room in each record and group.
	text.Size, text.Stride, text.Count = 0, 0, nil
	if n := text.Length[0]; len(text.Length) == 1 && n.Op == fetch.Const && n.Arg > 0 {
		text.Size = int(n.Arg)
	}
	if t.Kind == spec.HexDigits {
		text.Format = fetch.HexDigits
	}
	return text, nil
}
