package sdt

import (
	"debug/elf"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"

	"utrace/internal/binary/isa"
	"utrace/internal/binary/object"
	"utrace/internal/fetch"
	"utrace/internal/reason"
)

// maxOperandLength is far above the longest mangled name in an operand.
const maxOperandLength = 4096

// Compiler turns the operands of one file's sites into values.
type Compiler struct {
	machine  elf.Machine
	segments []*elf.Prog
	symbols  func() symbolTable
}

// NewCompiler calls symbols only if an operand names one.
func NewCompiler(file *object.File, symbols func() []object.Symbol) *Compiler {
	return &Compiler{
		machine:  file.ELF.Machine,
		segments: file.ELF.Progs,
		symbols:  sync.OnceValue(func() symbolTable { return newSymbolTable(symbols()) }),
	}
}

// Arguments returns arg1, arg2 and so on, each extended to 64 bits as its sign
// says. One that cannot be read is unavailable, and leaves the others alone.
func (c *Compiler) Arguments(site Site) []fetch.Value {
	var values []fetch.Value
	for i, text := range splitArguments(site.Operands) {
		a := parseArgument(c.machine, text)
		value := fetch.Value{Name: "arg" + strconv.Itoa(i+1), Kind: a.kind, Size: a.size, TypeName: a.typeName()}
		if !a.fitsWord() {
			value.Size = 8
			value.Unavailable = reason.UnsupportedType.Becausef("a marker argument of type %s cannot be read", a.typeName())
		} else if expr, err := c.compile(a); err != nil {
			value.Unavailable = reason.BadMarkerArgument.Of(err)
		} else {
			value.Expr = expr
		}
		values = append(values, value)
	}
	return values
}

// Types names the types of a site's arguments: "s32", "f64".
func Types(machine elf.Machine, operands string) []string {
	var types []string
	for _, text := range splitArguments(operands) {
		types = append(types, parseArgument(machine, text).typeName())
	}
	return types
}

// splitArguments splits at the spaces that are not inside an operand.
func splitArguments(operands string) []string {
	// Early versions of sys/sdt.h write this for no arguments.
	if operands == ":" {
		return nil
	}
	depth, quoted := 0, false
	var arguments []string
	start := 0
	for i, c := range []byte(operands + " ") {
		switch {
		case i == len(operands), c == ' ' && depth <= 0 && !quoted:
			if i > start {
				arguments = append(arguments, operands[start:i])
			}
			start = i + 1
		case c == '"':
			quoted = !quoted
		case (c == '[' || c == '(') && !quoted:
			depth++
		case (c == ']' || c == ')') && !quoted:
			depth--
		}
	}
	return arguments
}

// argument is [[-]SIZE[f]@]OPERAND.
type argument struct {
	kind    fetch.Kind
	size    int
	operand string
}

func parseArgument(machine elf.Machine, text string) argument {
	if prefix, operand, found := strings.Cut(text, "@"); found {
		prefix, float := strings.CutSuffix(prefix, "f")
		if size, err := strconv.ParseInt(prefix, 10, 16); err == nil {
			a := argument{fetch.Unsigned, int(max(size, -size)), operand}
			if float {
				a.kind = fetch.Float
			} else if size < 0 {
				a.kind = fetch.Signed
			}
			return a
		}
	}
	// With no size, an operand has its natural one.
	if register, err := isa.ParseRegister(machine, text); err == nil {
		return argument{fetch.Signed, register.Size, text}
	}
	return argument{fetch.Signed, 8, text}
}

func (a argument) typeName() string {
	letter := "u"
	switch a.kind {
	case fetch.Signed:
		letter = "s"
	case fetch.Float:
		letter = "f"
	}
	return letter + strconv.Itoa(8*a.size)
}

func (a argument) fitsWord() bool {
	return a.size == 4 || a.size == 8 || (a.size == 1 || a.size == 2) && a.kind != fetch.Float
}

// location is where an operand lives: in expr's result, or in memory there.
type location struct {
	expr     fetch.Expr
	inMemory bool
}

func (c *Compiler) compile(a argument) (fetch.Expr, error) {
	if len(a.operand) > maxOperandLength {
		return nil, fmt.Errorf("the operand is longer than %d bytes", maxOperandLength)
	}
	if bits, ok := a.floatLiteral(); ok {
		return fetch.Constant(int64(bits)), nil
	}
	parse := c.x86Operand
	if c.machine == elf.EM_AARCH64 {
		parse = c.armOperand
	}
	where, err := parse(a.operand)
	if err != nil {
		return nil, fmt.Errorf("operand %s: %w", a.operand, err)
	}
	expr := where.expr
	if where.inMemory {
		expr = expr.Deref(a.size)
	}
	switch bits := int64(8 * a.size); {
	case bits < 64 && a.kind == fetch.Signed:
		expr = expr.Then(fetch.SignExtend, bits)
	case bits < 64 && !where.inMemory:
		expr = expr.Then(fetch.ZeroExtend, bits)
	}
	return expr, nil
}

// floatLiteral reads a constant such as 1.5e+0. One without a point gives the
// float's bits, and is read as any other integer.
func (a argument) floatLiteral() (bits uint64, ok bool) {
	number, err := strconv.ParseFloat(strings.TrimLeft(a.operand, "$#"), 8*a.size)
	if a.kind != fetch.Float || err != nil || !strings.Contains(a.operand, ".") {
		return 0, false
	}
	if a.size == 4 {
		return uint64(math.Float32bits(float32(number))), true
	}
	return math.Float64bits(number), true
}

// register reads exactly the part of a register that name means.
func (c *Compiler) register(name string) (fetch.Expr, error) {
	register, err := isa.ParseRegister(c.machine, strings.TrimSpace(name))
	if err != nil {
		return nil, err
	}
	if register.Zero {
		return fetch.Constant(0), nil
	}
	expr := fetch.InRegister(register.Number)
	if register.Shift > 0 {
		expr = expr.Combine(fetch.ShiftRight, fetch.Constant(int64(register.Shift)))
	}
	if register.Size < 8 {
		expr = expr.Then(fetch.ZeroExtend, int64(8*register.Size))
	}
	return expr, nil
}

// add sums two expressions, either of which may be absent.
func add(a, b fetch.Expr) fetch.Expr {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return a.Combine(fetch.Add, b)
}
