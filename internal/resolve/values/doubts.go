package values

import (
	"fmt"
	"strings"

	"utrace/internal/fetch"
	"utrace/internal/spec"
)

// doubts are notes on a valid comparison that seldom means what it seems to, and
// would then count nothing without a word.
func doubts(at Location, value fetch.Value, test *spec.Condition) []string {
	name, literal, number := test.Value.Text, test.Literal, test.Literal.Rational()
	text, isText := literal.Text, value.IsText()
	isWholeRegister := (test.Value.Root == spec.Argument || test.Value.Root == spec.Result) && at.Marker == nil &&
		test.Value.Type.Kind == spec.Natural && value.TypeName == "s64" && (at.Function == nil || !at.Function.Go)
	isDigit := literal.Kind == spec.Quoted && len(text) == 1 && strings.Contains("0123456789", text)
	isBound := test.Operator == spec.Less || test.Operator == spec.GreaterOrEqual
	testsSign := number != nil && (number.Sign() < 0 || number.Sign() == 0 && isBound)
	var doubt string
	switch {
	case value.Unavailable.IsSet():
	case isText && test.Operator != spec.Matches && (strings.HasPrefix(text, "*") || strings.HasSuffix(text, "*")):
		doubt = fmt.Sprintf("the * in %q is a plain character; ~ takes it as a wildcard", text)
	case value.Kind == fetch.String && number != nil && number.Sign() > 0 && !strings.HasPrefix(text, "0x"):
		doubt = fmt.Sprintf("%s is compared with the address of %s; put it in quotes to compare the text", text, name)
	case !isText && value.Size > 1 && isDigit:
		doubt = fmt.Sprintf("%q is a character, whose code is %d; a number takes no quotes", text, text[0])
	case isWholeRegister && testsSign:
		doubt = fmt.Sprintf("%s is read as 64 bits, in which a negative int may look positive; "+
			"if it is an int, write %[1]s:s32", name)
	}
	if doubt == "" {
		return nil
	}
	return []string{doubt}
}
