package values

import (
	"errors"
	"fmt"
	"strconv"

	"utrace/internal/fetch"
	"utrace/internal/spec"
)

const wordSize = 8

func scalar(kind fetch.Kind, size int, expr fetch.Expr) fetch.Value {
	letter := [...]string{fetch.Signed: "s", fetch.Unsigned: "u", fetch.Hex: "x", fetch.Float: "f"}[kind]
	return fetch.Value{Kind: kind, Size: size, TypeName: letter + strconv.Itoa(8*size), Expr: expr}
}

// isUntyped reports whether only the operand's address is known.
func (o operand) isUntyped() bool { return o.value.Expr == nil && o.value.Members == nil }

// word is the operand as 64 bits, or nil if it is no number or pointer.
func (o operand) word() fetch.Expr {
	switch v := o.value; {
	case o.isUntyped() && v.Kind == fetch.Array:
		return nil
	case o.isUntyped():
		return o.address.Deref(wordSize)
	case v.Kind == fetch.String && v.Size == 0, v.IsScalar() && v.Size == wordSize:
		return v.Expr
	case v.IsScalar() && len(v.Expr) == 1 && v.Expr[0].Op == fetch.Const:
		unused := 64 - 8*v.Size
		if v.Kind == fetch.Signed {
			return fetch.Constant(v.Expr[0].Arg << unused >> unused)
		}
		return fetch.Constant(int64(uint64(v.Expr[0].Arg) << unused >> unused))
	case v.Kind == fetch.Signed:
		return v.Expr.Then(fetch.SignExtend, int64(8*v.Size))
	case v.IsScalar():
		return v.Expr.Then(fetch.ZeroExtend, int64(8*v.Size))
	}
	return nil
}

// pointer is the address that the operand holds, or its own if it is too big or
// too small to hold one: an array stands for its address, as in C.
func (o operand) pointer() fetch.Expr {
	isNarrow := o.address != nil && !o.isUntyped() && o.value.IsScalar() && o.value.Size != wordSize
	if word := o.word(); word != nil && !isNarrow {
		return word
	}
	if o.address == nil && o.value.Kind == fetch.String {
		return o.value.Expr
	}
	return o.address
}

// follow applies a value's steps and type to a root that has no debug info.
func follow(o operand, wanted spec.Value) (fetch.Value, error) {
	if o.value.Unavailable.IsSet() {
		return retype(o, wanted)
	}
	for i, step := range wanted.Steps {
		// Only the last step reads the type; those before it read pointers.
		stride := int64(wordSize)
		if i == len(wanted.Steps)-1 && wanted.Type.Size > 0 {
			stride = int64(wanted.Type.Size)
		}
		switch step.Kind {
		case spec.Dereference, spec.Displace:
			o = operand{address: o.pointer().Plus(step.Number)}
		case spec.Index:
			address, err := element(o.pointer(), step, stride)
			if err != nil {
				return fetch.Value{}, fmt.Errorf("%s: %w", wanted.Text, err)
			}
			o = operand{address: address}
		case spec.AddressOf:
			if o.address == nil {
				return fetch.Value{}, fmt.Errorf("%s: the value is not in memory, so it has no address", wanted.Text)
			}
			o = operand{value: scalar(fetch.Hex, wordSize, o.address)}
		case spec.Assert, spec.Key:
			return fetch.Value{}, fmt.Errorf("%s: it is not known to be a Go interface or map", wanted.Text)
		default:
			return fetch.Value{}, fmt.Errorf("%s: without a type from debug info there are no members; "+
				"write a cast, or +OFFSET(POINTER):TYPE", wanted.Text)
		}
	}
	// As in perf, +8(%rdi):string is the text that lies there, not one it points to.
	last := len(wanted.Steps) - 1
	if last >= 0 && wanted.Steps[last].Kind == spec.Displace && wanted.Type == (spec.Type{Kind: spec.String}) {
		o.value.Kind = fetch.Array
	}
	return retype(o, wanted)
}

