package values

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"utrace/internal/binary"
	"utrace/internal/binary/symname"
	"utrace/internal/fetch"
	"utrace/internal/spec"
)

// typedArgument compiles $argN as the parameter that it is, if debug info knows
// that. Where the calling convention holds, it wins over what debug info lacks.
func (c *Compiler) typedArgument(at Location, wanted spec.Value) (values []fetch.Value, known bool, err error) {
	if at.Marker != nil || at.Function == nil && at.Inlined == "" {
		return nil, false, nil
	}
	registers, noConvention := c.argumentRegisters(at)
	isRaw := isRawPath(wanted) || len(wanted.Steps) == 0 && wanted.Type.Kind != spec.Natural
	if isRaw && noConvention == nil {
		return nil, false, nil
	}
	parameters, _ := c.parameters(at) // without them, the argument has no type
	i := nthWord(at, parameters, wanted.Number)
	if noConvention == nil {
		i = inConvention(at, parameters, registers, wanted.Number)
	}
	switch {
	case i < 0:
		return nil, false, nil
	case isRaw:
		value, err := follow(operand{value: parameters[i]}, wanted)
		return []fetch.Value{value}, true, err
	}
	wanted.Root, wanted.Identifier = spec.Variable, parameters[i].Name
	values, err = c.variableValues(at, wanted)
	return values, true, err
}

// parameters asks only the debug info on disk.
func (c *Compiler) parameters(at Location) ([]fetch.Value, error) {
	return c.variableValues(at, spec.Value{Root: spec.Parameters, Text: "$args"})
}

func isWord(v fetch.Value) bool {
	return !v.Unavailable.IsSet() && (v.Kind <= fetch.Bool || isTextPointer(v))
}

// nthWord returns the index of a C function's parameter that would be argument
// number, or -1. Other languages pass some that their debug info leaves out.
func nthWord(at Location, parameters []fetch.Value, number int) int {
	name := at.Inlined
	if at.Function != nil {
		name = at.Function.Name
	}
	if symname.IsMangled(name) || strings.ContainsAny(name, ":.") || number > len(parameters) {
		return -1
	}
	last := parameters[number-1]
	isOther := func(v fetch.Value) bool { return !isWord(v) }
	if isOther(last) && !last.Unavailable.IsSet() || slices.ContainsFunc(parameters[:number-1], isOther) {
		return -1
	}
	return number - 1
}

// inConvention returns the index of the parameter that is argument number, or -1.
func inConvention(at Location, parameters []fetch.Value, registers []int, number int) int {
	computes := func(step fetch.Step) bool { return step.Op != fetch.SignExtend && step.Op != fetch.ZeroExtend }
	in := func(register int) int {
		return slices.IndexFunc(parameters, func(v fetch.Value) bool {
			return isWord(v) && len(v.Expr) > 0 && v.Expr[0] == fetch.InRegister(register)[0] &&
				!slices.ContainsFunc(v.Expr[1:], computes)
		})
	}
	if number <= len(registers) {
		return in(registers[number-1])
	}
	last := len(registers) - 1
	if i := nthWord(at, parameters, number); i >= 0 && isWord(parameters[i]) && in(registers[last]) == last {
		return i
	}
	return -1
}

func isGoString(at Location, wanted spec.Value) bool {
	return at.Function != nil && at.Function.Go && (wanted.Root == spec.Argument || wanted.Root == spec.Result) &&
		wanted.Type == spec.Type{Kind: spec.String} && len(wanted.Steps) == 0
}

// goString reads a pointer and the length that follows it: Go's text has no NUL
// at its end. Results come in the registers that arguments do.
func (c *Compiler) goString(at Location, wanted spec.Value) ([]fetch.Value, error) {
	number := max(wanted.Number, 1)
	pointer, err := c.argument(at, spec.Value{Number: number})
	if err != nil {
		return nil, err
	}
	length, err := c.argument(at, spec.Value{Number: number + 1})
	return []fetch.Value{{
		Name: wanted.Name, Kind: fetch.String, TypeName: "string",
		Expr: pointer.value.Expr, Length: length.value.Expr,
	}}, err
}

//nolint:staticcheck // a proper noun
var errGoAssembly = errors.New("Go's assembly follows no one calling convention; use %REGISTER or +OFFSET(%sp)")

var errCgoStub = errors.New("a cgo stub passes its values on the stack; name the parameter, or probe the C function")

func (c *Compiler) argument(at Location, wanted spec.Value) (operand, error) {
	if at.Marker != nil {
		arguments := c.operands.Arguments(*at.Marker)
		if wanted.Number > len(arguments) {
			return operand{}, fmt.Errorf("there is no $arg%d: the marker has %d", wanted.Number, len(arguments))
		}
		return operand{value: arguments[wanted.Number-1]}, nil
	}
	registers, err := c.argumentRegisters(at)
	switch {
	case err != nil:
		return operand{}, err
	case wanted.Number <= len(registers):
		return inRegister(registers[wanted.Number-1], wanted), nil
	}
	first := c.file.ABI.ReturnAddressSize
	if at.Function.Go {
		first = wordSize // also where there is a link register
	}
	slot := fetch.InRegister(c.file.ABI.StackPointer).Plus(first + wordSize*int64(wanted.Number-len(registers)-1))
	return operand{value: scalar(fetch.Signed, wordSize, slot.Deref(wordSize))}, nil
}

func (c *Compiler) argumentRegisters(at Location) ([]int, error) {
	switch f := at.Function; {
	case at.Inlined != "":
		return nil, errors.New("an inlined copy has no calling convention; name the parameter, or use --no-inlines")
	case f == nil || f.Piece == symname.Cold:
		return nil, errors.New("$argN exists only at a marker or at the entry of a function; " +
			"name a variable or a %REGISTER")
	case f.Piece != symname.Whole && !at.NamedPiece:
		return nil, fmt.Errorf("the compiler may have changed the arguments of %s; "+
			"name the parameter, or probe that symbol", f.Symbol)
	}
	if err := checkPassesInRegisters(at.Function); err != nil {
		return nil, err
	}
	if at.Function.Go {
		return c.file.ABI.GoArguments, nil
	}
	return c.file.ABI.Arguments, nil
}

func checkPassesInRegisters(f *binary.Function) error {
	switch {
	case f.GoAssembly:
		return errGoAssembly
	case f.Go && symname.IsCgoStub(f.Name):
		return errCgoStub
	}
	return nil
}

// allArguments gives a marker's, else the parameters, else the argument registers.
func (c *Compiler) allArguments(at Location) ([]fetch.Value, error) {
	if at.Marker != nil {
		return c.operands.Arguments(*at.Marker), nil
	}
	if parameters, err := c.parameters(at); err == nil {
		return parameters, nil
	}
	registers, err := c.argumentRegisters(at)
	values := make([]fetch.Value, len(registers))
	for i, register := range registers {
		values[i] = inRegister(register, spec.Value{}).value
		values[i].Name = "arg" + strconv.Itoa(i+1)
	}
	return values, err
}
