package values

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"

	"utrace/internal/dwarf/variable"
	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/resolve/govalue"
	"utrace/internal/spec"
)

// goState is what a Compiler has read of a Go program's run-time types.
type goState struct {
	reader  *govalue.Reader
	program fetch.GoProgram
	// err is why they could not be read, once they were needed.
	err error
}

// GoProgram is what the GoWalk steps of this file's values refer to. It grows as values are compiled.
func (c *Compiler) GoProgram() *fetch.GoProgram { return &c.golang.program }

func (c *Compiler) goReader() (*govalue.Reader, error) {
	g := &c.golang
	if g.reader == nil && g.err == nil {
		if types, err := c.file.GoTypes(); err != nil {
			g.err = fmt.Errorf("the interfaces and maps of %s cannot be read: %w", c.file.Path, err)
		} else {
			g.reader = govalue.NewReader(types, &g.program)
		}
	}
	return g.reader, g.err
}

// goCaveats says if interfaces and maps were left as raw words.
func (c *Compiler) goCaveats() []string {
	if c.golang.err == nil {
		return nil
	}
	return []string{c.golang.err.Error()}
}

// readGo is a variable.GoReader.
func (c *Compiler) readGo(held variable.GoDynamic, wanted spec.Value, brief bool) (variable.Operand, error) {
	reader, err := c.goReader()
	if err != nil {
		return variable.Operand{}, err
	}
	if len(held.Words) == 2 {
		return reader.Compile(govalue.Interface(held.Words[0], held.Words[1], held.HasMethods), wanted, brief)
	}
	place, known := reader.Map(held.Words[0], held.Descriptor, held.Key, held.Element)
	if !known {
		return variable.Operand{}, fmt.Errorf("the program has no run-time type for map[%s]%s whose layout is known",
			held.Key, held.Element)
	}
	return reader.Compile(place, wanted, brief)
}

// isRawInterface reports whether a value takes an argument, a result or a register for the start of an interface.
func (c *Compiler) isRawInterface(at Location, wanted spec.Value) bool {
	switch wanted.Root {
	case spec.Argument, spec.Register, spec.Symbol:
	case spec.Result:
		if at.Function == nil || c.entryFrame(at) != nil {
			return false
		}
	default:
		return false
	}
	return wanted.Type.Kind == spec.Interface || slices.ContainsFunc(wanted.Steps, isAssertion)
}

func isAssertion(step spec.Step) bool { return step.Kind == spec.Assert }

// rawInterface reads two words that follow each other in Go's calling convention, or in memory.
func (c *Compiler) rawInterface(at Location, wanted spec.Value) (fetch.Value, error) {
	reader, err := c.goReader()
	if err != nil {
		return fetch.Value{}, err
	}
	words, rest, err := c.interfaceWords(at, wanted)
	if err != nil {
		return fetch.Value{}, fmt.Errorf("%s: %w", wanted.Text, err)
	}
	wanted.Steps = rest
	if wanted.Type.Kind == spec.Interface {
		wanted.Type = spec.Type{}
	}
	found, err := reader.Compile(govalue.AnyInterface(words[0], words[1]), wanted, false)
	if err != nil {
		return fetch.Value{}, fmt.Errorf("%s: %w", wanted.Text, err)
	}
	return retype(operand{value: found.Value, address: found.Address}, wanted)
}

func (c *Compiler) interfaceWords(at Location, wanted spec.Value) (words [2]fetch.Expr, rest []spec.Step, err error) {
	root, err := c.root(at, wanted)
	if err != nil {
		return words, nil, err
	}
	first := slices.IndexFunc(wanted.Steps, isAssertion)
	if first < 0 {
		first = len(wanted.Steps)
	}
	wanted.Steps, rest = slices.Clip(wanted.Steps[:first]), wanted.Steps[first:]
	if first > 0 || wanted.Root == spec.Symbol {
		wanted.Steps, wanted.Type = append(wanted.Steps, spec.Step{Kind: spec.AddressOf}), spec.Type{}
		address, err := follow(root, wanted)
		return [2]fetch.Expr{address.Expr.Deref(wordSize), address.Expr.Plus(wordSize).Deref(wordSize)}, rest, err
	}
	if wanted.Root == spec.Argument {
		next, err := c.argument(at, spec.Value{Number: wanted.Number + 1})
		return [2]fetch.Expr{root.value.Expr, next.value.Expr}, rest, err
	}
	registers := c.file.ABI.GoArguments
	for i, register := range registers[:len(registers)-1] {
		if slices.Equal(root.value.Expr, fetch.InRegister(register)) {
			return [2]fetch.Expr{root.value.Expr, fetch.InRegister(registers[i+1])}, rest, nil
		}
	}
	return words, nil, errors.New("Go passes no interface that starts there") //nolint:staticcheck // a proper noun
}

// goroutineID compiles $goid.
func (c *Compiler) goroutineID(at Location, wanted spec.Value) (fetch.Value, error) {
	f := at.Function
	if f == nil && c.file.GoTable() != nil {
		f = c.file.Functions().At(at.Address)
	}
	if f == nil || !f.Go || f.GoAssembly {
		return fetch.Value{}, errors.New("$goid exists only in Go code, and not in its assembly or in C that it calls")
	}
	types, err := c.file.GoTypes()
	var offset uint64
	if err == nil {
		offset, err = types.GoroutineID()
	}
	if err != nil {
		return fetch.Value{}, fmt.Errorf("$goid cannot be read in %s: %w", c.file.Path, err)
	}
	id := fetch.InRegister(c.file.ABI.Goroutine).Plus(int64(offset)).Deref(wordSize)
	return retype(operand{value: scalar(fetch.Unsigned, wordSize, id)}, wanted)
}

// checkGoError says why a Go function has no $error, before its signature is looked at.
func (c *Compiler) checkGoError(at Location) error {
	switch f := at.Function; {
	case f == nil || !f.Go:
	case !c.file.HasDebugFile():
		return errors.New("only debug info tells which result of a Go function is its error; " +
			"name the first of its two registers, as in $retval:error or %rbx:error")
	case f.GoAssembly || c.file.IsGoWrapper(f):
		return reason.NoErrorResult.Because("it is assembly, or a wrapper that Go generated")
	}
	return nil
}

// durationOf reads a literal that a time.Duration is compared with.
func durationOf(text string) (*big.Rat, error) {
	duration, err := time.ParseDuration(text)
	return big.NewRat(int64(duration), 1), err
}
