package variable

import (
	"debug/dwarf"
	"slices"

	"utrace/internal/binary/cursor"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/dwarf/dwarfop"
	"utrace/internal/fetch"
	"utrace/internal/reason"
)

// Limits on one DWARF expression, far above what compilers write.
const (
	maxOperations = 4096
	maxTermSteps  = 1024
	maxNesting    = 8
)

var (
	tooComplex = reason.LocationTooHard.Because("its location is too complex for a probe")
	inFloats   = reason.VectorRegister.Because("computed in floating point, which a probe cannot do")
)

// term is an element of the expression stack: code that yields it, and its type.
type term struct {
	expr fetch.Expr
	// bits is 0 for the generic type, a word whose sign depends on the operation.
	bits            int64
	signed, isFloat bool
}

// compiler turns a DWARF expression into a location by running it on terms.
type compiler struct {
	frame *Frame
	unit  *dwarfdata.Unit
	code  cursor.Cursor
	stack []term
	// current is the piece in the making, once an operation has settled its kind.
	current *piece
	done    location
	err     error
	// budget is shared with the expressions and branches that this one leads to.
	budget *int
	depth  int
}

// compile yields the location that code describes; initial is on the stack at first.
func (f *Frame) compile(unit *dwarfdata.Unit, code []byte, initial ...term) location {
	budget := maxOperations
	c := compiler{frame: f, unit: unit, code: cursor.At(code, 0), stack: initial, budget: &budget}
	return c.run()
}

// valueOf is the number that an expression computes or that its register holds.
func (l location) valueOf() (fetch.Expr, error) {
	if l[0].address != nil {
		return l[0].address, nil
	}
	return l.read(64)
}

func (c *compiler) run() location {
	for c.code.More() {
		*c.budget--
		if *c.budget < 0 {
			return nowhere(tooComplex)
		}
		c.operate(c.code.U8())
	}
	if c.code.Failed() {
		c.fail(damaged)
		return nowhere(c.err)
	}
	if len(c.done) == 0 {
		c.finishPiece(0, 0)
	}
	return c.done
}

// fail spoils the current piece. The rest of it is still decoded, to reach the next.
func (c *compiler) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *compiler) finishPiece(bits, skip int64) {
	var p piece
	switch {
	case c.err != nil:
		p.missing = c.err
	case c.current != nil:
		p = *c.current
	case len(c.stack) > 0:
		p.address = c.pop().expr
	default:
		p.missing = optimizedOut
	}
	p.bits, p.skip = bits, skip
	c.done, c.current, c.err, c.stack = append(c.done, p), nil, nil, nil
}

func (c *compiler) push(t term) {
	if len(t.expr) > maxTermSteps {
		c.fail(tooComplex)
	}
	if c.err != nil {
		t.expr = fetch.Constant(0)
	}
	c.stack = append(c.stack, t)
}

func (c *compiler) pushWord(e fetch.Expr, err error) {
	if err != nil {
		c.fail(err)
	}
	c.push(term{expr: e})
}

func (c *compiler) pushNumber(n int64) { c.push(term{expr: fetch.Constant(n)}) }

func (c *compiler) peek(depth int) term {
	if depth >= len(c.stack) {
		c.fail(damaged)
		return term{expr: fetch.Constant(0)}
	}
	return c.stack[len(c.stack)-1-depth]
}

func (c *compiler) pop() term {
	top := c.peek(0)
	c.stack = c.stack[:max(0, len(c.stack)-1)]
	return top
}

func (c *compiler) operate(op uint8) {
	switch {
	case op >= dwarfop.Literal0 && op < dwarfop.Register0:
		c.pushNumber(int64(op - dwarfop.Literal0))
	case op >= dwarfop.Register0 && op < dwarfop.BaseRegister0:
		c.inRegister(uint64(op - dwarfop.Register0))
	case op >= dwarfop.BaseRegister0 && op < dwarfop.RegisterX:
		c.pushRelative(c.frame.register(uint64(op - dwarfop.BaseRegister0)))
	case op >= dwarfop.Const1u && op <= dwarfop.Const8s:
		if size := 1 << ((op - dwarfop.Const1u) / 2); op%2 == 0 {
			c.pushNumber(int64(c.code.Unsigned(size)))
		} else {
			c.pushNumber(c.code.Signed(size))
		}
	case !c.source(op) && !c.shuffle(op) && !c.describe(op) && !c.arithmetic(op) && !c.typed(op):
		c.fail(reason.LocationTooHard.Becausef("its location uses DWARF operation %#x, which is not supported", op))
		c.code.Fail()
	}
}

