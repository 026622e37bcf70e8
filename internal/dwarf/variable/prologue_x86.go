package variable

import (
	"golang.org/x/arch/x86/x86asm"

	"utrace/internal/binary/isa"
	"utrace/internal/fetch"
)

// followX86 reports false, and changes nothing, for an instruction that is no plain move.
func (p *prologue) followX86(summary *isa.Inst, code []byte) bool {
	inst, err := x86asm.Decode(code, 64)
	if err != nil || inst.Len != len(code) || summary.Hazard == isa.VectorEncoding {
		return false
	}
	to, from := inst.Args[0], inst.Args[1]
	size := x86Size(to, inst)
	switch inst.Op {
	case x86asm.MOV, x86asm.MOVAPS, x86asm.MOVUPS, x86asm.MOVAPD, x86asm.MOVUPD, x86asm.MOVDQA, x86asm.MOVDQU:
		return p.writeX86(to, p.readX86(from, size))
	case x86asm.MOVSS, x86asm.MOVD:
		return p.writeX86(to, p.readX86(from, 4))
	case x86asm.MOVSD_XMM, x86asm.MOVQ:
		return p.writeX86(to, p.readX86(from, wordSize))
	case x86asm.MOVZX:
		narrow := p.readX86(from, x86Size(from, inst))
		return p.writeX86(to, append(narrow, split(piece{bytes: make([]byte, wordSize)}, wordSize)...)[:size])
	case x86asm.MOVSX, x86asm.MOVSXD:
		return p.writeX86(to, p.readX86(from, x86Size(from, inst)).signExtended()[:size])
	case x86asm.AND:
		return from == x86asm.Imm(1) && p.writeX86(to, p.readX86(to, size).lowestBit()[:size])
	case x86asm.LEA:
		memory, ok := from.(x86asm.Mem)
		address, err := p.addressX86(memory)
		return ok && summary.StackChange == 0 && p.writeX86(to, split(piece{word: address, missing: err}, size))
	case x86asm.PUSH:
		top, err := p.word(p.stackPointer)
		return summary.StackChange == -wordSize && p.store(plus(top, -wordSize), err, p.readX86(to, wordSize))
	}
	return false
}

// x86Register returns our number for a register, and its size. That is 0 for
// any that is not followed, such as %ah.
func x86Register(r x86asm.Reg) (number, size int) {
	inDWARF := [...]int{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15}
	switch {
	case r >= x86asm.AL && r <= x86asm.BL:
		return inDWARF[r-x86asm.AL], 1
	case r >= x86asm.SPB && r <= x86asm.R15B:
		return inDWARF[r-x86asm.SPB+4], 1
	case r >= x86asm.AX && r <= x86asm.R15W:
		return inDWARF[r-x86asm.AX], 2
	case r >= x86asm.EAX && r <= x86asm.R15L:
		return inDWARF[r-x86asm.EAX], 4
	case r >= x86asm.RAX && r <= x86asm.R15:
		return inDWARF[r-x86asm.RAX], wordSize
	case r >= x86asm.X0 && r <= x86asm.X15:
		return firstVector + int(r-x86asm.X0), vectorSize
	}
	return 0, 0
}

// x86Size is at least 1.
func x86Size(operand x86asm.Arg, inst x86asm.Inst) int {
	size := inst.MemBytes
	if r, ok := operand.(x86asm.Reg); ok {
		_, size = x86Register(r)
	}
	return max(1, size)
}

func (p *prologue) addressX86(memory x86asm.Mem) (fetch.Expr, error) {
	number, size := x86Register(memory.Base)
	if size != wordSize || memory.Index != 0 || memory.Segment != 0 {
		return nil, frameNotReady
	}
	base, err := p.word(number)
	return plus(base, int64(int32(memory.Disp))), err
}

func (p *prologue) readX86(operand x86asm.Arg, size int) contents {
	switch operand := operand.(type) {
	case x86asm.Reg:
		if number, own := x86Register(operand); own >= size {
			return p.register(number)[:size:size]
		}
	case x86asm.Mem:
		address, err := p.addressX86(operand)
		return p.load(address, err, size)
	}
	// Constants in a prologue are padding and probes of the stack, never parameters.
	return split(piece{missing: frameNotReady}, size)
}

func (p *prologue) writeX86(operand x86asm.Arg, data contents) bool {
	switch operand := operand.(type) {
	case x86asm.Reg:
		number, size := x86Register(operand)
		if size < len(data) {
			return false
		}
		if number >= firstVector {
			delete(p.registers, number) // what becomes of its other bytes varies
		}
		p.set(number, data, size == 4)
		return true
	case x86asm.Mem:
		address, err := p.addressX86(operand)
		return p.store(address, err, data)
	}
	return false
}
