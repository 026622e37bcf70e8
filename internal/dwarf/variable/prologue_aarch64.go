package variable

import (
	"slices"

	"utrace/internal/binary/cursor"
	"utrace/internal/binary/isa"
)

// armZero is the register that reads as 0, where a number does not mean the stack pointer.
const armZero = 31

// armInstruction is an instruction's 32 bits. x/arch decodes them, but keeps the
// offsets of memory operands private.
type armInstruction uint32

func armInstructionAt(code []byte) armInstruction {
	c := cursor.At(code, 0)
	return armInstruction(c.U32())
}

func (w armInstruction) field(low, bits int) int { return int(w >> low & (1<<bits - 1)) }

func (w armInstruction) signedField(low, bits int) int64 {
	return int64(int32(w) << (32 - low - bits) >> (32 - bits))
}

// armTransfer is a load or a store of one or two registers at a constant offset.
type armTransfer struct {
	registers                    []int
	base, size                   int
	offset                       int64
	isLoad, isSigned, writesBack bool
}

func (w armInstruction) transfer() (t armTransfer, ok bool) {
	const postIndexed, preIndexed = 1, 3
	isVector, kind, operation := w.field(26, 1) == 1, w.field(30, 2), w.field(22, 2)
	t = armTransfer{registers: []int{w.field(0, 5)}, base: w.field(5, 5), size: 1 << kind, isLoad: operation&1 == 1}
	isPair, mode := w&0x3a000000 == 0x28000000, 0
	if isVector && !isPair {
		t.size <<= 2 * (operation & 2)
	}
	switch {
	case isPair:
		t.registers, t.size, mode = append(t.registers, w.field(10, 5)), 4<<kind, w.field(23, 2)
		if !isVector {
			t.size = 4 << (kind / 2)
		}
		t.offset, ok = w.signedField(15, 7)*int64(t.size), isVector || kind%2 == 0
	case w&0x3b000000 == 0x39000000:
		t.offset, ok = int64(w.field(10, 12)*t.size), true
	case w&0x3b200000 == 0x38000000:
		t.offset, mode, ok = w.signedField(12, 9), w.field(10, 2), true
	}
	if !isVector && !isPair && operation >= 2 {
		t.isLoad, t.isSigned, ok = true, true, ok && t.size < wordSize // or else a prefetch
	}
	t.writesBack = mode == postIndexed || mode == preIndexed
	if mode == postIndexed {
		t.offset = 0
	}
	for i := 0; isVector && i < len(t.registers); i++ {
		t.registers[i] += firstVector
	}
	return t, ok && t.size <= vectorSize
}

// followARM is followX86 for arm64.
func (p *prologue) followARM(summary *isa.Inst, code []byte) bool {
	w := armInstructionAt(code)
	if t, ok := w.transfer(); ok {
		return (!t.writesBack || summary.StackChange != 0) && p.transferARM(t)
	}
	to, from := w.field(0, 5), w.field(5, 5)
	switch {
	case to == armZero:
		return false
	case w&0x7fe0ffe0 == 0x2a0003e0: // mov
		p.set(to, p.readARM(w.field(16, 5), 4<<w.field(31, 1)), true)
	case w&0xfffffc00 == 0x12000000: // and with 1
		p.set(to, p.readARM(from, 1).lowestBit(), true)
	case w&0xbf800000 == 0x91000000: // add or sub of a constant
		base, err := p.word(from)
		constant := int64(w.field(10, 12)) << (12 * w.field(22, 1))
		p.setWord(to, plus(base, constant*int64(1-2*w.field(30, 1))), err)
	default:
		return false
	}
	return true
}

func (p *prologue) readARM(number, size int) contents {
	if number == armZero {
		return split(piece{missing: frameNotReady}, size)
	}
	return p.register(number)[:size]
}

func (p *prologue) transferARM(t armTransfer) bool {
	base, err := p.word(t.base)
	for i, number := range t.registers {
		address := plus(base, t.offset+int64(i*t.size))
		switch {
		case !t.isLoad:
			if !p.store(address, err, p.readARM(number, t.size)) {
				return false
			}
		case number == armZero:
		case t.isSigned:
			p.set(number, p.load(address, err, t.size).signExtended(), true)
		default:
			p.set(number, p.load(address, err, t.size), true)
		}
	}
	return true
}

// usesOnEntryARM reports whether a function is seen to use what a register held
// when it began, before any jump or call.
func (p *Program) usesOnEntryARM(address uint64, register int) bool {
	code := p.data.File.BytesAt(address)
	for range maxPrologue {
		var inst isa.Inst
		if !inst.Decode(p.data.File.ELF.Machine, code, address) || inst.Flow != isa.Next && inst.Flow != isa.Branch {
			return false
		}
		t, isTransfer := armInstructionAt(code).transfer()
		if int(inst.Base) == register || isTransfer && !t.isLoad && slices.Contains(t.registers, register) {
			return true
		}
		if inst.Writes.Has(register) {
			return false
		}
		code, address = code[inst.Length:], address+uint64(inst.Length)
	}
	return false
}