func (c *compiler) inRegister(number uint64) {
	word, err := c.frame.register(number)
	c.current = &piece{word: word, missing: err}
}

func (c *compiler) pushRelative(base fetch.Expr, err error) {
	c.pushWord(plus(base, c.code.SLEB()), err)
}

// source runs the operations that bring in a value.
func (c *compiler) source(op uint8) bool {
	switch op {
	case dwarfop.Address:
		c.pushWord(c.frame.static(c.code.U64()))
	case dwarfop.AddressIndex, dwarfop.GNUAddressIndex:
		c.pushWord(c.frame.static(c.unit.IndexedAddress(c.code.ULEB())))
	case dwarfop.ConstIndex, dwarfop.GNUConstIndex:
		c.pushNumber(int64(c.unit.IndexedAddress(c.code.ULEB())))
	case dwarfop.ConstU:
		c.pushNumber(int64(c.code.ULEB()))
	case dwarfop.ConstS:
		c.pushNumber(c.code.SLEB())
	case dwarfop.BaseRegisterX:
		c.pushRelative(c.frame.register(c.code.ULEB()))
	case dwarfop.FrameBase:
		c.pushRelative(c.frameBase())
	case dwarfop.CallFrameAddress:
		c.pushWord(c.frame.callFrameAddress())
	case dwarfop.ObjectAddress:
		if c.frame.described == nil {
			c.fail(notInMemory)
		}
		c.pushWord(c.frame.described, nil)
	case dwarfop.Deref:
		c.pushWord(c.pop().expr.Deref(wordSize), nil)
	case dwarfop.DerefSize:
		c.pushWord(c.load(c.code.U8()), nil)
	case dwarfop.ThreadLocal, dwarfop.GNUThreadLocal:
		if offset := c.pop().expr; len(offset) == 1 && offset[0].Op == fetch.Const {
			c.pushWord(c.frame.linkage.ThreadLocal(uint64(offset[0].Arg)))
		} else {
			c.pushWord(nil, damaged)
		}
	case dwarfop.EntryValue, dwarfop.GNUEntryValue:
		c.pushEntryValue(c.code.Bytes(c.code.ULEB()))
	case dwarfop.GNUParameterRef:
		c.pushWord(c.frame.passedValue(argument{parameter: c.unit.EntryAt(c.unit.Offset() + uint64(c.code.U32()))}))
	case dwarfop.Call4:
		c.call(c.unit.EntryAt(c.unit.Offset() + uint64(c.code.U32())))
	case dwarfop.GNUVariableValue:
		c.pushWord(c.frame.integer(c.unit.EntryAtSection(c.code.SectionOffset(c.unit.Wide()))))
	default:
		return false
	}
	return true
}

// call stands for the location of a variable. Procedures, which take operands, are not run.
func (c *compiler) call(variable dwarfdata.Entry) {
	at := nowhere(tooComplex)
	if variable.Tag() == dwarf.TagVariable || variable.Tag() == dwarf.TagFormalParameter {
		at = c.frame.locate(variable)
	}
	if len(at) == 1 && at[0].word != nil && !c.code.More() {
		c.current = &at[0]
		return
	}
	c.pushWord(at.address(0))
}

func (c *compiler) load(size uint8) fetch.Expr {
	if size == 0 || size > wordSize {
		c.fail(damaged)
	}
	return c.pop().expr.Deref(int(size))
}

func (c *compiler) frameBase() (fetch.Expr, error) {
	code, unit, err := c.frame.frameBaseCode()
	if err != nil {
		return nil, err
	}
	base := *c
	base.unit, base.code, base.stack, base.done, base.current, base.err = unit, cursor.At(code, 0), nil, nil, nil, nil
	base.depth++
	if base.depth > maxNesting {
		return nil, damaged
	}
	return base.run().valueOf()
}

