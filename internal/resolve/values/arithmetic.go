package values

import (
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"utrace/internal/fetch"
	"utrace/internal/spec"
)

// Operators follow C: narrow integers become ints, an unsigned operand makes the
// result unsigned, and a pointer moves by its elements. Where C leaves overflow
// undefined, the result has 64 bits. Only comparisons differ: they are exact.

const intSize = 4

func constant(wanted spec.Value) (fetch.Value, error) {
	text := wanted.Literal.Text
	if character, size := utf8.DecodeRuneInString(text); wanted.Literal.Kind == spec.Quoted {
		if size == 0 || size != len(text) {
			return fetch.Value{}, fmt.Errorf("the string %s can only be compared, in a condition", wanted.Text)
		}
		return scalar(fetch.Signed, intSize, fetch.Constant(int64(character))), nil
	}
	number := wanted.Literal.Rational()
	switch n := number.Num(); {
	case !number.IsInt() || !n.IsInt64() && !n.IsUint64():
		return fetch.Value{}, fmt.Errorf("%s is no integer of 64 bits, and only those can be computed with", text)
	case !n.IsInt64():
		return scalar(fetch.Unsigned, wordSize, fetch.Constant(int64(n.Uint64()))), nil
	case n.Int64() >= math.MinInt32 && n.Int64() <= math.MaxInt32:
		return scalar(fetch.Signed, intSize, fetch.Constant(n.Int64())), nil
	}
	return scalar(fetch.Signed, wordSize, fetch.Constant(number.Num().Int64())), nil
}

// integer compiles a number or a pointer, whose Expr then has all 64 bits right.
// An array stands for its address.
func (e evaluator) integer(wanted spec.Value) (fetch.Value, error) {
	value, err := e.one(wanted)
	isArray := value.Kind == fetch.Array || value.Kind == fetch.String && value.Size > 0
	if err == nil && isArray && value.Length == nil && wanted.Type.Kind == spec.Natural {
		value, err = e.one(withSteps(wanted, spec.Step{Kind: spec.Index}, spec.Step{Kind: spec.AddressOf}))
	}
	if err == nil {
		value, err = asInteger(value, wanted.Text)
	}
	if err != nil {
		return fetch.Value{}, err
	}
	value.Expr = e.timed(value.Expr, wanted)
	return value, nil
}

func asInteger(value fetch.Value, typed string) (fetch.Value, error) {
	switch {
	case value.Kind == fetch.Float:
		return value, fmt.Errorf("%s is a float, and a probe computes only with integers", typed)
	case isTextPointer(value):
		value.Size, value.Stride = wordSize, 1
	case value.Kind == fetch.Struct && len(value.Members) > 0:
		return value, fmt.Errorf("%s is not a number or a pointer; name one of its members, such as %s",
			typed, value.Members[0].Name)
	case value.Kind == fetch.Unsigned && value.Bits > 0 && value.Bits < 8*intSize && value.Size >= intSize:
		value = scalar(fetch.Signed, intSize, value.Expr) // an int holds all values of this bit-field
	case !value.IsScalar() || value.Uses(fetch.Local):
		return value, fmt.Errorf("%s is %s, and not a number or a pointer", typed, value.TypeName)
	default:
		value.Expr = operand{value: value}.word()
	}
	return value, nil
}

func isTextPointer(v fetch.Value) bool {
	return v.Kind == fetch.String && v.Size == 0 && v.Length == nil && !v.Walked
}

// computed is the value that an operator gives in the type of like.
func computed(like fetch.Value, expr fetch.Expr) fetch.Value {
	switch {
	case like.Kind == fetch.Signed, like.Size < intSize:
		return scalar(fetch.Signed, wordSize, expr)
	case like.Kind == fetch.String:
		return scalar(fetch.Hex, wordSize, expr)
	case like.Size == intSize:
		expr = expr.Then(fetch.ZeroExtend, 8*intSize)
	}
	return scalar(like.Kind, like.Size, expr)
}

func truthValue(expr fetch.Expr) fetch.Value {
	return fetch.Value{Kind: fetch.Bool, Size: 1, TypeName: "bool", Expr: expr}
}

