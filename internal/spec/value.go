package spec

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

var errTooDeep = errors.New("the expression is nested too deeply")

func (s *scanner) namedValue() (Value, error) {
	start := s.position
	name := s.takeWhile(isIdentifier)
	if name == "" || s.sees("==") || !s.take("=") {
		name, s.position = "", start
	}
	value, err := s.value()
	switch {
	case err != nil:
		return Value{}, err
	case !s.atWordEnd():
		return Value{}, s.expected("a space, or \"if\" before a condition,")
	case name != "" && value.IsSet():
		return Value{}, fmt.Errorf("%s stands for several values and cannot be named", value.Text)
	case name != "":
		value.Name = name
	}
	return value, nil
}

func (s *scanner) value() (Value, error) {
	start := s.position
	var value Value
	if err := s.path(&value, 0); err != nil {
		return Value{}, err
	}
	value.Text = s.text[start:s.position]
	value.Name = strings.ReplaceAll(value.Text, "$", "")
	if s.take(":") {
		var err error
		if value.Type, err = s.typeName(); err != nil {
			return Value{}, err
		}
	}
	displaced := slices.ContainsFunc(value.Steps, func(step Step) bool { return step.Kind == Displace })
	switch {
	case value.Root >= ProcessID && (len(value.Steps) > 0 || value.Type.Kind != Natural && value.IsSet()):
		return Value{}, fmt.Errorf("%s takes no members, operators or type", value.Text)
	case value.Root == Variable && displaced:
		return Value{}, fmt.Errorf("%s: +OFFSET(...) takes $argN, $retval, %%REGISTER or @SYMBOL", value.Text)
	}
	return value, nil
}

// path reads C's syntax: prefix operators apply after postfix ones.
func (s *scanner) path(value *Value, depth int) error {
	if depth > MaxDepth {
		return errTooDeep
	}
	if c := s.peek(); c == '*' || c == '&' {
		s.position++
		err := s.path(value, depth+1)
		step := Step{Kind: Dereference}
		if c == '&' {
			step.Kind = AddressOf
		}
		value.Steps = append(value.Steps, step)
		return err
	}
	if err := s.primary(value, depth); err != nil {
		return err
	}
	for len(value.Steps) <= MaxDepth {
		step, found, err := s.postfix()
		if !found || err != nil {
			return err
		}
		value.Steps = append(value.Steps, step)
	}
	return errTooDeep
}

func (s *scanner) primary(value *Value, depth int) error {
	switch c := s.peek(); {
	case c == '+' || c == '-':
		offset, err := s.signed("an offset")
		if err != nil {
			return err
		}
		err = s.bracketed(value, depth)
		value.Steps = append(value.Steps, Step{Kind: Displace, Number: offset})
		return err
	case c == '(':
		return s.bracketed(value, depth)
	case s.take("$"):
		return s.builtin(value)
	case s.take("%"):
		value.Root, value.Identifier = Register, s.takeWhile(isIdentifier)
	case s.take("@"):
		value.Root = Symbol
		value.Identifier = s.qualified(func(c byte) bool { return isIdentifier(c) || c == '.' || c == '/' || c == '$' })
	case !isDigit(c):
		value.Root, value.Identifier = Variable, s.qualified(func(c byte) bool { return isIdentifier(c) || c == '~' && s.atWordStart() })
	}
	if value.Identifier == "" {
		return s.expected("a value (a variable, $argN, $retval, %REGISTER or @SYMBOL)")
	}
	return nil
}

// atWordStart lets Go's unnamed results, such as ~r0, be values.
func (s *scanner) atWordStart() bool { return !isIdentifier(s.text[s.position-1]) }

func (s *scanner) qualified(accept func(byte) bool) string {
	start := s.position
	s.takeWhile(accept)
	for s.take("::") {
		s.takeWhile(accept)
	}
	return s.text[start:s.position]
}

func (s *scanner) bracketed(value *Value, depth int) error {
	if !s.take("(") {
		return s.expected(`"("`)
	}
	if err := s.path(value, depth+1); err != nil {
		return err
	}
	if !s.take(")") {
		return s.expected(`")"`)
	}
	return nil
}

func (s *scanner) builtin(value *Value) error {
	name := s.takeWhile(isIdentifier)
	roots := map[string]Root{
		"retval": Result, "pid": ProcessID, "tid": ThreadID, "comm": CommandName,
		"args": Arguments, "params": Parameters, "vars": Variables,
	}
	if root, found := roots[name]; found {
		value.Root = root
		return nil
	}
	digits, isArgument := strings.CutPrefix(name, "arg")
	number, err := strconv.Atoi(digits)
	switch {
	case !isArgument || err != nil:
		return fmt.Errorf("unknown value $%s; there are $argN, $retval, $pid, $tid, $comm, $args, $params and $vars", name)
	case number < 1 || number > MaxArgument:
		return fmt.Errorf("$%s: arguments are numbered from $arg1 to $arg%d", name, MaxArgument)
	}
	value.Root, value.Number = Argument, number
	return nil
}

func (s *scanner) postfix() (step Step, found bool, err error) {
	switch {
	case s.take("->"):
		step.Kind = Arrow
	case s.take("."):
		step.Kind = Member
	case s.take("["):
		step.Kind = Index
		if step.Number, err = s.signed("a constant index"); err == nil && !s.take("]") {
			err = s.expected(`"]"`)
		}
		return step, true, err
	default:
		return step, false, nil
	}
	if step.Name = s.takeWhile(isIdentifier); step.Name == "" {
		err = s.expected("a member's name")
	}
	return step, true, err
}

func (s *scanner) signed(what string) (int64, error) {
	sign := int64(1)
	if !s.take("+") && s.take("-") {
		sign = -1
	}
	magnitude, err := s.unsigned(what)
	if magnitude > math.MaxUint32 {
		return 0, fmt.Errorf("%d is too large for %s", magnitude, what)
	}
	return sign * int64(magnitude), err
}

func (s *scanner) typeName() (Type, error) {
	name := s.takeWhile(isIdentifier)
	t, known := elementType(name)
	if !known {
		return Type{}, fmt.Errorf("unknown type %q; there are s8 to s64, u8 to u64, x8 to x64, f32, f64, string and TYPE[N]", name)
	}
	if !s.take("[") {
		return t, nil
	}
	length, err := s.unsigned("the length of the array")
	switch {
	case err != nil:
		return Type{}, err
	case length < 1 || length > MaxArrayLength:
		return Type{}, fmt.Errorf("an array has from 1 to %d elements", MaxArrayLength)
	case !s.take("]"):
		return Type{}, s.expected(`"]"`)
	}
	t.Length = int(length)
	return t, nil
}

const typeLetters = "suxf"

func elementType(name string) (Type, bool) {
	if name == "string" || name == "ustring" {
		return Type{Kind: String}, true
	}
	if name == "" {
		return Type{}, false
	}
	letter := strings.IndexByte(typeLetters, name[0])
	width := slices.Index([]string{"8", "16", "32", "64"}, name[1:])
	if letter < 0 || width < 0 {
		return Type{}, false
	}
	t := Type{Kind: Signed + TypeKind(letter), Size: 1 << width}
	return t, t.Kind != Float || t.Size >= 4
}

// String spells the type as a probe does; it is "" for Natural.
func (t Type) String() string {
	var text string
	switch t.Kind {
	case Natural:
	case String:
		text = "string"
	default:
		text = fmt.Sprintf("%c%d", typeLetters[t.Kind-Signed], 8*t.Size)
	}
	if t.Length > 0 {
		text += fmt.Sprintf("[%d]", t.Length)
	}
	return text
}