// element is the address that an Index or a Dereference leads to from start.
func element(start fetch.Expr, step spec.Step, stride int64) (fetch.Expr, error) {
	switch index := step.Subscript; {
	case index == nil:
		return start.Plus(step.Number * stride), nil
	case !index.IsScalar():
		return nil, errors.New("only a map takes a string as its index")
	}
	return start.Combine(fetch.Add, step.Subscript.Expr.Combine(fetch.Multiply, fetch.Constant(stride))), nil
}

func kindOf(t spec.Type) fetch.Kind {
	return [...]fetch.Kind{
		spec.Signed: fetch.Signed, spec.Unsigned: fetch.Unsigned, spec.Hex: fetch.Hex, spec.Float: fetch.Float,
	}[t.Kind]
}

// retype applies the TYPE of wanted, if it has one, and names the result.
func retype(o operand, wanted spec.Value) (fetch.Value, error) {
	value, err := o.value, error(nil)
	switch t := wanted.Type; {
	case value.Unavailable.IsSet():
		if t.Kind != spec.Natural {
			value = fetch.Value{Size: wordSize, TypeName: t.String(), Unavailable: value.Unavailable}
		}
	case t.Kind == spec.Interface:
		if value.Kind != fetch.Packed || value.AsText == nil {
			err = errors.New("it is not a Go interface")
		}
	case t.Length > 0:
		value, err = o.asArray(t)
	case t.Kind == spec.String:
		value, err = o.asString()
	case t.Kind != spec.Natural:
		value, err = o.asScalar(t)
	case o.isUntyped() && value.Kind == fetch.Array:
		err = fmt.Errorf("%s are not one number; give a TYPE such as u8[16] or string", value.TypeName)
	case o.isUntyped() && o.address != nil && value.IsScalar():
		value = scalar(fetch.Signed, wordSize, o.word())
	}
	if err != nil {
		return fetch.Value{}, fmt.Errorf("%s: %w", wanted.Text, err)
	}
	value.Name = wanted.Name
	return value, nil
}

var errNotInMemory = errors.New("it is not in memory as a whole, so it cannot be read as another type")

func (o operand) asScalar(t spec.Type) (fetch.Value, error) {
	kind := kindOf(t)
	switch word := o.word(); {
	case word != nil && !o.isUntyped():
		if kind == fetch.Float && o.value.Kind == fetch.Float {
			return o.value, nil // its bits mean nothing at another width
		}
		return scalar(kind, t.Size, word), nil
	case o.address != nil:
		return scalar(kind, t.Size, o.address.Deref(t.Size)), nil
	}
	return fetch.Value{}, errNotInMemory
}

func (o operand) asString() (fetch.Value, error) {
	if o.value.Kind == fetch.String {
		return o.value, nil
	}
	text := fetch.Value{Kind: fetch.String, TypeName: "string", Expr: o.pointer()}
	if text.Expr == nil {
		return text, errNotInMemory
	}
	// Text that lies in the operand itself ends with it.
	isBlock := o.isUntyped() && o.value.Kind == fetch.Array
	if o.address != nil && (isBlock || o.value.IsScalar() && o.value.Size < wordSize) {
		text.Size = o.value.Size
	}
	return text, nil
}

// asArray reads the elements that a pointer leads to, or that lie in the operand.
func (o operand) asArray(t spec.Type) (fetch.Value, error) {
	start := o.pointer()
	if isPointer := o.value.Kind == fetch.Hex || o.value.Kind == fetch.String; o.address != nil && !isPointer {
		start = o.address
	}
	if start == nil {
		return fetch.Value{}, errNotInMemory
	}
	array := fetch.Value{Kind: fetch.Array, TypeName: t.String(), Members: make([]fetch.Value, t.Length)}
	elementType, stride := spec.Type{Kind: t.Kind, Size: t.Size}, int64(t.Size)
	if t.Kind == spec.String {
		stride = wordSize
	}
	for i := range array.Members {
		// An element is in memory, so no type can fail.
		array.Members[i], _ = retype(operand{address: start.Plus(int64(i) * stride)}, spec.Value{Type: elementType})
	}
	return array, nil
}