func isUnsigned(v fetch.Value) bool { return v.Kind != fetch.Signed && v.Size >= intSize }

// common returns the operand whose type both are converted to.
func common(a, b fetch.Value) fetch.Value {
	if b.Size > a.Size || b.Size == a.Size && !isUnsigned(a) {
		return b
	}
	return a
}

func isZero(expr fetch.Expr) fetch.Expr { return expr.Combine(fetch.Equal, fetch.Constant(0)) }

func (e evaluator) operation(wanted spec.Value) (fetch.Value, error) {
	switch wanted.Operator {
	case spec.Ternary:
		return e.ternary(wanted)
	case spec.Identity:
		value, err := e.one(wanted.Operands[0])
		if err != nil {
			return fetch.Value{}, err
		}
		return follow(operand{value: value}, wanted)
	}
	operands := make([]fetch.Value, len(wanted.Operands))
	for i, each := range wanted.Operands {
		var err error
		if operands[i], err = e.integer(each); err != nil {
			return fetch.Value{}, err
		}
	}
	if i, elements, moves := movedPointer(wanted.Operator, operands); moves {
		return e.moved(wanted, i, operands[i], elements)
	}
	if len(operands) == 1 {
		return follow(operand{value: unary(wanted.Operator, operands[0])}, wanted)
	}
	return follow(operand{value: binaryOperation(wanted.Operator, operands[0], operands[1])}, wanted)
}

// movedPointer finds the operand that is a pointer with a type, and how far it moves.
func movedPointer(operator spec.Operator, operands []fetch.Value) (index int, elements fetch.Expr, moves bool) {
	switch {
	case operator != spec.Add && operator != spec.Subtract, (operands[0].Stride == 0) == (operands[1].Stride == 0):
		return 0, nil, false
	case operator == spec.Subtract:
		return 0, fetch.Constant(0).Combine(fetch.Subtract, operands[1].Expr), operands[1].Stride == 0
	case operands[0].Stride == 0:
		return 1, operands[0].Expr, true
	}
	return 0, operands[1].Expr, true
}

// moved compiles p + n. Further steps need the type of p, so they go by &p[n].
func (e evaluator) moved(wanted spec.Value, index int, pointer fetch.Value, elements fetch.Expr) (fetch.Value, error) {
	if len(wanted.Steps) > 0 && wanted.Operands[index].Type.Kind == spec.Natural {
		element := spec.Step{Kind: spec.Index, Subscript: new(scalar(fetch.Signed, wordSize, elements))}
		return e.one(continued(withSteps(wanted.Operands[index], element, spec.Step{Kind: spec.AddressOf}), wanted))
	}
	pointer.Expr = pointer.Expr.Combine(fetch.Add, elements.Combine(fetch.Multiply, fetch.Constant(pointer.Stride)))
	if pointer.Kind == fetch.String {
		pointer.Size = 0
	}
	return follow(operand{value: pointer}, wanted)
}

func unary(operator spec.Operator, a fetch.Value) fetch.Value {
	switch operator {
	case spec.Not:
		return truthValue(isZero(a.Expr))
	case spec.Negate:
		return computed(a, fetch.Constant(0).Combine(fetch.Subtract, a.Expr))
	}
	return computed(a, a.Expr.Combine(fetch.Xor, fetch.Constant(-1)))
}

