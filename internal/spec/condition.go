package spec

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"utrace/internal/fetch"
)

// conditionParser reads comparisons joined by ||, && and !, loosest first.
type conditionParser struct {
	*scanner
	shown       []Value
	comparisons int
}

func (s *scanner) condition(shown []Value) (*Condition, error) {
	p := conditionParser{scanner: s, shown: shown}
	condition, err := p.joined(Or, 0)
	if err == nil && !s.atProbeEnd() {
		err = s.expected("&&, || or the end of the probe")
	}
	return condition, err
}

func (p *conditionParser) joined(operator Operator, depth int) (*Condition, error) {
	symbol, operand := "||", func() (*Condition, error) { return p.joined(And, depth) }
	if operator == And {
		symbol, operand = "&&", func() (*Condition, error) { return p.unary(depth) }
	}
	left, err := operand()
	for p.skipSpace(); err == nil && p.take(symbol); p.skipSpace() {
		left = &Condition{Operator: operator, Left: left}
		left.Right, err = operand()
	}
	return left, err
}

func (p *conditionParser) unary(depth int) (*Condition, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	p.skipSpace()
	if p.take("!") {
		operand, err := p.unary(depth + 1)
		return &Condition{Operator: Not, Left: operand}, err
	}
	// A bracket opens either a value, as in (*p).x, or a group.
	start := p.position
	comparison, err := p.comparison()
	if err == nil || p.text[start:] == "" || p.text[start] != '(' {
		return comparison, err
	}
	p.position = start + 1
	group, err := p.joined(Or, depth+1)
	if err == nil && !p.take(")") {
		err = p.expected(`")"`)
	}
	return group, err
}

func (p *conditionParser) comparison() (*Condition, error) {
	if c := p.peek(); isDigit(c) || c == '"' {
		return nil, errors.New("a comparison has the value on the left and the literal on the right")
	}
	value, err := p.value()
	if err != nil {
		return nil, err
	}
	if value = p.asShown(value); value.IsSet() {
		return nil, fmt.Errorf("%s stands for several values and cannot be compared", value.Text)
	}
	if p.comparisons++; p.comparisons > fetch.MaxComparisons {
		return nil, fmt.Errorf("more than %d comparisons", fetch.MaxComparisons)
	}
	p.skipSpace()
	if p.atProbeEnd() || p.sees(")") || p.sees("&&") || p.sees("||") {
		return &Condition{Operator: NotEqual, Value: value, Literal: Literal{Number, "0"}}, nil
	}
	negated := p.sees("!~") && p.take("!")
	comparison := &Condition{Value: value}
	if comparison.Operator, err = p.relation(); err != nil {
		return nil, err
	}
	p.skipSpace()
	comparison.Literal, err = p.literal()
	if negated {
		comparison = &Condition{Operator: Not, Left: comparison}
	}
	return comparison, err
}

// asShown lets a condition use the names and the types of the probe's values.
func (p *conditionParser) asShown(value Value) Value {
	for _, shown := range p.shown {
		byName := value.Root == Variable && value.Identifier == shown.Name && shown.Text != shown.Name && !shown.IsSet()
		// A variable has a type of its own, which n:x32 changes only for show.
		byText := value.Text == shown.Text && (value.Root != Variable || shown.Type.Kind == String)
		if (byName && len(value.Steps) == 0 || byText) && value.Type.Kind == Natural {
			value.Type = shown.Type
		}
		if byName {
			value.Root, value.Identifier, value.Number = shown.Root, shown.Identifier, shown.Number
			value.Steps = slices.Concat(shown.Steps, value.Steps)
		}
		if byName || byText {
			break
		}
	}
	return value
}

func (s *scanner) relation() (Operator, error) {
	for _, relation := range [...]struct {
		symbol   string
		operator Operator
	}{
		{"==", Equal}, {"!=", NotEqual}, {"<=", LessOrEqual}, {">=", GreaterOrEqual},
		{"<", Less}, {">", Greater}, {"~", Matches},
	} {
		if s.take(relation.symbol) {
			return relation.operator, nil
		}
	}
	return 0, s.expected("==, !=, <, <=, >, >= or ~")
}

func (s *scanner) literal() (Literal, error) {
	if quote := s.peek(); quote == '"' || quote == '\'' {
		s.position++
		return s.quoted(quote)
	}
	text := s.takeWhile(func(c byte) bool { return !isSpace(c) && strings.IndexByte("()&|,", c) < 0 })
	literal := Literal{Number, text}
	switch {
	case text == "":
		return Literal{}, s.expected("a number or a string")
	case literal.Rational() != nil:
		return literal, nil
	case strings.IndexAny(text, "“”‘’") == 0:
		return Literal{}, fmt.Errorf(`%s has typographic quotes; a string takes plain ones, as in "text"`, text)
	case strings.IndexByte("$%@=<>", text[0]) >= 0:
		return Literal{}, fmt.Errorf("%s is not a literal; a value is compared with a number or a string", text)
	}
	return Literal{Word, text}, nil
}

func (s *scanner) quoted(quote byte) (Literal, error) {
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
