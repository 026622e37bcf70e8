package spec

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

var errTooDeep = errors.New("the expression is nested too deeply")

// namedValue reads "[NAME=]VALUE[:TYPE]", which has spaces only inside brackets.
func (s *scanner) namedValue(earlier shownValues) (Value, error) {
	start := s.position
	name := s.takeWhile(isIdentifier)
	if name == "" || s.sees("==") || !s.take("=") {
		name, s.position = "", start
	}
	s.operands = 0
	value, err := s.typed(0)
	if err != nil && s.seesLoneOperator(start) || err == nil && !s.atWordEnd() && s.seesArithmetic() {
		return Value{}, errors.New("an expression goes in brackets, as in n=(end - start)")
	}
	switch {
	case err != nil:
		return Value{}, err
	case s.sees("(") && value.Root == Variable:
		return Value{}, fmt.Errorf("a probe cannot call %s; the only functions are len and after", value.Text)
	case !s.atWordEnd():
		return Value{}, s.expected("a space, or \"if\" before a condition,")
	case name != "" && value.IsSet():
		return Value{}, fmt.Errorf("%s stands for several values and cannot be named", value.Text)
	case name != "":
		value.Name = name
	}
	earlier.resolveInner(&value, false)
	return value, checkSize(value)
}

// typed reads an operand and the TYPE that may follow it.
func (s *scanner) typed(depth int) (Value, error) {
	start := s.position
	value, err := s.unary(depth)
	if err != nil {
		return Value{}, err
	}
	s.name(&value, start)
	if s.seesType() {
		value = value.untyped()
		if value.Type, err = s.typeName(depth); err != nil {
			return Value{}, err
		}
	}
	switch {
	case value.Root >= ProcessID && (len(value.Steps) > 0 || value.Type.Kind != Natural && value.IsSet()):
		return Value{}, fmt.Errorf("%s takes no members, operators or type", value.Text)
	case value.IsSet() && depth > 0 && !s.sees(")"):
		return Value{}, errSet(value)
	case value.Root == Variable && value.hasStep(Displace):
		return Value{}, fmt.Errorf("%s: +OFFSET(...) takes $argN, $retval, %%REGISTER or @SYMBOL", value.Text)
	}
	return value, nil
}

func errSet(value Value) error {
	return fmt.Errorf("%s stands for several values and cannot be compared or computed with", value.Text)
}

// name gives the value the text from start to here.
func (s *scanner) name(value *Value, start int) {
	value.Text = s.text[start:s.position]
	value.Name = strings.ReplaceAll(value.Text, "$", "")
}

// untyped returns a value that is the same, and can take steps or a TYPE.
func (v Value) untyped() Value {
	if v.Type.Kind == Natural {
		return v
	}
	return Value{Name: v.Name, Text: v.Text, Root: Operation, Operator: Identity, Operands: []Value{v}}
}

func (v Value) then(step Step) Value {
	v = v.untyped()
	v.Steps = append(v.Steps, step)
	return v
}

func (v Value) hasStep(kind StepKind) bool {
	for _, step := range v.Steps {
		if step.Kind == kind {
			return true
		}
	}
	return false
}

// integer returns the number that the value is, if that is a plain constant.
func (v Value) integer() (int64, bool) {
	if v.Root != Constant || len(v.Steps) > 0 || v.Type.Kind != Natural {
		return 0, false
	}
	number := v.Literal.Rational()
	if number == nil || !number.IsInt() || !number.Num().IsInt64() {
		return 0, false
	}
	return number.Num().Int64(), true
}

// path reads a root and the postfix operators after it.
func (s *scanner) path(depth int) (Value, error) {
	value, err := s.primary(depth)
	for err == nil && (s.sees("->") || s.sees(".") || s.sees("[")) {
		var step Step
		step, err = s.postfix(depth)
		value = value.then(step)
		if len(value.Steps) > MaxDepth {
			err = errTooDeep
		}
	}
	return value, err
}

func (s *scanner) primary(depth int) (value Value, err error) {
	s.operands++
	switch c := s.peek(); {
	case s.operands > MaxOperands:
		return Value{}, errTooManyOperands
	case s.seesDisplacement():
		return s.displacement(depth)
	case s.take("("):
		return s.enclosed(")", depth)
	case s.take("len("):
		return s.call(Length, depth)
	case s.take("after("):
		return s.call(After, depth)
	case s.take("$"):
		return s.builtin()
	case isDigit(c):
		value.Root = Constant
		value.Literal, err = s.number()
		return value, err
	case s.seesQuote() && depth > 0:
		value.Root = Constant
		value.Literal, err = s.quoted()
		return value, err
	case s.take("%"):
		value.Root, value.Identifier = Register, s.takeWhile(isIdentifier)
	case s.take("@"):
		value.Root = Symbol
		value.Identifier = s.qualified(func(c byte) bool { return isIdentifier(c) || c == '.' || c == '/' || c == '$' })
	case s.seesGoResult():
		s.position++
		value.Identifier = "~" + s.takeWhile(isIdentifier)
	default:
		value.Identifier = s.qualified(isIdentifier)
	}
	if value.Identifier == "" {
		return Value{}, s.expected("a value (a variable, $argN, $retval, %REGISTER or @SYMBOL)")
	}
	if value.Root != Register && s.take("@") {
		value.File, err = s.fileOfGlobal()
	}
	return value, err
}

