package unwind

import (
	"utrace/internal/cfi"
	"utrace/internal/cursor"
)

// The DWARF operations (DW_OP_*) that occur in call frame information.
const (
	opDeref        = 0x06
	opConst1U      = 0x08
	opConst8S      = 0x0f
	opConstU       = 0x10
	opConstS       = 0x11
	opDup          = 0x12
	opDrop         = 0x13
	opOver         = 0x14
	opPick         = 0x15
	opSwap         = 0x16
	opAnd          = 0x1a
	opMinus        = 0x1c
	opMul          = 0x1e
	opOr           = 0x21
	opPlus         = 0x22
	opPlusConstant = 0x23
	opShiftLeft    = 0x24
	opShiftRight   = 0x25
	opXor          = 0x27
	opBranch       = 0x28
	opEqual        = 0x29
	opAtLeast      = 0x2a
	opGreater      = 0x2b
	opAtMost       = 0x2c
	opLess         = 0x2d
	opUnequal      = 0x2e
	opSkip         = 0x2f
	opLiteral0     = 0x30
	opLiteral31    = 0x4f
	opBase0        = 0x70
	opBase31       = 0x8f
	opBaseExtended = 0x92
)

const maxOperations = 256

// evaluation is a stack machine; a misuse of the stack fails its cursor.
type evaluation struct {
	cursor.Cursor
	stack [16]uint64
	depth int
}

func (e *evaluation) push(value uint64, known bool) {
	if !known || e.depth == len(e.stack) {
		e.Fail()
		return
	}
	e.stack[e.depth] = value
	e.depth++
}

// pick returns the value that has n others above it.
func (e *evaluation) pick(n int) (uint64, bool) {
	if n >= e.depth {
		return 0, false
	}
	return e.stack[e.depth-1-n], true
}

func (e *evaluation) pop() uint64 {
	if e.depth == 0 {
		e.Fail()
		return 0
	}
	e.depth--
	return e.stack[e.depth]
}

// evaluate runs an expression against the current frame.
func (w *walker) evaluate(expression []byte, initial ...uint64) (uint64, bool) {
	e := evaluation{Cursor: cursor.At(expression, 0)}
	e.depth = copy(e.stack[:], initial)
	for operations := 0; e.More(); operations++ {
		if operations == maxOperations {
			return 0, false
		}
		switch op := e.U8(); {
		case op == opDeref:
			e.push(w.load(e.pop()))
		case op >= opBase0 && op <= opBase31 || op == opBaseExtended:
			register := uint64(op - opBase0)
			if op == opBaseExtended {
				register = min(e.ULEB(), cfi.Registers)
			}
			base, known := w.get(int(register))
			e.push(base+uint64(e.SLEB()), known)
		default:
			e.compute(op)
		}
	}
	return e.pop(), !e.Failed()
}

// compute runs an operation that needs nothing of the frame.
func (e *evaluation) compute(op uint8) {
	switch {
	case op >= opLiteral0 && op <= opLiteral31:
		e.push(uint64(op-opLiteral0), true)
	case op >= opConst1U && op <= opConst8S && op%2 == 0:
		e.push(e.Unsigned(1<<((op-opConst1U)/2)), true)
	case op >= opConst1U && op <= opConst8S:
		e.push(uint64(e.Signed(1<<((op-opConst1U)/2))), true)
	case op == opConstU:
		e.push(e.ULEB(), true)
	case op == opConstS:
		e.push(uint64(e.SLEB()), true)
	case op == opPlusConstant:
		e.push(e.pop()+e.ULEB(), true)
	case op == opDup:
		e.push(e.pick(0))
	case op == opOver:
		e.push(e.pick(1))
	case op == opPick:
		e.push(e.pick(int(e.U8())))
	case op == opDrop:
		e.pop()
	case op == opSwap:
		top, below := e.pop(), e.pop()
		e.push(top, true)
		e.push(below, true)
	case op == opSkip || op == opBranch:
		if distance := e.Signed(2); op == opSkip || e.pop() != 0 {
			e.Seek(e.Offset() + uint64(distance))
		}
	default:
		right := e.pop()
		e.push(combine(op, e.pop(), right))
	}
}

func combine(op uint8, left, right uint64) (uint64, bool) {
	var holds bool
	switch op {
	case opAnd:
		return left & right, true
	case opOr:
		return left | right, true
	case opXor:
		return left ^ right, true
	case opPlus:
		return left + right, true
	case opMinus:
		return left - right, true
	case opMul:
		return left * right, true
	case opShiftLeft:
		return left << right, true
	case opShiftRight:
		return left >> right, true
	case opEqual, opUnequal:
		holds = (left == right) == (op == opEqual)
	case opLess, opAtLeast:
		holds = (int64(left) < int64(right)) == (op == opLess)
	case opGreater, opAtMost:
		holds = (int64(left) > int64(right)) == (op == opGreater)
	default:
		return 0, false
	}
	if holds {
		return 1, true
	}
	return 0, true
}