func binaryOperation(operator spec.Operator, a, b fetch.Value) fetch.Value {
	switch {
	case operator == spec.And:
		return truthValue(fetch.Choose(a.Expr, isZero(isZero(b.Expr)), fetch.Constant(0)))
	case operator == spec.Or:
		return truthValue(fetch.Choose(a.Expr, fetch.Constant(1), isZero(isZero(b.Expr))))
	case operator < spec.Add:
		return truthValue(related(operator, a, b))
	case operator == spec.ShiftLeft:
		return computed(a, a.Expr.Combine(fetch.ShiftLeft, b.Expr))
	case operator == spec.ShiftRight && isUnsigned(a):
		return computed(a, a.Expr.Combine(fetch.ShiftRight, b.Expr))
	case operator == spec.ShiftRight:
		return computed(a, a.Expr.Combine(fetch.ShiftRightSigned, b.Expr))
	case operator == spec.Subtract && isAddress(a) && isAddress(b):
		distance := a.Expr.Combine(fetch.Subtract, b.Expr)
		return scalar(fetch.Signed, wordSize, distance.Combine(fetch.DivideSigned, fetch.Constant(max(a.Stride, 1))))
	}
	like := common(a, b)
	both := slices.Concat(computed(like, a.Expr).Expr, computed(like, b.Expr).Expr)
	switch {
	case operator == spec.Divide && isUnsigned(like):
		return computed(like, both.Then(fetch.DivideUnsigned, 0))
	case operator == spec.Remainder && isUnsigned(like):
		return computed(like, both.Then(fetch.ModuloUnsigned, 0))
	case operator == spec.Remainder:
		quotient := both.Then(fetch.Pick, 1).Then(fetch.Pick, 1).Then(fetch.DivideSigned, 0)
		return computed(like, quotient.Then(fetch.Multiply, 0).Then(fetch.Subtract, 0))
	}
	ops := [...]fetch.Op{
		spec.Add: fetch.Add, spec.Subtract: fetch.Subtract, spec.Multiply: fetch.Multiply,
		spec.Divide: fetch.DivideSigned, spec.BitAnd: fetch.And, spec.BitOr: fetch.Or, spec.BitXor: fetch.Xor,
	}
	return computed(like, both.Then(ops[operator], 0))
}

func isAddress(v fetch.Value) bool {
	return v.Kind == fetch.String || v.Kind == fetch.Hex && v.Size == wordSize
}

// related is 1 where two integers are in that relation, and else 0.
func related(operator spec.Operator, a, b fetch.Value) fetch.Expr {
	if operator == spec.Greater || operator == spec.LessOrEqual {
		a, b = b, a
	}
	isHuge := func(v fetch.Value) bool { return v.Kind == fetch.Unsigned && v.Size == wordSize }
	op := fetch.LessSigned
	switch {
	case operator == spec.Equal || operator == spec.NotEqual:
		op = fetch.Equal
	case isHuge(a) || isHuge(b) || isAddress(a) || isAddress(b):
		op = fetch.LessUnsigned
	}
	expr := a.Expr.Combine(op, b.Expr)
	// A negative number is below every unsigned one, whatever its bits are.
	switch {
	case a.Kind == fetch.Signed && isHuge(b):
		expr = fetch.Choose(isNegative(a), fetch.Constant(bit(op != fetch.Equal)), expr)
	case isHuge(a) && b.Kind == fetch.Signed:
		expr = fetch.Choose(isNegative(b), fetch.Constant(0), expr)
	}
	if operator == spec.NotEqual || operator == spec.LessOrEqual || operator == spec.GreaterOrEqual {
		return isZero(expr)
	}
	return expr
}

func isNegative(v fetch.Value) fetch.Expr { return v.Expr.Combine(fetch.LessSigned, fetch.Constant(0)) }

func bit(truth bool) int64 {
	if truth {
		return 1
	}
	return 0
}

// ternary gives each side the steps that follow the whole.
func (e evaluator) ternary(wanted spec.Value) (fetch.Value, error) {
	var parts [3]fetch.Value
	for i, part := range wanted.Operands {
		if i > 0 {
			part = withSteps(part, wanted.Steps...)
		}
		var err error
		if parts[i], err = e.integer(part); err != nil {
			return fetch.Value{}, err
		}
	}
	test, a, b := parts[0], parts[1], parts[2]
	chosen := fetch.Choose(test.Expr, a.Expr, b.Expr)
	value := computed(common(a, b), chosen)
	if a.Kind == fetch.String || b.Kind == fetch.String {
		value = fetch.Value{Kind: fetch.String, TypeName: "string", Expr: chosen}
	} else if a.TypeName == b.TypeName {
		value = a
		value.Expr = chosen
	}
	return retype(operand{value: value}, wanted)
}
