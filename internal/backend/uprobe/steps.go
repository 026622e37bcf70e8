package uprobe

import (
	"errors"
	"fmt"

	"utrace/internal/binary/isa"
	"utrace/internal/fetch"
	"utrace/internal/plan"
)

// kernelOps maps the operations that the kernel runs as they are.
var kernelOps = [...]sampleOp{
	fetch.Const:            sampleOpOP_CONST,
	fetch.ThreadPointer:    sampleOpOP_THREAD_POINTER,
	fetch.ProcessID:        sampleOpOP_PROCESS_ID,
	fetch.ThreadID:         sampleOpOP_THREAD_ID,
	fetch.Load:             sampleOpOP_LOAD,
	fetch.SignExtend:       sampleOpOP_SIGN_EXTEND,
	fetch.ZeroExtend:       sampleOpOP_ZERO_EXTEND,
	fetch.Pick:             sampleOpOP_PICK,
	fetch.Drop:             sampleOpOP_DROP,
	fetch.Swap:             sampleOpOP_SWAP,
	fetch.Select:           sampleOpOP_SELECT,
	fetch.Require:          sampleOpOP_REQUIRE,
	fetch.Add:              sampleOpOP_ADD,
	fetch.Subtract:         sampleOpOP_SUBTRACT,
	fetch.Multiply:         sampleOpOP_MULTIPLY,
	fetch.DivideSigned:     sampleOpOP_DIVIDE_SIGNED,
	fetch.DivideUnsigned:   sampleOpOP_DIVIDE_UNSIGNED,
	fetch.ModuloUnsigned:   sampleOpOP_MODULO_UNSIGNED,
	fetch.And:              sampleOpOP_AND,
	fetch.Or:               sampleOpOP_OR,
	fetch.Xor:              sampleOpOP_XOR,
	fetch.ShiftLeft:        sampleOpOP_SHIFT_LEFT,
	fetch.ShiftRight:       sampleOpOP_SHIFT_RIGHT,
	fetch.ShiftRightSigned: sampleOpOP_SHIFT_RIGHT_SIGNED,
	fetch.Equal:            sampleOpOP_EQUAL,
	fetch.LessSigned:       sampleOpOP_LESS_SIGNED,
	fetch.LessUnsigned:     sampleOpOP_LESS_UNSIGNED,
}

// assembler writes the steps of one site. Its first error sticks.
type assembler struct {
	site         *plan.Site
	stringLength int
	steps        []sampleStep
	// fields holds what has been stored so far, and end is the next free offset.
	fields []field
	end    int
	err    error
}

func (a *assembler) emit(op sampleOp, arg int64) { a.emitAt(op, 0, arg) }

func (a *assembler) emitAt(op sampleOp, offset int, arg int64) {
	a.steps = append(a.steps, sampleStep{Op: op, Offset: uint32(offset), Arg: arg})
}

// apply joins the top word with a constant.
func (a *assembler) apply(op sampleOp, constant int64) {
	a.emit(sampleOpOP_CONST, constant)
	a.emit(op, 0)
}

func (a *assembler) fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

func (a *assembler) register(op sampleOp, number int64) {
	index, ok := registerIndex(number)
	if !ok {
		a.fail(fmt.Errorf("register %d cannot be read", number))
	}
	a.emit(op, index)
}

func (a *assembler) expression(expr fetch.Expr) {
	if !expr.Fits() {
		a.fail(fmt.Errorf("a location needs a stack of more than %d words", fetch.MaxDepth))
	}
	for _, step := range expr {
		switch step.Op {
		case fetch.Register:
			a.register(sampleOpOP_REGISTER, step.Arg)
		case fetch.AtEntry:
			a.register(sampleOpOP_AT_ENTRY, step.Arg)
		case fetch.Address, fetch.Function:
			// The program counter tells where the file is loaded.
			if a.site.Role == plan.KernelReturn {
				a.fail(errors.New("a global cannot be read at a kernel return probe; use --returns=instructions"))
			}
			a.register(sampleOpOP_REGISTER, int64(isa.ABIOf(isa.Host).ProgramCounter))
			a.apply(sampleOpOP_ADD, step.Arg-int64(a.site.Address))
		default:
			a.emit(kernelOps[step.Op], step.Arg)
		}
	}
}

// scalar pushes v, extended to 64 bits.
func (a *assembler) scalar(v fetch.Value) {
	a.expression(v.Expr)
	extend := sampleStep{Op: sampleOpOP_ZERO_EXTEND, Arg: int64(v.Size) * 8}
	if v.Kind == fetch.Signed {
		extend.Op = sampleOpOP_SIGN_EXTEND
	}
	if v.Size < wordSize && (len(a.steps) == 0 || a.steps[len(a.steps)-1] != extend) {
		a.steps = append(a.steps, extend)
	}
}

func (a *assembler) store(f field) {
	a.fields = append(a.fields, f)
	v := f.source
	limit := int64(textLimit(v, a.stringLength))
	switch {
	case v.IsScalar():
		a.scalar(v)
		a.emitAt(sampleOpOP_STORE, f.offset, 0)
	case v.Kind == fetch.CommandName:
		a.emitAt(sampleOpOP_STORE_COMM, f.offset, 0)
	case v.Length != nil:
		a.expression(v.Expr)
		a.expression(v.Length)
		a.emitAt(sampleOpOP_STORE_COUNTED, f.offset, limit)
	case int64(v.Size) == limit:
		a.expression(v.Expr)
		a.emitAt(sampleOpOP_STORE_CHARS, f.offset, limit)
	default:
		a.expression(v.Expr)
		a.emitAt(sampleOpOP_STORE_STRING, f.offset, limit)
	}
}

// measure hands the value called name, if this site has it, to op.
func (a *assembler) measure(name string, op sampleOp) {
	for _, v := range a.site.Values {
		if name == "" || v.Name != name || v.Unavailable.IsSet() {
			continue
		}
		if !v.IsScalar() || v.Kind == fetch.Float {
			a.fail(fmt.Errorf("--hist and --weight take an integer, which %s is not", name))
			return
		}
		a.scalar(v)
		a.emit(op, bit[int64](v.Kind == fetch.Signed))
	}
}

func bit[Integer uint32 | int | int64 | uint64](truth bool) Integer {
	if truth {
		return 1
	}
	return 0
}