func (c *compiler) pushEntryValue(code []byte) {
	inner := cursor.At(code, 0)
	op := inner.U8()
	var wanted argument
	switch {
	case op >= dwarfop.Register0 && op < dwarfop.BaseRegister0:
		wanted.register = uint64(op - dwarfop.Register0)
	case op == dwarfop.RegisterX || op == dwarfop.RegisterType || op == dwarfop.GNURegisterType:
		wanted.register = inner.ULEB()
	default:
		c.pushWord(nil, optimizedOut)
		return
	}
	word, err := c.frame.entryValue(wanted)
	c.pushWord(word, err)
	if inner.More() {
		c.push(c.asType(c.pop().expr, inner.ULEB()))
	}
}

// shuffle runs the operations on the stack itself and on the flow of control.
func (c *compiler) shuffle(op uint8) bool {
	switch op {
	case dwarfop.Nop:
	case dwarfop.Duplicate:
		c.push(c.peek(0))
	case dwarfop.Over:
		c.push(c.peek(1))
	case dwarfop.Pick:
		c.push(c.peek(int(c.code.U8())))
	case dwarfop.Drop:
		c.pop()
	case dwarfop.Swap:
		top, second := c.pop(), c.pop()
		c.stack = append(c.stack, top, second)
	case dwarfop.Rotate:
		top, second, third := c.pop(), c.pop(), c.pop()
		c.stack = append(c.stack, top, third, second)
	case dwarfop.Skip:
		c.jump(c.code.Signed(2))
	case dwarfop.Branch:
		c.branch(c.pop().expr, c.code.Signed(2))
	default:
		return false
	}
	return true
}

func (c *compiler) jump(distance int64) {
	if distance < 0 {
		c.fail(tooComplex) // a loop
		return
	}
	c.code.Skip(uint64(distance))
}

// branch runs both ways to the end, and lets the kernel choose between the results.
func (c *compiler) branch(condition fetch.Expr, distance int64) {
	if c.err != nil {
		return
	}
	taken := *c
	taken.stack, taken.done = slices.Clone(c.stack), slices.Clone(c.done)
	taken.jump(distance)
	settled := len(c.done)
	either, other := taken.run(), c.run()
	if len(either) != len(other) || len(either) <= settled {
		c.done = nowhere(tooComplex)
		return
	}
	switch a, b := either[settled], &other[settled]; {
	case len(a.word)+len(a.address)+len(b.word)+len(b.address) > maxTermSteps:
		*b = piece{bits: b.bits, missing: tooComplex}
	case a.word != nil && b.word != nil:
		b.word = choose(condition, a.word, b.word)
	case a.address != nil && b.address != nil:
		b.address = choose(condition, a.address, b.address)
	case b.missing == nil:
		*b = piece{bits: b.bits, missing: tooComplex}
	}
	c.done = other
}

// describe runs the operations that say what kind of piece this is.
func (c *compiler) describe(op uint8) bool {
	switch op {
	case dwarfop.RegisterX:
		c.inRegister(c.code.ULEB())
	case dwarfop.StackValue:
		c.current = &piece{word: c.pop().expr}
	case dwarfop.ImplicitValue:
		c.current = &piece{bytes: c.code.Bytes(c.code.ULEB())}
	case dwarfop.ImplicitPointer, dwarfop.GNUImplicitPointer:
		pointee := c.unit.EntryAtSection(c.code.SectionOffset(c.unit.Wide()))
		c.current = &piece{pointee: pointee, pointeeOffset: c.code.SLEB() % maxSize}
	case dwarfop.GNUUninitialized:
		c.fail(reason.NotSetYet.Because("not initialized yet"))
	case dwarfop.Piece:
		c.finishSized(8*(c.code.ULEB()%maxSize), 0)
	case dwarfop.BitPiece:
		c.finishSized(c.code.ULEB()%maxSize, c.code.ULEB()%maxSize)
	default:
		return false
	}
	return true
}

func (c *compiler) finishSized(bits, skip uint64) {
	c.finishPiece(int64(bits), int64(skip))
	if bits == 0 {
		c.done = c.done[:len(c.done)-1]
	}
}
