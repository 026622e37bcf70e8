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
	fetch.ProgramCode:      sampleOpOP_PROGRAM_CODE,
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

func (a *assembler) expression(expr fetch.Expr) {
	if !expr.Fits() {
		a.fail(fmt.Errorf("a location needs a stack of more than %d words", fetch.MaxDepth))
	}
	// open holds the skips whose ends are not known yet.
	var open []int
	land := func() {
		last := open[len(open)-1]
		a.steps[last].Arg, open = int64(len(a.steps)-last-1), open[:len(open)-1]
	}
	for _, step := range expr {
		switch step.Op {
		case fetch.If:
			open = append(open, len(a.steps))
			a.emit(sampleOpOP_SKIP_UNLESS, 0)
		case fetch.Else:
			a.emit(sampleOpOP_SKIP, 0)
			land()
			open = append(open, len(a.steps)-1)
		case fetch.EndIf:
			land()
		default:
			a.step(step)
		}
	}
}

func (a *assembler) step(step fetch.Step) {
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
	case fetch.Local:
		a.emitAt(sampleOpOP_FIELD, a.local(int(step.Arg)), 0)
	case fetch.Saved:
		a.emitAt(sampleOpOP_FIELD, int(step.Arg)*scalarFieldSize, 0)
	case fetch.EntryRegister:
		a.fail(errors.New("a result needs a register that the call's entry has not saved"))
	case fetch.StringLength:
		a.stringLengthOfTop(int(step.Arg))
	case fetch.GoWalk:
		a.walkGo(step, 0)
	case fetch.FindFile:
		a.emit(sampleOpOP_CONST, fetch.MaxFiles)
		a.emit(sampleOpOP_FIND_FILE, step.Arg)
		a.repeats += fetch.MaxFiles
	default:
		a.emit(kernelOps[step.Op], step.Arg)
	}
}

func (a *assembler) register(op sampleOp, number int64) {
	index, ok := registerIndex(number)
	if !ok {
		a.fail(fmt.Errorf("register %d cannot be read", number))
	}
	a.emit(op, index)
}

// stringLengthOfTop reads the text aside. A failure so far comes back with its field.
func (a *assembler) stringLengthOfTop(capacity int) {
	text := fetch.Value{Kind: fetch.String, Size: capacity}
	offset := a.scratch(fieldSize(text, a.stringLength))
	a.storeString(text, offset)
	a.emit(sampleOpOP_DROP, 0)
	a.emitAt(sampleOpOP_WAS_CUT, offset, int64(sampleOutcomeOUTCOME_CUT))
	a.apply(sampleOpOP_XOR, 1)
	a.emit(sampleOpOP_REQUIRE, fetch.TextTooLong)
	a.emitAt(sampleOpOP_TEXT_LENGTH, offset, int64(sampleOutcomeOUTCOME_CUT))
}

// scalar pushes v, extended to 64 bits.
func (a *assembler) scalar(v fetch.Value) {
	a.expression(v.Expr)
	extend := fetch.Step{Op: fetch.ZeroExtend, Arg: int64(v.Size) * 8}
	if v.Kind == fetch.Signed {
		extend.Op = fetch.SignExtend
	}
	if v.Size < wordSize && (len(v.Expr) == 0 || v.Expr[len(v.Expr)-1] != extend) {
		a.step(extend)
	}
}
