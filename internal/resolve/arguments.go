package resolve

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"utrace/internal/binary/symname"
	"utrace/internal/fetch"
	"utrace/internal/spec"
)

// typedArgument compiles $argN as the parameter that it is, if debug info knows
// that. Where the calling convention holds, it wins over what debug info lacks.
func (b *binary) typedArgument(at spot, wanted spec.Value) (values []fetch.Value, known bool, err error) {
	if at.marker != nil || at.function == nil && at.inlined == "" {
		return nil, false, nil
	}
	registers, noConvention := b.argumentRegisters(at)
	isRaw := isRawPath(wanted) || len(wanted.Steps) == 0 && wanted.Type.Kind != spec.Natural
	if isRaw && noConvention == nil {
		return nil, false, nil
	}
	parameters, _ := b.parameters(at) // without them, the argument has no type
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
	values, err = b.variableValues(at, wanted)
	return values, true, err
}

// parameters asks only the debug info on disk.
func (b *binary) parameters(at spot) ([]fetch.Value, error) {
	return b.variableValues(at, spec.Value{Root: spec.Parameters, Text: "$args"})
}

func isWord(v fetch.Value) bool {
	return !v.Unavailable.IsSet() && (v.Kind <= fetch.Bool || v.Kind == fetch.String && v.Size == 0 && v.Length == nil)
}

// nthWord returns the index of a C function's parameter that would be argument
// number, or -1. Other languages pass some that their debug info leaves out.
func nthWord(at spot, parameters []fetch.Value, number int) int {
	name := at.inlined
	if at.function != nil {
		name = at.function.name
	}
	if symname.IsMangled(name) || strings.ContainsAny(name, ":.") || number > len(parameters) {
		return -1
	}
	last := parameters[number-1]
	if !isWord(last) && !last.Unavailable.IsSet() || slices.ContainsFunc(parameters[:number-1], func(v fetch.Value) bool { return !isWord(v) }) {
		return -1
	}
	return number - 1
}

// inConvention returns the index of the parameter that is argument number, or -1.
func inConvention(at spot, parameters []fetch.Value, registers []int, number int) int {
	in := func(register int) int {
		return slices.IndexFunc(parameters, func(v fetch.Value) bool {
			return isWord(v) && len(v.Expr) > 0 && v.Expr[0] == fetch.InRegister(register)[0] &&
				!slices.ContainsFunc(v.Expr[1:], func(step fetch.Step) bool { return step.Op != fetch.SignExtend && step.Op != fetch.ZeroExtend })
		})
	}
	if number <= len(registers) {
		return in(registers[number-1])
	}
	if i := nthWord(at, parameters, number); i >= 0 && isWord(parameters[i]) && in(registers[len(registers)-1]) == len(registers)-1 {
		return i
	}
	return -1
}

func isGoString(at spot, wanted spec.Value) bool {
	return at.function != nil && at.function.isGo && (wanted.Root == spec.Argument || wanted.Root == spec.Result) &&
		wanted.Type == spec.Type{Kind: spec.String} && len(wanted.Steps) == 0
}

// goString reads a pointer and the length that follows it: Go's text has no NUL
// at its end. Results come in the registers that arguments do.
func (b *binary) goString(at spot, wanted spec.Value) ([]fetch.Value, error) {
	number := max(wanted.Number, 1)
	pointer, err := b.argument(at, spec.Value{Number: number})
	if err != nil {
		return nil, err
	}
	length, err := b.argument(at, spec.Value{Number: number + 1})
	return []fetch.Value{{Name: wanted.Name, Kind: fetch.String, TypeName: "string", Expr: pointer.value.Expr, Length: length.value.Expr}}, err
}

var errGoAssembly = errors.New("Go's assembly follows no one calling convention; use %REGISTER or +OFFSET(%sp)") //nolint:staticcheck // a proper noun

var errCgoStub = errors.New("a cgo stub passes its values on the stack; name the parameter, or probe the C function")

func (b *binary) argument(at spot, wanted spec.Value) (operand, error) {
	if at.marker != nil {
		arguments := b.operands.Arguments(*at.marker)
		if wanted.Number > len(arguments) {
			return operand{}, fmt.Errorf("there is no $arg%d: the marker has %d", wanted.Number, len(arguments))
		}
		return operand{value: arguments[wanted.Number-1]}, nil
	}
	registers, err := b.argumentRegisters(at)
	switch {
	case err != nil:
		return operand{}, err
	case wanted.Number <= len(registers):
		return inRegister(registers[wanted.Number-1], wanted), nil
	}
	first := b.abi.ReturnAddressSize
	if at.function.isGo {
		first = wordSize // also where there is a link register
	}
	slot := fetch.InRegister(b.abi.StackPointer).Plus(first + wordSize*int64(wanted.Number-len(registers)-1))
	return operand{value: scalar(fetch.Signed, wordSize, slot.Deref(wordSize))}, nil
}

func (b *binary) argumentRegisters(at spot) ([]int, error) {
	switch f := at.function; {
	case at.inlined != "":
		return nil, errors.New("an inlined copy has no calling convention; name the parameter, or use --no-inlines")
	case f == nil || f.piece == symname.Cold:
		return nil, errors.New("$argN exists only at a marker or at the entry of a function; name a variable or a %REGISTER")
	case f.piece != symname.Whole && !at.byPiece:
		return nil, fmt.Errorf("the compiler may have changed the arguments of %s; name the parameter, or probe that symbol", f.symbol)
	}
	if err := at.function.checkPassesInRegisters(); err != nil {
		return nil, err
	}
	if at.function.isGo {
		return b.abi.GoArguments, nil
	}
	return b.abi.Arguments, nil
}

func (f *function) checkPassesInRegisters() error {
	switch {
	case f.goAssembly:
		return errGoAssembly
	case f.isGo && symname.IsCgoStub(f.name):
		return errCgoStub
	}
	return nil
}

// allArguments gives a marker's, else the parameters, else the argument registers.
func (b *binary) allArguments(at spot) ([]fetch.Value, error) {
	if at.marker != nil {
		return b.operands.Arguments(*at.marker), nil
	}
	if parameters, err := b.parameters(at); err == nil {
		return parameters, nil
	}
	registers, err := b.argumentRegisters(at)
	values := make([]fetch.Value, len(registers))
	for i, register := range registers {
		values[i] = inRegister(register, spec.Value{}).value
		values[i].Name = "arg" + strconv.Itoa(i+1)
	}
	return values, err
}
