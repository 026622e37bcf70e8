package values

import (
	"errors"
	"fmt"
	"math"

	"utrace/internal/binary"
	"utrace/internal/fetch"
	"utrace/internal/spec"
)

// comparison compiles one comparison of the condition.
func (r *Reader) comparison(e evaluator, test *spec.Condition) (fetch.Comparison, error) {
	wanted := test.Value
	value, err := e.one(wanted)
	if err == nil && pointsToText(value, test) {
		wanted.Type.Kind = spec.String
		value, err = e.one(wanted)
	}
	if err != nil {
		return fetch.Comparison{}, err
	}
	if test.Literal.Kind == spec.NoLiteral {
		return e.compareValues(value, test)
	}
	if value.Format.NamesAddress() && test.Literal.Kind != spec.Number && !isNull(test.Literal) {
		return e.compareSymbol(value, test)
	}
	comparison, err := r.compare(value, test)
	if test.Other != nil && e.hasDebugInfo() {
		// The bare word is a variable if it makes no sense as a literal, or names another string.
		byValue, otherErr := e.compareValues(value, test)
		_, isMissing := errors.AsType[missingOperand](otherErr)
		switch {
		case err != nil && (otherErr == nil || isMissing):
			return byValue, otherErr
		case err != nil && value.IsScalar() && value.Enumerators == nil:
			return byValue, fmt.Errorf("%w; nor is it a value: %w", err, otherErr)
		case otherErr == nil && byValue.Value.Kind == fetch.Struct && !isNull(test.Literal):
			r.note(fmt.Sprintf("%s is compared with the variable %s; for that text, write %[2]q",
				wanted.Text, test.Other.Text))
			return byValue, nil
		}
	}
	if err == nil {
		r.note(doubts(e.at, value, test)...)
	}
	return comparison, err
}

// compareSymbol compares an address with that of the symbol that a literal names,
// or else with a variable. Names themselves are found only after the hit.
func (e evaluator) compareSymbol(value fetch.Value, test *spec.Condition) (fetch.Comparison, error) {
	if test.Operator == spec.Matches {
		return fetch.Comparison{}, fmt.Errorf("%s is an address, which takes == NAME but no pattern", test.Value.Text)
	}
	if test.Other != nil && e.at.Compiler.knows(e.at, *test.Other, binary.OnDisk) {
		return e.compareValues(value, test)
	}
	byName, name := *test, test.Literal.Text
	byName.Other = &spec.Value{
		Text: name, Root: spec.Symbol, Identifier: name, Steps: []spec.Step{{Kind: spec.AddressOf}},
	}
	return e.compareValues(value, &byName)
}

func (e evaluator) hasDebugInfo() bool {
	_, err := e.at.Compiler.file.DebugInfo(binary.OnDisk)
	return err == nil
}

// compareValues compiles a comparison whose right side is a value too.
func (e evaluator) compareValues(left fetch.Value, test *spec.Condition) (fetch.Comparison, error) {
	right, err := e.one(*test.Other)
	isEquality := test.Operator == spec.Equal || test.Operator == spec.NotEqual
	switch {
	case err != nil:
		return fetch.Comparison{}, err
	case test.Operator == spec.Matches:
		return fetch.Comparison{}, fmt.Errorf("~ takes a pattern in quotes, which %s is not", test.Other.Text)
	case isEquality && textOf(left).IsText() && textOf(right).IsText():
		return e.compareTexts(textOf(left), textOf(right), test)
	case left.Kind == fetch.Float && right.Kind == fetch.Float && left.Size == right.Size:
		left.Expr, right.Expr = e.timed(left.Expr, test.Value), e.timed(right.Expr, *test.Other)
		return whereSet(relatedFloats(test.Operator, left, right)), nil
	case left.Kind == fetch.Float || right.Kind == fetch.Float:
		return fetch.Comparison{}, fmt.Errorf("%s is %s and %s is %s; a float is compared with a literal, "+
			"or with a float of its size", test.Value.Text, left.TypeName, test.Other.Text, right.TypeName)
	}
	if left, err = e.integer(test.Value); err == nil {
		right, err = e.integer(*test.Other)
	}
	if err != nil {
		return fetch.Comparison{}, err
	}
	return whereSet(related(test.Operator, left, right)), nil
}

// whereSet is the comparison that is true where expr is not 0.
func whereSet(expr fetch.Expr) fetch.Comparison {
	return fetch.Comparison{Value: scalar(fetch.Unsigned, wordSize, expr), Relation: fetch.IsNot}
}

func textOf(value fetch.Value) fetch.Value {
	if value.AsText != nil {
		return *value.AsText
	}
	return value
}

func (e evaluator) compareTexts(left, right fetch.Value, test *spec.Condition) (fetch.Comparison, error) {
	if e.crossing != nil {
		for side, value := range map[*spec.Value]fetch.Value{&test.Value: left, test.Other: right} {
			if !e.crossing.isLate(*side) && value.Uses(fetch.EntryRegister) {
				return fetch.Comparison{}, fmt.Errorf("two strings are read at one time; write after(%s)", side.Text)
			}
		}
	}
	both := fetch.Value{Kind: fetch.Struct, Members: []fetch.Value{left, right}}
	return fetch.Comparison{Value: both, Relation: relationOf(test.Operator)}, nil
}

// relatedFloats relies on floats ordering as their signed magnitudes do.
func relatedFloats(operator spec.Operator, a, b fetch.Value) fetch.Expr {
	if operator == spec.NotEqual {
		return isZero(relatedFloats(spec.Equal, a, b))
	}
	sign, infinity := int64(1)<<(8*a.Size-1), int64(math.Float64bits(math.Inf(1)))
	if a.Size < wordSize {
		infinity = int64(math.Float32bits(float32(math.Inf(1))))
	}
	magnitude := func(v fetch.Value) fetch.Expr { return v.Expr.Combine(fetch.And, fetch.Constant(sign-1)) }
	ordered := func(v fetch.Value) fetch.Value {
		factor := fetch.Choose(v.Expr.Combine(fetch.And, fetch.Constant(sign)), fetch.Constant(-1), fetch.Constant(1))
		return scalar(fetch.Signed, wordSize, magnitude(v).Combine(fetch.Multiply, factor))
	}
	isNumber := func(v fetch.Value) fetch.Expr {
		return magnitude(v).Combine(fetch.LessUnsigned, fetch.Constant(infinity+1))
	}
	return related(operator, ordered(a), ordered(b)).Combine(fetch.And, isNumber(a)).Combine(fetch.And, isNumber(b))
}
