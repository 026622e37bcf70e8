package values

import (
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"utrace/internal/fetch"
	"utrace/internal/spec"
	"utrace/internal/spec/suggest"
)

func relationOf(operator spec.Operator) fetch.Relation {
	return [...]fetch.Relation{
		spec.Equal: fetch.Is, spec.NotEqual: fetch.IsNot, spec.Less: fetch.Below,
		spec.LessOrEqual: fetch.AtMost, spec.Greater: fetch.Above, spec.GreaterOrEqual: fetch.AtLeast,
		spec.Matches: fetch.Is,
	}[operator]
}

// compare type-checks test against its value at one site.
func (r *Reader) compare(value fetch.Value, test *spec.Condition) (fetch.Comparison, error) {
	literal := test.Literal
	isEquality := test.Operator == spec.Equal || test.Operator == spec.NotEqual
	isNothing := isNull(literal) || literal == spec.Literal{Kind: spec.Number, Text: "0"}
	switch {
	case value.NonNil != nil && (value.Kind == fetch.Choice || value.AsText != nil) &&
		isEquality && isNothing && !isNull(literal) && !test.IsImplied:
		return fetch.Comparison{}, fmt.Errorf("%s may hold a 0 or nothing; compare it with nil, "+
			"or compare what it holds, as in *option == 0 or v.(int) == 0", test.Value.Text)
	case value.NonNil != nil && isEquality && isNothing:
		identity := scalar(fetch.Hex, wordSize, value.NonNil)
		return fetch.Comparison{Value: identity, Relation: relationOf(test.Operator)}, nil
	case value.Kind == fetch.Choice && isEquality && (value.AsText == nil || variantNamed(value, literal.Text) >= 0):
		return compareVariant(value, test)
	case value.AsText != nil && (literal.Kind != spec.Number || value.AsText.IsScalar()):
		return r.compare(*value.AsText, test)
	case value.Unavailable.IsSet():
		return fetch.Comparison{Value: value}, nil
	case isTextPointer(value) && test.Operator != spec.Matches && (literal.Kind == spec.Number || isNull(literal)):
		value.Kind, value.Size = fetch.Hex, 8
	case value.Kind == fetch.String && literal.Kind == spec.Number && test.Operator != spec.Matches:
		return fetch.Comparison{}, fmt.Errorf("%s is a string; put the text that it is compared with in quotes",
			test.Value.Text)
	case value.IsText():
		return compareText(value, test)
	case !value.IsScalar():
		return fetch.Comparison{}, fmt.Errorf("%s is a struct or an array; compare one of its members", test.Value.Text)
	}
	number, err := numberOf(value, test)
	value.Format = fetch.Plain
	if err != nil {
		return fetch.Comparison{}, err
	}
	comparison := fetch.Comparison{Value: value, Relation: relationOf(test.Operator)}
	if value.Kind == fetch.Float {
		comparison.Float, _ = number.Float64()
		// 0.1 means the f32 that the program gets from that text.
		if narrow, _ := number.Float32(); value.Size == 4 && !math.IsInf(float64(narrow), 0) {
			comparison.Float = float64(narrow)
		}
		return comparison, nil
	}
	if outcome, fixed := compareInteger(&comparison, number); fixed {
		r.note(fmt.Sprintf("%s (%s) is never %s, so that comparison is always %t",
			test.Value.Text, value.TypeName, literal.Text, outcome))
	}
	return comparison, nil
}

// pointsToText reports whether a word whose type nothing tells is compared with text.
func pointsToText(value fetch.Value, test *spec.Condition) bool {
	isUntyped := test.Value.Root != spec.Variable && test.Value.Root != spec.Length && test.Value.Root != spec.Operation
	return test.Literal.Kind == spec.Quoted && isUntyped && test.Value.Type.Kind == spec.Natural &&
		value.Kind <= fetch.Hex && value.Size == wordSize && value.Enumerators == nil && value.Format == fetch.Plain
}

func isNull(literal spec.Literal) bool {
	return literal.Kind == spec.Word && slices.Contains([]string{"NULL", "nullptr", "null", "nil"}, literal.Text)
}

func variantNamed(choice fetch.Value, name string) int {
	return slices.IndexFunc(choice.Members, func(variant fetch.Value) bool {
		return name != "" && variant.Name == name || strings.HasSuffix(name, "::"+variant.Name)
	})
}

func compareVariant(choice fetch.Value, test *spec.Condition) (fetch.Comparison, error) {
	index := variantNamed(choice, test.Literal.Text)
	if index < 0 {
		var names []string
		for _, variant := range choice.Members {
			names = append(names, variant.Name)
		}
		return fetch.Comparison{}, fmt.Errorf("%s has no variant %s; its variants are %s",
			choice.TypeName, test.Literal.Text, strings.Join(names, ", "))
	}
	tag := scalar(fetch.Unsigned, wordSize, choice.Expr)
	tag.Let = choice.Let
	return fetch.Comparison{Value: tag, Relation: relationOf(test.Operator), Integer: uint64(index)}, nil
}

