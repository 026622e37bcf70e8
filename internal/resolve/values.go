package resolve

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"utrace/internal/binary/isa"
	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/spec"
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
		if !isRawPath(wanted) {
			if values, known, err := b.resultValues(at, wanted); known || err != nil {
				return values, err
			}
		}
	case spec.Argument:
		if values, known, err := b.typedArgument(at, wanted); known {
			return values, err
		}
	}
	if isGoString(at, wanted) {
		return b.goString(at, wanted)
	}
	root, err := b.root(at, wanted)
	if err != nil {
		return nil, err
	}
	value, err := follow(root, wanted)
	return []fetch.Value{value}, err
}

// isRawPath reports whether the steps and type of a value say all, so that debug
// info must not change their meaning.
func isRawPath(wanted spec.Value) bool {
	has := func(kinds ...spec.StepKind) bool {
		return slices.ContainsFunc(wanted.Steps, func(step spec.Step) bool { return slices.Contains(kinds, step.Kind) })
	}
	return has(spec.Displace) || len(wanted.Steps) > 0 && wanted.Type.Kind != spec.Natural && !has(spec.Member, spec.Arrow)
}

func (b *binary) root(at spot, wanted spec.Value) (operand, error) {
	switch wanted.Root {
	case spec.Argument:
		return b.argument(at, wanted)
	case spec.Result:
		if err := at.function.checkPassesInRegisters(); err != nil {
			return operand{}, err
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

// inRegister is an argument or a result whose type is not known.
func inRegister(number int, wanted spec.Value) operand {
	value := scalar(fetch.Signed, wordSize, fetch.InRegister(number))
	if wanted.Type.Kind == spec.Float && wanted.Type.Length == 0 && len(wanted.Steps) == 0 {
		value.Unavailable = reason.VectorRegister.Because("floats are passed in vector registers, which a probe cannot read")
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
