package unwind

import (
	"utrace/internal/binary/cfi"
	"utrace/internal/binary/cursor"
	"utrace/internal/dwarf/dwarfop"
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
		case op == dwarfop.Deref:
			e.push(w.load(e.pop()))
		case op >= dwarfop.BaseRegister0 && op <= dwarfop.BaseRegister0+31 || op == dwarfop.BaseRegisterX:
			register := uint64(op - dwarfop.BaseRegister0)
			if op == dwarfop.BaseRegisterX {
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
	case op >= dwarfop.Literal0 && op <= dwarfop.Literal0+31:
		e.push(uint64(op-dwarfop.Literal0), true)
	case op >= dwarfop.Const1u && op <= dwarfop.Const8s && op%2 == 0:
		e.push(e.Unsigned(1<<((op-dwarfop.Const1u)/2)), true)
	case op >= dwarfop.Const1u && op <= dwarfop.Const8s:
		e.push(uint64(e.Signed(1<<((op-dwarfop.Const1u)/2))), true)
	case op == dwarfop.ConstU:
		e.push(e.ULEB(), true)
	case op == dwarfop.ConstS:
		e.push(uint64(e.SLEB()), true)
	case op == dwarfop.PlusConstant:
		e.push(e.pop()+e.ULEB(), true)
	case op == dwarfop.Duplicate:
		e.push(e.pick(0))
	case op == dwarfop.Over:
		e.push(e.pick(1))
	case op == dwarfop.Pick:
		e.push(e.pick(int(e.U8())))
	case op == dwarfop.Drop:
		e.pop()
	case op == dwarfop.Swap:
		top, below := e.pop(), e.pop()
		e.push(top, true)
		e.push(below, true)
	case op == dwarfop.Skip || op == dwarfop.Branch:
		if distance := e.Signed(2); op == dwarfop.Skip || e.pop() != 0 {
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
	case dwarfop.And:
		return left & right, true
	case dwarfop.Or:
		return left | right, true
	case dwarfop.Xor:
		return left ^ right, true
	case dwarfop.Plus:
		return left + right, true
	case dwarfop.Minus:
		return left - right, true
	case dwarfop.Multiply:
		return left * right, true
	case dwarfop.ShiftLeft:
		return left << right, true
	case dwarfop.ShiftRight:
		return left >> right, true
	case dwarfop.Equal, dwarfop.NotEqual:
		holds = (left == right) == (op == dwarfop.Equal)
	case dwarfop.Less, dwarfop.AtLeast:
		holds = (int64(left) < int64(right)) == (op == dwarfop.Less)
	case dwarfop.Greater, dwarfop.AtMost:
		holds = (int64(left) > int64(right)) == (op == dwarfop.Greater)
	default:
		return 0, false
	}
	if holds {
		return 1, true
	}
	return 0, true
}
