package variable

import (
	"slices"

	"utrace/internal/binary/isa"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/fetch"
)

// Debug info often gives a parameter one place, a stack slot, although the slot
// is filled only by the function's prologue. Following the prologue's moves
// shows where each of its bytes is at the first instruction, whatever the
// language and the calling convention.

const (
	maxPrologue = 512 // instructions
	// maxFollowed is the size of the largest parameter that is followed.
	maxFollowed = 1024
	// firstVector is our number for xmm0 or v0.
	firstVector = 64
	vectorSize  = 16
)

// contents says, byte by byte, where some data was at the function's entry.
type contents []piece

// prologue is the registers and the stack after some of a function's instructions.
type prologue struct {
	stackPointer int
	// registers and stack hold only what has changed. Offsets in the stack count
	// from the stack pointer at the entry.
	registers map[int]contents
	stack     map[int64]piece
}

// beforePrologue turns a location that holds after the prologue into one that
// holds at the first instruction, where the frame must be.
func (f *Frame) beforePrologue(size int64, locate func(*Frame) location) location {
	later := f.point
	later.Position = dwarfdata.Position{Address: later.Function.Outermost().PrologueEnd()}
	if !f.atFirstInstruction() || later.Address == f.point.Address {
		return nowhere(frameNotReady)
	}
	p, ok := f.followPrologue(f.point.Address, later.Address)
	if !ok {
		return nowhere(frameNotReady)
	}
	var at location
	for _, part := range locate(f.At(later)) {
		at = append(at, p.pieceAtEntry(part, size)...)
	}
	return at
}

// followPrologue is not ok if the code branches, or may write memory in an unknown way.
func (p *Program) followPrologue(start, end uint64) (*prologue, bool) {
	state := &prologue{stackPointer: p.abi.StackPointer, registers: map[int]contents{}, stack: map[int64]piece{}}
	follow := state.followX86
	if p.isARM {
		follow = state.followARM
	}
	code, address := p.data.File.BytesAt(start), start
	for n := 0; n < maxPrologue && address < end; n++ {
		var inst isa.Inst
		if !inst.Decode(p.data.File.ELF.Machine, code, address) || inst.Flow != isa.Next {
			return nil, false
		}
		if !inst.Is(isa.Nop) && !follow(&inst, code[:inst.Length]) {
			if inst.Is(isa.Stores) {
				return nil, false
			}
			state.forget(inst.Writes)
		}
		if inst.StackChange != 0 {
			top, err := state.word(state.stackPointer)
			state.setWord(state.stackPointer, plus(top, int64(inst.StackChange)), err)
		}
		code, address = code[inst.Length:], address+uint64(inst.Length)
	}
	return state, address == end
}

func (p *prologue) forget(written isa.RegisterSet) {
	for number := range firstVector {
		delete(p.registers, firstVector+number)
		if written.Has(number) {
			p.setWord(number, nil, frameNotReady)
		}
	}
}

func (p *prologue) register(number int) contents {
	switch changed := p.registers[number]; {
	case changed != nil:
		return changed
	case number >= firstVector:
		return split(piece{missing: inVectorRegister}, vectorSize)
	}
	return split(piece{word: fetch.InRegister(number)}, wordSize)
}

// set puts data in the low bytes of a register. The others keep their contents,
// or with clear become 0.
func (p *prologue) set(number int, data contents, clear bool) {
	rest := p.register(number)[len(data):]
	if clear {
		rest = split(piece{bytes: make([]byte, len(rest))}, len(rest))
	}
	p.registers[number] = slices.Concat(data, rest)
}

func (p *prologue) word(number int) (fetch.Expr, error) { return p.register(number).join().read(64) }

func (p *prologue) setWord(number int, word fetch.Expr, err error) {
	p.registers[number] = split(piece{word: word, missing: err}, wordSize)
}

func (p *prologue) stackOffset(address fetch.Expr) (offset int64, ok bool) {
	base, offset := splitOffset(address)
	return offset, slices.Equal(base, fetch.InRegister(p.stackPointer))
}

func (p *prologue) load(address fetch.Expr, err error, size int) contents {
	data := split(piece{address: address, missing: err}, size)
	offset, onStack := p.stackOffset(address)
	for i := 0; err == nil && onStack && i < size; i++ {
		if stored, ok := p.stack[offset+int64(i)]; ok {
			data[i] = stored
		} else if offset+int64(i) < 0 {
			data[i] = piece{bits: 8, missing: frameNotReady}
		}
	}
	return data
}