// seesGoResult recognises the names that Go gives unnamed results and parameters, such as ~r0.
func (s *scanner) seesGoResult() bool {
	rest := s.rest()
	return len(rest) > 2 && rest[0] == '~' && strings.IndexByte("rpb", rest[1]) >= 0 && isDigit(rest[2])
}

func (s *scanner) qualified(accept func(byte) bool) string {
	start := s.position
	s.takeWhile(accept)
	for s.take("::") {
		s.takeWhile(accept)
	}
	return s.text[start:s.position]
}

func (s *scanner) fileOfGlobal() (string, error) {
	file, err := s.word(func() bool { return s.sees("->") || strings.IndexByte(":[]()=!<>&|~", s.peek()) >= 0 })
	if err == nil && file.Text == "" {
		err = s.expected("a program or a library after @")
	}
	return file.Text, err
}

// seesDisplacement recognises the start of perf's +8(VALUE).
func (s *scanner) seesDisplacement() bool {
	ahead := *s
	return (ahead.take("+") || ahead.take("-")) && isDigit(ahead.peek()) && ahead.takeWhile(isIdentifier) != "" &&
		ahead.sees("(")
}

func (s *scanner) displacement(depth int) (Value, error) {
	negative := s.sees("-")
	s.position++
	magnitude, err := s.unsigned("an offset")
	if err != nil {
		return Value{}, err
	}
	if magnitude > math.MaxUint32 {
		return Value{}, fmt.Errorf("%d is too large for an offset", magnitude)
	}
	step := Step{Kind: Displace, Number: int64(magnitude)}
	if negative {
		step.Number = -step.Number
	}
	s.take("(")
	value, err := s.enclosed(")", depth)
	return value.then(step), err
}

func (s *scanner) call(root Root, depth int) (Value, error) {
	operand, err := s.enclosed(")", depth)
	if err == nil && operand.IsSet() && root != After {
		err = errSet(operand)
	}
	return Value{Root: root, Operands: []Value{operand}}, err
}

// builtins are the roots that a $ and a name stand for, less $argN.
func builtins() map[string]Root {
	return map[string]Root{
		"retval": Result, "error": Error, "pid": ProcessID, "tid": ThreadID, "goid": GoroutineID, "comm": CommandName,
		"args": Arguments, "params": Parameters, "vars": Variables,
	}
}

// BuiltinNames lists the values that start with a $, up to $arg6.
func BuiltinNames() []string {
	names := []string{"$arg1", "$arg2", "$arg3", "$arg4", "$arg5", "$arg6"}
	for name := range builtins() {
		names = append(names, "$"+name)
	}
	return names
}

func (s *scanner) builtin() (Value, error) {
	name := s.takeWhile(isIdentifier)
	if root, found := builtins()[name]; found {
		return Value{Root: root}, nil
	}
	digits, isArgument := strings.CutPrefix(name, "arg")
	number, err := strconv.Atoi(digits)
	switch {
	case !isArgument || err != nil:
		return Value{}, fmt.Errorf("unknown value $%s; there are $argN, $retval, $error, $pid, $tid, $goid, $comm, "+
			"$args, $params and $vars", name)
	case number < 1 || number > MaxArgument:
		return Value{}, fmt.Errorf("$%s: arguments are numbered from $arg1 to $arg%d", name, MaxArgument)
	}
	return Value{Root: Argument, Number: number}, nil
}

func (s *scanner) postfix(depth int) (step Step, err error) {
	switch {
	case s.take("["):
		return s.subscript(depth)
	case s.sees(".("):
		s.position++
		name, found := s.typeInBrackets()
		if !found {
			err = s.expected("a type in brackets")
		}
		return Step{Kind: Assert, Name: name}, err
	case s.take("->"):
		step.Kind = Arrow
	case s.take("."):
		step.Kind = Member
	}
	step.Name = s.takeWhile(isIdentifier)
	if step.Name == "" {
		err = s.expected("a member's name")
	}
	return step, err
}

func (s *scanner) subscript(depth int) (Step, error) {
	start := s.position
	// A constant index is decimal even with a leading zero, as an offset is.
	if digits := s.takeWhile(isDigit); s.take("]") {
		if number, err := strconv.ParseInt(digits, 10, 64); err == nil {
			return Step{Kind: Index, Number: number}, nil
		}
	}
	s.position = start
	index, err := s.enclosed("]", depth)
	if err != nil {
		return Step{}, err
	}
	if number, isConstant := index.integer(); isConstant {
		return Step{Kind: Index, Number: number}, nil
	}
	if index.Root == Constant && index.Literal.Kind == Quoted && strings.HasPrefix(index.Text, `"`) {
		return Step{Kind: Key, Name: index.Literal.Text}, nil
	}
	return Step{Kind: Index, Operand: &index}, nil
}
