package place

import (
	"math/bits"

	"utrace/internal/binary/isa"
)

// maxCachedCode bounds the code whose bodies are kept.
const maxCachedCode = 2 << 20

type bitmap []uint64

func newBitmap(size uint64) bitmap { return make(bitmap, size/64+1) }

func (b bitmap) set(bit uint64) { b[bit/64] |= 1 << (bit % 64) }

func (b bitmap) has(bit uint64) bool { return b[bit/64]>>(bit%64)&1 != 0 }

// body is what one pass over a function's instructions shows.
type body struct {
	Range
	decodedEnd uint64
	// sound means that the pass reached the end and that every branch within the
	// function meets an instruction. Otherwise the range probably holds data.
	sound bool
	// starts marks the instructions, and entered those that control may reach
	// other than from the one before.
	starts, entered bitmap
	// leaves lists the targets of the jumps out of the function.
	leaves []uint64
	// tables lists the addresses outside the function that it forms.
	tables []uint64

	loopsToStart, jumpsIndirectly, takesLabels bool
	// completed is set once entered holds the targets of indirect jumps too, and
	// opaque if those cannot be told.
	completed, opaque bool
}

func (c *Code) body(bounds Range) *body {
	if b := c.bodies[bounds]; b != nil {
		return b
	}
	code := c.file.BytesAt(bounds.Start)
	code = code[:min(uint64(len(code)), bounds.End-bounds.Start)]
	size := uint64(len(code))
	c.bodiesBytes += size
	if c.bodiesBytes > maxCachedCode {
		clear(c.bodies)
		c.bodiesBytes = size
	}
	b := &body{Range: Range{bounds.Start, bounds.Start + size}, starts: newBitmap(size), entered: newBitmap(size)}
	c.sweep(b, code)
	c.bodies[bounds] = b
	return b
}

func (c *Code) sweep(b *body, code []byte) {
	var inst isa.Inst
	var pages pageRegisters
	var formed []uint64
	address := b.Start
	for ; address < b.End && inst.Decode(c.machine, code[address-b.Start:], address); address += uint64(inst.Length) {
		b.starts.set(address - b.Start)
		switch inst.Flow {
		case isa.Next:
			if target, ok := pages.formedBy(&inst); ok {
				formed = append(formed, target)
			}
		case isa.Branch, isa.Jump:
			b.loopsToStart = b.loopsToStart || inst.Target == b.Start
			if !b.enter(inst.Target) {
				b.leaves = append(b.leaves, inst.Target)
			}
		case isa.Call:
			b.enter(inst.Target)
		case isa.IndirectJump:
			// A jump through a global, as in a PLT, goes to a function.
			b.jumpsIndirectly = b.jumpsIndirectly || inst.Target == 0
		default:
		}
	}
	b.decodedEnd, b.sound = address, address == b.End
	for i, entered := range b.entered {
		b.sound = b.sound && entered&^b.starts[i] == 0
	}
	b.tables = formed[:0]
	for _, target := range formed {
		if !b.enter(target) {
			b.tables = append(b.tables, target)
		} else if target != b.Start {
			b.takesLabels = true
		}
	}
}

// enter records a way to address, and reports whether that is in the function.
func (b *body) enter(address uint64) bool {
	if b.contains(address) {
		b.entered.set(address - b.Start)
	}
	return b.contains(address)
}

func (b *body) startsInstruction(address uint64) bool {
	return b.contains(address) && b.starts.has(address-b.Start)
}

// previous gives the last instruction that starts before address.
func (b *body) previous(address uint64) (uint64, bool) {
	for address = min(address, b.End); address > b.Start; {
		address--
		if b.startsInstruction(address) {
			return address, true
		}
	}
	return 0, false
}

// pageRegisters follows arm64's adrp to the add that completes an address.
type pageRegisters struct {
	known isa.RegisterSet
	pages [32]uint64
}

// formedBy returns the constant address, if any, that inst puts in a register.
func (p *pageRegisters) formedBy(inst *isa.Inst) (uint64, bool) {
	switch {
	case !inst.Is(isa.Forms | isa.Page):
		return 0, false
	case inst.Is(isa.Page):
		p.known |= inst.Writes
		p.pages[bits.TrailingZeros64(uint64(inst.Writes))%len(p.pages)] = inst.Target
		return 0, false
	case inst.Base == isa.NoRegister:
		return inst.Target, inst.Target != 0
	}
	return p.pages[inst.Base] + uint64(inst.Displacement), p.known.Has(int(inst.Base))
}
