package values

import (
	"errors"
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
func (r *Reader) compare(values []fetch.Value, test *spec.Condition) (fetch.Comparison, error) {
	if len(values) != 1 {
		return fetch.Comparison{}, fmt.Errorf("%s is not one value here, so it cannot be compared", test.Value.Text)
	}
	value, literal := values[0], test.Literal
	if value.Unavailable.IsSet() {
		return fetch.Comparison{Value: value}, nil
	}
	isText := value.Kind == fetch.String || value.Kind == fetch.CommandName
	isPointer := value.Kind == fetch.String && value.Size == 0 && value.Length == nil
	switch {
	case isPointer && test.Operator != spec.Matches && (literal.Kind == spec.Number || isNull(literal)):
		value.Kind, value.Size = fetch.Hex, 8
	case isText && literal.Kind == spec.Number && value.Kind == fetch.String && test.Operator != spec.Matches:
		return fetch.Comparison{}, fmt.Errorf("%s is a string; put the text that it is compared with in quotes", test.Value.Text)
	case isText:
		return compareText(value, test)
	case !value.IsScalar():
		return fetch.Comparison{}, fmt.Errorf("%s is a struct or an array; compare one of its members", test.Value.Text)
	}
	number, err := numberOf(value, test)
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
func pointsToText(values []fetch.Value, test *spec.Condition) bool {
	if test == nil || test.Literal.Kind != spec.Quoted || test.Value.Root == spec.Variable || test.Value.Type.Kind != spec.Natural {
		return false
	}
	return len(values) == 1 && values[0].Kind <= fetch.Hex && values[0].Size == wordSize && values[0].Enumerators == nil
}

func isNull(literal spec.Literal) bool {
	return literal.Kind == spec.Word && slices.Contains([]string{"NULL", "nullptr", "null", "nil"}, literal.Text)
}

func compareText(value fetch.Value, test *spec.Condition) (fetch.Comparison, error) {
	comparison := fetch.Comparison{Value: value, Relation: relationOf(test.Operator), Text: test.Literal.Text}
	switch test.Operator {
	case spec.Equal, spec.NotEqual:
	case spec.Matches:
		if prefix, found := strings.CutSuffix(comparison.Text, "*"); found {
			comparison.Relation, comparison.Text = fetch.HasPrefix, prefix
		} else if suffix, found := strings.CutPrefix(comparison.Text, "*"); found {
			comparison.Relation, comparison.Text = fetch.HasSuffix, suffix
		}
		if strings.Contains(comparison.Text, "*") {
			return comparison, errors.New(`~ takes one *, at the start or at the end: "prefix*" or "*suffix"`)
		}
	default:
		return comparison, fmt.Errorf("%s is a string, which takes only ==, != and ~", test.Value.Text)
	}
	const longestComm = 15
	if value.Kind == fetch.CommandName && len(comparison.Text) > longestComm {
		return comparison, fmt.Errorf("the kernel keeps only the first %d bytes of a command's name", longestComm)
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
	return nil, fmt.Errorf("%s has no enumerator %s%s", value.TypeName, name, suggest.DidYouMean(suggest.Near(name, maps.Values(value.Enumerators))))
}

// compareInteger states the comparison with an integer that the value can hold.
// If number is none, the outcome may be fixed: wrapping it around would lie.
func compareInteger(c *fetch.Comparison, number *big.Rat) (outcome, fixed bool) {
	count := new(big.Int).Lsh(big.NewInt(1), uint(8*c.Value.Size))
	lowest := new(big.Int)
	if c.Value.Kind == fetch.Signed {
		lowest.Neg(new(big.Int).Rsh(count, 1))
	}
	floor := new(big.Int).Div(number.Num(), number.Denom())
	// A bit pattern has no sign: a pointer can be -1.
	if c.Value.Kind == fetch.Hex && number.IsInt() && floor.Sign() < 0 && floor.CmpAbs(new(big.Int).Rsh(count, 1)) <= 0 {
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
	if c.Integer = floor.Uint64(); floor.Sign() < 0 {
		c.Integer = uint64(floor.Int64())
	}
	return outcome, fixed
}
