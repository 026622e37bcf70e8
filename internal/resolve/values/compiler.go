// Package values compiles a probe's values and condition into the form of package
// fetch, at one location at a time: arguments, registers, symbols and variables.
package values

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"utrace/internal/binary"
	"utrace/internal/binary/isa"
	"utrace/internal/binary/linkage"
	"utrace/internal/binary/sdt"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/variable"
	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/spec"
)

// Compiler compiles values in one file.
type Compiler struct {
	file     *binary.File
	operands *sdt.Compiler
	linkage  *linkage.Table
	globals  map[string]func() (global, error)
	// variables is made anew if the file gets other debug info than variablesOf.
	variables   *variable.Program
	variablesOf *debuginfo.Data
	golang      goState
	// Process leads to the files that are loaded beside this one.
	Process Process
}

// NewCompiler reads nothing yet.
func NewCompiler(file *binary.File) *Compiler {
	operands := sdt.NewCompiler(file.File, sync.OnceValue(file.AllSymbols))
	return &Compiler{
		file: file, operands: operands, linkage: linkage.New(file.File, operands.ThreadBlock()),
		globals: map[string]func() (global, error){},
	}
}

// Location is an instruction before which values are read.
type Location struct {
	// Compiler is that of the instruction's file.
	Compiler *Compiler
	Address  uint64
	// Function is set at the entry of a function, or of a piece of one.
	Function *binary.Function
	// NamedPiece is set if the probe named the very symbol, as in f.isra.0.
	NamedPiece bool
	// Inlined is the symbol, else the name, of the function whose inlined copy starts here.
	Inlined string
	Marker  *sdt.Site
	// Source is set if debug info led here: one address can be several points of the source.
	Source *debuginfo.Point
}

func (at Location) sourcePoint(data *debuginfo.Data) debuginfo.Point {
	if at.Source != nil {
		return *at.Source
	}
	if at.Function != nil && at.Function.Start == at.Address {
		return at.Compiler.file.EntryOf(data, at.Function)
	}
	return data.PointAt(at.Address)
}

// operand is a value before its TYPE is applied.
type operand struct {
	// value is how it reads without one. It is unset for memory of unknown type.
	value fetch.Value
	// address is where it lies, or nil if it is not in memory.
	address fetch.Expr
}

// values compiles one value or set at a location.
func (c *Compiler) values(at Location, wanted spec.Value) ([]fetch.Value, error) {
	if c.isRawInterface(at, wanted) {
		value, err := c.rawInterface(at, wanted)
		return []fetch.Value{value}, err
	}
	switch wanted.Root {
	case spec.Variable, spec.Variables:
		return c.variableValues(at, wanted)
	case spec.Parameters:
		if at.Marker == nil {
			return c.variableValues(at, wanted)
		}
		return c.allArguments(at)
	case spec.Arguments:
		return c.allArguments(at)
	case spec.CommandName:
		return []fetch.Value{{Name: wanted.Name, Kind: fetch.CommandName, TypeName: "string"}}, nil
	case spec.Error:
		if err := c.checkGoError(at); err != nil {
			return nil, err
		}
		return c.errorValues(at, wanted)
	case spec.GoroutineID:
		value, err := c.goroutineID(at, wanted)
		return []fetch.Value{value}, err
	case spec.Result:
		if at.Function == nil {
			return nil, errors.New("only a function has a $retval")
		}
		if !isRawPath(wanted) {
			if values, known, err := c.resultValues(at, wanted); known || err != nil {
				return values, err
			}
		}
	case spec.Argument:
		if values, known, err := c.typedArgument(at, wanted); known {
			return values, err
		}
	}
	if isGoString(at, wanted) {
		return c.goString(at, wanted)
	}
	root, err := c.root(at, wanted)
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
	needsType := has(spec.Member, spec.Arrow, spec.Assert, spec.Key)
	return has(spec.Displace) || len(wanted.Steps) > 0 && wanted.Type.Kind != spec.Natural && !needsType
}

func (c *Compiler) root(at Location, wanted spec.Value) (operand, error) {
	switch wanted.Root {
	case spec.Argument:
		return c.argument(at, wanted)
	case spec.Result:
		if err := checkPassesInRegisters(at.Function); err != nil {
			return operand{}, err
		}
		return inRegister(c.file.ABI.Result, wanted), nil
	case spec.Register:
		return c.register(wanted.Identifier)
	case spec.Symbol:
		return c.global(wanted)
	case spec.ProcessID:
		return operand{value: scalar(fetch.Signed, 4, fetch.Expr{{Op: fetch.ProcessID}})}, nil
	}
	return operand{value: scalar(fetch.Signed, 4, fetch.Expr{{Op: fetch.ThreadID}})}, nil
}

// inRegister is an argument or a result whose type is not known.
func inRegister(number int, wanted spec.Value) operand {
	value := scalar(fetch.Signed, wordSize, fetch.InRegister(number))
	if wanted.Type.Kind == spec.Float && wanted.Type.Length == 0 && len(wanted.Steps) == 0 {
		value.Unavailable = reason.VectorRegister.Because(
			"floats are passed in vector registers, which a probe cannot read")
	}
	return operand{value: value}
}

func resultCaveats(f *binary.Function) []string {
	if strings.Contains(f.Symbol, ".isra") && !f.Go {
		return []string{"$retval means nothing in " + f.Symbol + " if no caller uses it: " +
			"the compiler drops such results"}
	}
	return nil
}

func (c *Compiler) register(name string) (operand, error) {
	register, err := isa.ParseRegister(c.file.ELF.Machine, name)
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
	case register.Number == c.file.ABI.StackPointer || register.Number == c.file.ABI.ProgramCounter:
		kind = fetch.Hex
	}
	return operand{value: scalar(kind, register.Size, expr)}, nil
}