func compareText(value fetch.Value, test *spec.Condition) (fetch.Comparison, error) {
	comparison := fetch.Comparison{Value: value, Relation: relationOf(test.Operator)}
	pieces := []string{test.Literal.Text}
	switch test.Operator {
	case spec.Equal, spec.NotEqual:
	case spec.Matches:
		pieces = strings.Split(test.Literal.Text, "*")
	default:
		return comparison, fmt.Errorf("%s is a string, which takes only ==, != and ~", test.Value.Text)
	}
	for i := 0; i < len(pieces) && value.Format == fetch.HexDigits; i++ {
		decoded, err := hex.DecodeString(pieces[i])
		if err != nil {
			return comparison, fmt.Errorf("%s is compared with pairs of hex digits, which %q is not",
				test.Value.Text, pieces[i])
		}
		pieces[i] = string(decoded)
	}
	comparison.Text = strings.Join(pieces, "")
	const longestComm = 15
	switch {
	case value.Kind == fetch.CommandName && len(comparison.Text) > longestComm:
		return comparison, fmt.Errorf("the kernel keeps only the first %d bytes of a command's name", longestComm)
	case len(pieces) == 1:
	case len(pieces) == 2 && pieces[1] == "":
		comparison.Relation = fetch.HasPrefix
	case len(pieces) == 2 && pieces[0] == "":
		comparison.Relation = fetch.HasSuffix
	case len(comparison.Text) > fetch.MaxPattern:
		return comparison, fmt.Errorf(
			`a pattern other than "prefix*" or "*suffix" holds at most %d bytes besides its stars`, fetch.MaxPattern)
	default:
		comparison.Relation, comparison.Pieces = fetch.Fits, pieces
	}
	return comparison, nil
}

func numberOf(value fetch.Value, test *spec.Condition) (*big.Rat, error) {
	literal := test.Literal
	character, size := utf8.DecodeRuneInString(literal.Text)
	isCharacter := literal.Kind == spec.Quoted && size > 0 && size == len(literal.Text)
	switch {
	case test.Operator == spec.Matches:
	case literal.Kind == spec.Number:
		return literal.Rational(), nil
	case isNull(literal), literal.Kind == spec.Word && literal.Text == "false":
		return new(big.Rat), nil
	case literal.Kind == spec.Word && literal.Text == "true":
		return big.NewRat(1, 1), nil
	case value.Format == fetch.Duration:
		return durationOf(literal.Text)
	case len(value.Enumerators) > 0:
		return enumerator(value, test)
	case isCharacter && value.Size < 8:
		return big.NewRat(int64(character), 1), nil
	}
	return nil, fmt.Errorf("%s is a number (%s) and %q is not; to compare text, write %[1]s:string",
		test.Value.Text, value.TypeName, literal.Text)
}

func enumerator(value fetch.Value, test *spec.Condition) (*big.Rat, error) {
	name := test.Literal.Text
	for number, known := range value.Enumerators {
		if known != name && !strings.HasSuffix(name, "::"+known) {
			continue
		}
		if value.Kind != fetch.Signed {
			return new(big.Rat).SetUint64(uint64(number) & (math.MaxUint64 >> (64 - 8*value.Size))), nil
		}
		return big.NewRat(number, 1), nil
	}
	near := suggest.Near(name, maps.Values(value.Enumerators))
	return nil, fmt.Errorf("%s has no enumerator %s%s", value.TypeName, name, suggest.DidYouMean(near))
}

// compareInteger states the comparison with an integer that the value can hold.
// If number is none, the outcome may be fixed: wrapping it around would lie.
func compareInteger(c *fetch.Comparison, number *big.Rat) (outcome, fixed bool) {
	count := new(big.Int).Lsh(big.NewInt(1), uint(8*c.Value.Size))
	lowest, half := new(big.Int), new(big.Int).Rsh(count, 1)
	if c.Value.Kind == fetch.Signed {
		lowest.Neg(half)
	}
	floor := new(big.Int).Div(number.Num(), number.Denom())
	// A bit pattern has no sign: a pointer can be -1.
	if c.Value.Kind == fetch.Hex && number.IsInt() && floor.Sign() < 0 && floor.CmpAbs(half) <= 0 {
		floor.Add(floor, count)
	}
	tooLow, tooHigh := floor.Cmp(lowest) < 0, new(big.Int).Sub(floor, lowest).Cmp(count) >= 0
	wantsLess := c.Relation == fetch.Below || c.Relation == fetch.AtMost
	isEquality := c.Relation == fetch.Is || c.Relation == fetch.IsNot
	switch {
	case isEquality && (tooLow || tooHigh || !number.IsInt()):
		outcome, fixed = c.Relation == fetch.IsNot, true
	case tooLow || tooHigh:
		outcome, fixed = wantsLess == tooHigh, true
	case !number.IsInt() && wantsLess:
		c.Relation = fetch.AtMost
	case !number.IsInt():
		c.Relation = fetch.Above
	}
	if fixed {
		c.Relation, floor = fetch.Below, lowest
		if outcome {
			c.Relation = fetch.AtLeast
		}
	}
	c.Integer = floor.Uint64()
	if floor.Sign() < 0 {
		c.Integer = uint64(floor.Int64())
	}
	return outcome, fixed
}
