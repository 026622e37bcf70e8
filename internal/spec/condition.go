package spec

import (
	"errors"
	"fmt"
	"strings"

	"utrace/internal/fetch"
)

// conditionParser reads comparisons joined by ||, && and !, loosest first.
type conditionParser struct {
	*scanner
	shown       shownValues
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

func (c *Condition) yieldSides(yield func(*Value) bool) bool {
	switch {
	case c == nil:
		return true
	case c.Left != nil:
		return c.Left.yieldSides(yield) && c.Right.yieldSides(yield)
	}
	return yield(&c.Value) && (c.Literal.Kind != NoLiteral || yield(c.Other))
}

func (p *conditionParser) joined(operator Operator, depth int) (*Condition, error) {
	symbol, operand := "||", func() (*Condition, error) { return p.joined(And, depth) }
	if operator == And {
		symbol, operand = "&&", func() (*Condition, error) { return p.negated(depth) }
	}
	left, err := operand()
	for p.skipSpace(); err == nil && p.take(symbol); p.skipSpace() {
		left = &Condition{Operator: operator, Left: left}
		left.Right, err = operand()
	}
	return left, err
}

func (p *conditionParser) negated(depth int) (*Condition, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	p.skipSpace()
	if p.take("!") {
		operand, err := p.negated(depth + 1)
		return &Condition{Operator: Not, Left: operand}, err
	}
	// A bracket opens either a group, or a value such as (*p).x or (a + b) / 2.
	start, comparisons := p.position, p.comparisons
	if !p.take("(") {
		return p.comparison()
	}
	group, groupErr := p.joined(Or, depth+1)
	if groupErr == nil {
		groupErr = p.close(")")
	}
	if errors.Is(groupErr, errTooDeep) || groupErr == nil && p.atComparisonEnd() {
		return group, groupErr
	}
	groupEnd := p.position
	p.position, p.comparisons = start, comparisons
	comparison, err := p.comparison()
	if err != nil && groupErr != nil && p.position <= groupEnd {
		p.position, err = groupEnd, groupErr
	}
	return comparison, err
}

// atComparisonEnd passes over spaces.
func (p *conditionParser) atComparisonEnd() bool {
	p.skipSpace()
	return p.atProbeEnd() || p.sees(")") || p.sees("&&") || p.sees("||")
}

func (p *conditionParser) comparison() (*Condition, error) {
	value, err := p.side()
	if err != nil {
		return nil, err
	}
	p.comparisons++
	if p.comparisons > fetch.MaxComparisons {
		return nil, fmt.Errorf("more than %d comparisons", fetch.MaxComparisons)
	}
	if p.atComparisonEnd() {
		return &Condition{Operator: NotEqual, Value: value, Literal: Literal{Number, "0"}, IsImplied: true}, nil
	}
	negated := p.sees("!~") && p.take("!")
	comparison := &Condition{Value: value}
	if comparison.Operator, err = p.relation(); err != nil {
		return nil, err
	}
	p.skipSpace()
	err = p.rightSide(comparison)
	comparison.putLiteralLast()
	if negated {
		comparison = &Condition{Operator: Not, Left: comparison}
	}
	return comparison, err
}

func (p *conditionParser) side() (Value, error) {
	p.operands = 0
	value, err := p.binary(bitOrLevel, 1)
	if err != nil {
		return Value{}, err
	}
	p.shown.resolve(&value, true, true)
	if value.IsSet() {
		return Value{}, errSet(value)
	}
	return value, checkSize(value)
}

// rightSide reads the text both as a literal and as a value.
func (p *conditionParser) rightSide(comparison *Condition) error {
	start := p.position
	literal, err := p.literal()
	if err != nil && start < len(p.text) && strings.IndexByte(`"'`, p.text[start]) >= 0 {
		return err
	}
	if literal.Kind == Word && strings.IndexAny(literal.Text, "“”„‘’«»") == 0 {
		return errors.New("a string takes plain quotes")
	}
	isLiteral := err == nil && p.atComparisonEnd()
	end := p.position
	if isLiteral && (literal.Kind != Word || comparison.Operator == Matches) {
		comparison.Literal = literal
		return nil
	}
	p.position = start
	other, err := p.side()
	if err == nil && (!isLiteral || p.atComparisonEnd() && p.position == end) {
		comparison.Other = &other
	}
	// The name of a shown value is no bare word.
	if !isLiteral || comparison.Other != nil && p.namesShown(literal.Text) {
		comparison.Literal.Kind = NoLiteral
		return err
	}
	comparison.Literal, p.position = literal, end
	return nil
}

func (p *conditionParser) namesShown(word string) bool {
	for _, shown := range p.shown {
		if shown.Name == word && shown.Text != word {
			return true
		}
	}
	return false
}

// putLiteralLast turns 1 < x into x > 1.
func (c *Condition) putLiteralLast() {
	isLiteral := c.Value.Root == Constant && len(c.Value.Steps) == 0 && c.Value.Type.Kind == Natural
	if !isLiteral || c.Other == nil {
		return
	}
	c.Value, c.Literal, c.Other = *c.Other, c.Value.Literal, nil
	mirrors := map[Operator]Operator{
		Less: Greater, Greater: Less, LessOrEqual: GreaterOrEqual, GreaterOrEqual: LessOrEqual,
	}
	if mirror, found := mirrors[c.Operator]; found {
		c.Operator = mirror
	}
}

func (s *scanner) relation() (Operator, error) {
	if s.take("~") || s.take("=~") {
		return Matches, nil
	}
	next, found := s.nextInfix()
	if !found || next.level != comparisonLevel {
		return 0, s.expected("==, !=, <, <=, >, >= or ~")
	}
	s.take(next.symbol)
	return next.operator, nil
}