// store reports false for an address that is not known to be in the stack.
func (p *prologue) store(address fetch.Expr, err error, data contents) bool {
	offset, onStack := p.stackOffset(address)
	if err != nil || !onStack {
		return false
	}
	for i, b := range data {
		p.stack[offset+int64(i)] = b
	}
	return true
}

// hasWritten matters above the stack pointer, where a caller may leave room for
// its callee to keep arguments in.
func (p *prologue) hasWritten(offset, size int64) bool {
	for written := range p.stack {
		if written >= offset && written < offset+max(1, size) {
			return true
		}
	}
	return false
}

func (p *prologue) pieceAtEntry(part piece, size int64) location {
	var err error
	switch {
	case part.missing != nil:
	case part.word != nil:
		part.word, part.missing = p.atEntry(part.word)
	case part.address != nil:
		part.address, err = p.atEntry(part.address)
		if part.bits != 0 {
			size = part.bits / 8
		}
		switch offset, onStack := p.stackOffset(part.address); {
		case err != nil || !onStack || offset >= 0 && !p.hasWritten(offset, size):
			part.missing = err
		case part.skip != 0 || part.bits%8 != 0 || size <= 0 || size > maxFollowed:
			part.missing = frameNotReady
		default:
			return p.load(part.address, nil, int(size)).join()
		}
	}
	return location{part}
}

// atEntry rewrites an expression over the state after the prologue as one over
// the state before it.
func (p *prologue) atEntry(e fetch.Expr) (fetch.Expr, error) {
	var terms []fetch.Expr
	for _, step := range e {
		var term fetch.Expr
		var err error
		top := len(terms) - 1
		switch op := step.Op; {
		case op == fetch.Const || op == fetch.Address:
			term = fetch.Expr{step}
		case op == fetch.Register:
			term, err = p.word(int(step.Arg))
		case op == fetch.Load && top >= 0:
			term, err = p.load(terms[top], nil, int(step.Arg)).join().read(8 * step.Arg)
			term, terms = extend(term, 8*step.Arg, false), terms[:top]
		case (op == fetch.SignExtend || op == fetch.ZeroExtend) && top >= 0:
			term, terms = terms[top].Then(op, step.Arg), terms[:top]
		case op == fetch.Add && top >= 1 && len(terms[top]) == 1 && terms[top][0].Op == fetch.Const:
			term, terms = plus(terms[top-1], terms[top][0].Arg), terms[:top-1]
		case op >= fetch.Add && op <= fetch.LessUnsigned && top >= 1:
			term, terms = terms[top-1].Combine(op, terms[top]), terms[:top-1]
		default:
			err = frameNotReady
		}
		if err != nil {
			return nil, err
		}
		terms = append(terms, term)
	}
	if len(terms) != 1 {
		return nil, frameNotReady
	}
	return terms[0], nil
}

func split(whole piece, size int) contents {
	if len(whole.word)+len(whole.address) > maxTermSteps {
		whole = piece{missing: tooComplex}
	}
	data := make(contents, size)
	for i := range data {
		data[i] = whole
		data[i].bits, data[i].skip = 8, int64(8*i)
	}
	return data
}

// join merges the bytes that lie side by side in one source.
func (c contents) join() location {
	at := location{c[0]}
	for _, b := range c[1:] {
		last := &at[len(at)-1]
		if b.skip == last.skip+last.bits && b.missing == nil && last.missing == nil &&
			slices.Equal(b.bytes, last.bytes) && slices.Equal(b.word, last.word) && slices.Equal(b.address, last.address) {
			last.bits += 8
		} else {
			at = append(at, b)
		}
	}
	return at
}

// changed is the word that change makes of the contents, which are at most a word.
func (c contents) changed(change func(fetch.Expr) fetch.Expr) contents {
	word, err := c.join().read(int64(8 * len(c)))
	return split(piece{word: change(word), missing: err}, wordSize)
}

func (c contents) signExtended() contents {
	return c.changed(func(word fetch.Expr) fetch.Expr { return extend(word, int64(8*len(c)), true) })
}

// lowestBit is how a compiler makes a truth value of a register.
func (c contents) lowestBit() contents {
	return c[:1].changed(func(word fetch.Expr) fetch.Expr { return extend(word, 1, false) })
}
