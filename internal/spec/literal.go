package spec

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

func (s *scanner) seesQuote() bool { return s.sees(`"`) || s.sees("'") }

// literal reads a quoted text, or all up to a space or a logical operator.
func (s *scanner) literal() (Literal, error) {
	if s.seesQuote() {
		return s.quoted()
	}
	text := s.takeWhile(func(c byte) bool { return !isSpace(c) && strings.IndexByte("()&|,", c) < 0 })
	literal := Literal{Number, text}
	switch {
	case text == "" || strings.IndexByte("$%@=<>", text[0]) >= 0:
		return Literal{}, s.expected("a number, a string or a value")
	case literal.Rational() != nil:
		return literal, nil
	}
	return Literal{Word, text}, nil
}

// number reads an unsigned constant as C spells it.
func (s *scanner) number() (Literal, error) {
	start := s.position
	text := s.takeWhile(func(c byte) bool { return isIdentifier(c) || c == '.' })
	literal := Literal{Number, strings.TrimRight(text, "uUlL")}
	if literal.Rational() == nil {
		s.position = start
		return Literal{}, s.expected("a number")
	}
	return literal, nil
}

func (s *scanner) quoted() (Literal, error) {
	quote := s.peek()
	s.position++
	var text []byte
	for s.position < len(s.text) {
		c := s.peek()
		if c == quote {
			s.position++
			return Literal{Quoted, string(text)}, nil
		}
		if c != '\\' {
			text = append(text, c)
			s.position++
			continue
		}
		r, multibyte, rest, err := strconv.UnquoteChar(s.rest(), quote)
		switch {
		case err != nil:
			return Literal{}, s.expected(`an escape such as \n, \x1b or \\`)
		case multibyte:
			text = append(text, string(r)...)
		default:
			text = append(text, byte(r))
		}
		s.position = len(s.text) - len(rest)
	}
	return Literal{}, fmt.Errorf("the quote %c is not closed", quote)
}

// Rational is the exact value of a Number, spelt as in C, and nil otherwise.
func (l Literal) Rational() *big.Rat {
	const longest = 400
	if l.Kind != Number || len(l.Text) > longest {
		return nil
	}
	if integer, ok := new(big.Int).SetString(l.Text, 0); ok {
		return new(big.Rat).SetInt(integer)
	}
	// ParseFloat refuses the exponents that would take SetString for ever.
	float, err := strconv.ParseFloat(l.Text, 64)
	if err != nil {
		return nil
	}
	return new(big.Rat).SetFloat64(float)
}
