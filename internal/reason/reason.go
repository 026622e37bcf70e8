// Package reason says why a number or a value is missing, twice: as a code
// that programs can rely on, and as a text for people, which may change.
package reason

import (
	"errors"
	"fmt"
)

// Code names a kind of reason. Once released, a code keeps its meaning.
// The comment on each code is its entry in the manual: see manual_test.go.
type Code string

// Reason is a code with its text. The zero value stands for no reason.
type Reason struct {
	Code Code
	Text string
}

// Because gives the code a text.
func (c Code) Because(text string) Reason { return Reason{c, text} }

// Becausef gives the code a formatted text.
func (c Code) Becausef(format string, args ...any) Reason {
	return Reason{c, fmt.Sprintf(format, args...)}
}

// Of returns the reason that err wraps, with err's whole text. An error that
// wraps none gets the code c.
func (c Code) Of(err error) Reason {
	if wrapped, ok := errors.AsType[Reason](err); ok {
		c = wrapped.Code
	}
	return Reason{c, err.Error()}
}

// IsSet reports whether there is a reason.
func (r Reason) IsSet() bool { return r.Code != "" }

// Error lets a reason travel as an error.
func (r Reason) Error() string { return r.Text }
