package variable

import (
	"utrace/internal/binary/cursor"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfop"
	"utrace/internal/fetch"
	"utrace/internal/reason"
)

var tooWide = reason.UnsupportedType.Because("wider than 64 bits")

// arithmetic runs the operations that compute. A typed term is kept extended to
// 64 bits, so the machine's operations are right for it.
func (c *compiler) arithmetic(op uint8) bool {
	switch {
	case op == dwarfop.PlusConstant:
		a := c.pop()
		c.pushResult(a, plus(a.expr, int64(c.code.ULEB())))
	case op == dwarfop.Abs || op == dwarfop.Negate || op == dwarfop.Not:
		a := c.pop()
		c.pushResult(a, unary(op, a))
	case op >= dwarfop.Equal && op <= dwarfop.NotEqual:
		b, a := c.operand(op), c.operand(op)
		c.pushResult(term{isFloat: a.isFloat}, comparison(op, a, b))
	case op >= dwarfop.And && op <= dwarfop.Xor:
		b, a := c.operand(op), c.operand(op)
		c.pushResult(a, binary(op, a, b))
	default:
		return false
	}
	return true
}

// operand pops a term. LLVM applies signed operations to 32-bit registers without
// extending them, and means DW_OP_mod as signed, so what may be a negative
// number there gives no value rather than a wrong one.
func (c *compiler) operand(op uint8) term {
	t := c.pop()
	isSigned := op == dwarfop.Divide || op == dwarfop.Modulo || op == dwarfop.ShiftRightSigned ||
		op >= dwarfop.AtLeast && op <= dwarfop.Less
	if !isSigned || t.bits != 0 || len(t.expr) == 1 && t.expr[0].Op == fetch.Const || !debuginfo.IsFromLLVM(c.unit) {
		return t
	}
	t.expr = t.expr.Provided(shiftRight(t.expr, 31).Combine(fetch.Xor, fetch.Constant(1)), fetch.OptimizedOut)
	if op == dwarfop.Modulo {
		t.expr = t.expr.Provided(fetch.Constant(-1).Combine(fetch.LessSigned, t.expr), fetch.OptimizedOut)
	}
	return t
}

func (c *compiler) pushResult(like term, result fetch.Expr) {
	if like.isFloat {
		c.fail(inFloats)
	}
	c.push(like.holding(result))
}

// holding returns a term of t's type.
func (t term) holding(e fetch.Expr) term {
	t.expr = e
	if t.bits != 0 {
		t.expr = extend(e, t.bits, t.signed)
	}
	return t
}

func (t term) isUnsigned() bool { return t.bits != 0 && !t.signed }

func unary(op uint8, a term) fetch.Expr {
	negated := fetch.Constant(0).Combine(fetch.Subtract, a.expr)
	switch {
	case op == dwarfop.Not:
		return a.expr.Combine(fetch.Xor, fetch.Constant(-1))
	case op == dwarfop.Negate:
		return negated
	case a.isUnsigned():
		return a.expr
	}
	return choose(a.expr.Combine(fetch.LessSigned, fetch.Constant(0)), negated, a.expr)
}

func binary(op uint8, a, b term) fetch.Expr {
	switch {
	case op == dwarfop.Divide && a.isUnsigned():
		return a.expr.Combine(fetch.DivideUnsigned, b.expr)
	case op == dwarfop.Modulo && a.signed:
		quotient := a.expr.Combine(fetch.DivideSigned, b.expr)
		return a.expr.Combine(fetch.Subtract, quotient.Combine(fetch.Multiply, b.expr))
	case op == dwarfop.ShiftRight && a.signed:
		a.expr = extend(a.expr, a.bits, false)
	case op == dwarfop.ShiftRightSigned && a.isUnsigned():
		a.expr = extend(a.expr, a.bits, true)
	}
	return a.expr.Combine(map[uint8]fetch.Op{
		dwarfop.And: fetch.And, dwarfop.Or: fetch.Or, dwarfop.Xor: fetch.Xor,
		dwarfop.Plus: fetch.Add, dwarfop.Minus: fetch.Subtract,
		dwarfop.Multiply: fetch.Multiply, dwarfop.Divide: fetch.DivideSigned, dwarfop.Modulo: fetch.ModuloUnsigned,
		dwarfop.ShiftLeft: fetch.ShiftLeft, dwarfop.ShiftRight: fetch.ShiftRight,
		dwarfop.ShiftRightSigned: fetch.ShiftRightSigned,
	}[op], b.expr)
}

func comparison(op uint8, a, b term) fetch.Expr {
	test := fetch.LessSigned
	switch {
	case op == dwarfop.Equal || op == dwarfop.NotEqual:
		test = fetch.Equal
	case a.isUnsigned():
		test = fetch.LessUnsigned
	}
	if op == dwarfop.Greater || op == dwarfop.AtMost {
		a, b = b, a
	}
	result := a.expr.Combine(test, b.expr)
	if op == dwarfop.NotEqual || op == dwarfop.AtMost || op == dwarfop.AtLeast {
		return result.Combine(fetch.Xor, fetch.Constant(1))
	}
	return result
}

// typed runs the operations that name a base type.
func (c *compiler) typed(op uint8) bool {
	switch op {
	case dwarfop.ConstType, dwarfop.GNUConstType:
		typeOffset := c.code.ULEB()
		bytes := c.code.Bytes(uint64(c.code.U8()))
		number := cursor.At(bytes, 0)
		c.push(c.asType(fetch.Constant(int64(number.Unsigned(min(len(bytes), wordSize)))), typeOffset))
	case dwarfop.RegisterType, dwarfop.GNURegisterType:
		c.pushWord(c.frame.register(c.code.ULEB()))
		c.push(c.asType(c.pop().expr, c.code.ULEB()))
	case dwarfop.DerefType, dwarfop.GNUDerefType:
		size := c.code.U8()
		c.push(c.asType(c.load(min(size, wordSize)), c.code.ULEB()))
	case dwarfop.Convert, dwarfop.GNUConvert:
		from := c.pop()
		to := c.asType(from.expr, c.code.ULEB())
		if from.isFloat != to.isFloat || from.isFloat && from.bits != to.bits {
			c.fail(inFloats)
		}
		c.push(to)
	case dwarfop.Reinterpret, dwarfop.GNUReinterpret:
		c.push(c.asType(c.pop().expr, c.code.ULEB()))
	default:
		return false
	}
	return true
}

// asType gives e the base type at an offset in the unit; 0 is the generic type.
func (c *compiler) asType(e fetch.Expr, typeOffset uint64) term {
	if typeOffset == 0 {
		return term{expr: e}
	}
	t := dataType{Entry: c.unit.EntryAt(c.unit.Offset() + typeOffset)}
	bits := t.valueBits()
	if bits <= 0 || bits > 64 {
		c.fail(tooWide)
		return term{expr: e}
	}
	return term{bits: bits, signed: t.isSigned(), isFloat: t.encoding() == encodingFloat}.holding(e)
}
