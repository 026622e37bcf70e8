package spec

import "strings"

// Levels of precedence, loosest first. They are C's, except that comparisons
// bind less tightly than & | and ^, so that flags & 4 == 4 means what it says.
const (
	orLevel = iota
	andLevel
	comparisonLevel
	bitOrLevel
	bitXorLevel
	bitAndLevel
	shiftLevel
	sumLevel
	productLevel
)

// infix is a binary operator as it is typed.
type infix struct {
	symbol   string
	operator Operator
	level    int
}

// infixes lists each symbol before those that it starts with.
var infixes = [...]infix{
	{"||", Or, orLevel}, {"&&", And, andLevel}, {"<<", ShiftLeft, shiftLevel}, {">>", ShiftRight, shiftLevel},
	{"==", Equal, comparisonLevel}, {"!=", NotEqual, comparisonLevel},
	{"<=", LessOrEqual, comparisonLevel}, {">=", GreaterOrEqual, comparisonLevel},
	{"<", Less, comparisonLevel}, {">", Greater, comparisonLevel},
	{"|", BitOr, bitOrLevel}, {"^", BitXor, bitXorLevel}, {"&", BitAnd, bitAndLevel},
	{"+", Add, sumLevel}, {"-", Subtract, sumLevel},
	{"*", Multiply, productLevel}, {"/", Divide, productLevel}, {"%", Remainder, productLevel},
}

// nextInfix returns the operator ahead, without taking it.
func (s *scanner) nextInfix() (infix, bool) {
	for _, next := range infixes {
		if s.sees(next.symbol) {
			return next, true
		}
	}
	return infix{}, false
}

func (s *scanner) seesArithmetic() bool {
	next, found := s.nextInfix()
	return found && next.level > comparisonLevel
}

// seesLoneOperator reports whether an operator stands between spaces at position.
func (s *scanner) seesLoneOperator(position int) bool {
	ahead := scanner{text: s.text, position: position}
	next, _ := ahead.nextInfix()
	return ahead.seesArithmetic() && ahead.take(next.symbol) && isSpace(ahead.peek())
}

// enclosed reads an expression and the bracket that ends it.
func (s *scanner) enclosed(bracket string, depth int) (Value, error) {
	outer := s.ternaries
	s.ternaries = 0
	value, err := s.ternary(depth + 1)
	s.ternaries = outer
	if err != nil {
		return Value{}, err
	}
	return value, s.close(bracket)
}

func (s *scanner) ternary(depth int) (Value, error) {
	s.skipSpace()
	start := s.position
	test, err := s.binary(orLevel, depth)
	s.skipSpace()
	if err != nil || !s.take("?") {
		return test, err
	}
	s.ternaries++
	first, err := s.ternary(depth + 1)
	s.ternaries--
	if err == nil {
		err = s.close(":")
	}
	if err != nil {
		return Value{}, err
	}
	second, err := s.ternary(depth + 1)
	value := operation(Ternary, test, first, second)
	s.name(&value, start)
	return value, err
}

// binary reads operands that are joined by operators of that level or tighter.
func (s *scanner) binary(level, depth int) (Value, error) {
	s.skipSpace()
	start := s.position
	left, err := s.typed(depth)
	for err == nil {
		end := s.position
		s.skipSpace()
		next, found := s.nextInfix()
		if !found || next.level < level {
			s.position = end
			break
		}
		s.take(next.symbol)
		var right Value
		right, err = s.binary(next.level+1, depth)
		left = operation(next.operator, left, right)
		s.name(&left, start)
	}
	return left, err
}

func operation(operator Operator, operands ...Value) Value {
	return Value{Root: Operation, Operator: operator, Operands: operands}
}

// unary reads C's prefix operators, which apply after the postfix ones.
func (s *scanner) unary(depth int) (Value, error) {
	if depth > MaxDepth {
		return Value{}, errTooDeep
	}
	if name, isCast := s.cast(depth); isCast {
		operand, err := s.typed(depth + 1)
		return Value{Root: Cast, Identifier: name, Operands: []Value{operand}}, err
	}
	prefix := s.peek()
	if strings.IndexByte("*&+-~!", prefix) < 0 || s.seesDisplacement() || s.seesGoResult() {
		return s.path(depth)
	}
	s.position++
	if depth > 0 {
		s.skipSpace()
	}
	if prefix == '*' || prefix == '&' {
		// A TYPE after *p is that of the whole.
		start := s.position
		operand, err := s.unary(depth + 1)
		s.name(&operand, start)
		return operand.then(Step{Kind: map[byte]StepKind{'*': Dereference, '&': AddressOf}[prefix]}), err
	}
	operand, err := s.typed(depth + 1)
	if _, isConstant := operand.integer(); isConstant && prefix == '-' && isDigit(operand.Literal.Text[0]) {
		operand.Literal.Text = "-" + operand.Literal.Text
		return operand, err
	}
	return operation(map[byte]Operator{'+': Identity, '-': Negate, '~': Complement, '!': Not}[prefix], operand), err
}
