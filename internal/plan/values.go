package plan

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"utrace/internal/fetch"
	"utrace/internal/isa"
	"utrace/internal/spec"
	"utrace/internal/symname"
)

// operand is a value before its TYPE is applied.
type operand struct {
	// value is how it reads without one. It is unset for memory of unknown type.
	value fetch.Value
	// address is where it lies, or nil if it is not in memory.
	address fetch.Expr
}

// values compiles one value or set at a spot.
func (b *binary) values(at spot, wanted spec.Value) ([]fetch.Value, error) {
	switch wanted.Root {
	case spec.Variable, spec.Variables:
		return b.variableValues(at, wanted)
	case spec.Parameters:
		if at.marker == nil {
			return b.variableValues(at, wanted)
		}
		return b.allArguments(at)
	case spec.Arguments:
		return b.allArguments(at)
	case spec.CommandName:
		return []fetch.Value{{Name: wanted.Name, Kind: fetch.CommandName, TypeName: "string"}}, nil
	case spec.Result:
		if at.function == nil {
			return nil, errors.New("only a function has a $retval")
		}
		if values, known, err := b.resultValues(at, wanted); known || err != nil {
			return values, err
		}
	}
	if at.function != nil && at.function.isGo && wanted.Type == (spec.Type{Kind: spec.String}) && len(wanted.Steps) == 0 &&
		(wanted.Root == spec.Argument || wanted.Root == spec.Result) {
		return b.goString(at, wanted)
	}
	root, err := b.root(at, wanted)
	if err != nil {
		return nil, err
	}
	value, err := follow(root, wanted)
	return []fetch.Value{value}, err
}

func (b *binary) root(at spot, wanted spec.Value) (operand, error) {
	switch wanted.Root {
	case spec.Argument:
		return b.argument(at, wanted)
	case spec.Result:
		if at.function.goAssembly {
			return operand{}, errGoAssembly
		}
		return inRegister(b.abi.Result, wanted), nil
	case spec.Register:
		return b.register(wanted.Identifier)
	case spec.Symbol:
		return b.global(wanted)
	case spec.ProcessID:
		return operand{value: scalar(fetch.Signed, 4, fetch.Expr{{Op: fetch.ProcessID}})}, nil
	}
	return operand{value: scalar(fetch.Signed, 4, fetch.Expr{{Op: fetch.ThreadID}})}, nil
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
	case f.goAssembly:
		return nil, errGoAssembly
	case f.isGo:
		return b.abi.GoArguments, nil
	}
	return b.abi.Arguments, nil
}

// allArguments gives a marker's, else the parameters, else the argument registers.
func (b *binary) allArguments(at spot) ([]fetch.Value, error) {
	if at.marker != nil {
		return b.operands.Arguments(*at.marker), nil
	}
	if parameters, err := b.variableValues(at, spec.Value{Root: spec.Parameters, Text: "$args"}); err == nil {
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

// inRegister is an argument or a result whose type is not known.
func inRegister(number int, wanted spec.Value) operand {
	value := scalar(fetch.Signed, wordSize, fetch.InRegister(number))
	if wanted.Type.Kind == spec.Float && wanted.Type.Length == 0 && len(wanted.Steps) == 0 {
		value.Unavailable = "floats are passed in vector registers, which a probe cannot read"
	}
	return operand{value: value}
}

func resultCaveats(f *function) []string {
	if strings.Contains(f.symbol, ".isra") && !f.isGo {
		return []string{fmt.Sprintf("$retval means nothing in %s if no caller uses it: the compiler drops such results", f.symbol)}
	}
	return nil
}

func (b *binary) register(name string) (operand, error) {
	register, err := isa.ParseRegister(b.file.ELF.Machine, name)
	if err != nil {
		return operand{}, err
	}
	// In perf's spelling, %di and its like are whole registers.
	if register.Size == 2 && len(name) == 2 {
		register.Size = wordSize
	}
	kind, expr := fetch.Signed, fetch.InRegister(register.Number)
	switch {
	case register.Zero:
		expr = fetch.Constant(0)
	case register.Shift > 0:
		expr = expr.Combine(fetch.ShiftRight, fetch.Constant(int64(register.Shift)))
	case register.Number == b.abi.StackPointer || register.Number == b.abi.ProgramCounter:
		kind = fetch.Hex
	}
	return operand{value: scalar(kind, register.Size, expr)}, nil
}
