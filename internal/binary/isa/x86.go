package isa

import "bytes"

// fastNop starts the one 10-byte nop that a kernel may turn into a call.
const fastNop = "\x66\x2e\x0f\x1f\x84"

// x86Decoder fills in an Inst from an encoding.
type x86Decoder struct {
	x86Encoding
	*Inst
	next uint64
}

func (i *Inst) decodeX86(code []byte, address uint64) bool {
	d := x86Decoder{Inst: i}
	var padded [32]byte
	window := &padded
	if len(code) >= len(padded) {
		window = (*[32]byte)(code)
	} else {
		copy(padded[:], code)
	}
	if !d.parse(window) || d.length > len(code) {
		return false
	}
	i.Length, d.next = uint8(d.length), address+uint64(d.length)
	if d.inMemory() {
		d.memoryOperand()
	}
	switch {
	case d.has(rex2Prefix):
		// APX has sixteen more registers and a jump of its own.
		d.unknown()
		if d.opcodeMap == 0 && d.opcode == 0xa1 || d.opcodeMap == 0 && d.opcode == 0xff {
			d.Flow = Halt
		}
	case d.opcodeMap == 0:
		d.oneByte()
	case d.opcodeMap == 1 && !d.has(vectorPrefix):
		d.twoByte()
	default:
		d.vector()
	}
	if d.prefixes&^rexPrefix != 0 {
		d.prefixHazard(code)
	}
	return true
}

func (d *x86Decoder) prefixHazard(code []byte) {
	switch {
	case d.length == 10 && bytes.HasPrefix(code, []byte(fastNop)):
		d.Hazard = TenByteNop
	case d.has(vectorPrefix | rex2Prefix):
		d.Hazard = VectorEncoding
	case d.has(lockPrefix):
		d.Hazard = LockPrefix
		d.Traits &^= Light
	case d.has(segmentPrefix):
		d.Hazard = SegmentPrefix
	case d.has(operandSizePrefix) && d.Is(Emulable):
		d.Hazard = SizePrefix
	}
}

func (d *x86Decoder) memoryOperand() {
	d.Traits |= Loads
	d.Displacement = d.displacement
	mod, rm := d.modRM>>6, d.modRM&7
	switch {
	case mod == 0 && rm == 5:
		d.Target = d.next + uint64(d.displacement)
		return
	case rm != 4:
		d.Base = d.register(rm, rexB)
	case mod != 0 || d.sib&7 != 5:
		d.Base = d.register(d.sib, rexB)
	}
	if rm == 4 && d.register(d.sib>>3, rexX) != rsp {
		d.Traits |= Indexed | MayFault
	}
	// Compilers turn a known null pointer into a small absolute address.
	const firstMappedAddress = 1 << 16
	isNull := d.Base == NoRegister && d.displacement < firstMappedAddress
	if d.Base != rsp && (d.Base != NoRegister || isNull) && !d.has(threadPrefix) {
		d.Traits |= MayFault
	}
}

func (d *x86Decoder) write(bits, rexBit byte, isByte bool) {
	if isByte && !d.has(rexPrefix) {
		bits &= 3 // ah, ch, dh and bh
	}
	d.Writes |= 1 << d.register(bits, rexBit)
}

func (d *x86Decoder) writeReg(isByte bool) { d.write(d.modRM>>3, rexR, isByte) }

func (d *x86Decoder) writeRM(isByte bool) {
	if d.inMemory() {
		d.Traits |= Stores
	} else {
		d.write(d.modRM, rexB, isByte)
	}
}

func (d *x86Decoder) relative(flow Flow) {
	d.Flow, d.Target = flow, d.next+uint64(d.immediate)
	d.Traits |= Emulable
}

func (d *x86Decoder) moveStack(change int32) {
	d.Traits |= Light
	if d.operandSize() == 2 {
		d.unknown()
		return
	}
	d.StackChange = change
}

func (d *x86Decoder) oneByte() {
	op := d.opcode
	isByte := op&1 == 0
	switch {
	case op < 0x40:
		d.arithmetic()
	case op >= 0x50 && op <= 0x57:
		d.moveStack(-8)
		if d.length == 1 || d.length == 2 && d.rex == rexB {
			d.Traits |= Emulable
		}
	case op >= 0x58 && op <= 0x5f:
		d.moveStack(8)
		d.write(op, rexB, false)
		d.Traits |= Loads
		d.Base = rsp
	case op >= 0x70 && op <= 0x7f:
		d.relative(Branch)
	case op >= 0x90 && op <= 0x97:
		d.exchange()
	case op >= 0xb0 && op <= 0xbf:
		d.Traits |= Light
		d.write(op, rexB, op < 0xb8)
		if op >= 0xb8 {
			d.Traits |= Forms | Immediate
			d.Target = uint64(d.immediate)
		}
	case op >= 0xd8 && op <= 0xdf: // x87
		d.Writes = 1 << rax
		d.Traits |= Stores | MayFault
	default:
		if !d.integer(isByte) {
			d.control()
		}
	}
}

// arithmetic covers add, or, adc, sbb, and, sub, xor and cmp.
func (d *x86Decoder) arithmetic() {
	const add, compare = 0, 7
	operation, isByte := d.opcode>>3, d.opcode&1 == 0
	d.Traits |= Light
	switch {
	case operation == compare:
	case d.opcode&4 != 0:
		d.Writes = 1 << rax
	case d.opcode&2 != 0:
		d.writeReg(isByte)
	default:
		d.writeRM(isByte)
	}
	if operation == add && d.hasModRM && !d.inMemory() {
		d.Traits |= Adds
	}
}

func (d *x86Decoder) arithmeticImmediate() {
	const add, subtract, compare = 0, 5, 7
	onStack := d.opcode != 0x80 && !d.inMemory() && d.rex&rexW != 0 && d.register(d.modRM, rexB) == rsp
	switch operation := d.extension(); {
	case operation == compare:
	case operation == add && onStack:
		d.StackChange = int32(d.immediate)
	case operation == subtract && onStack && d.immediate != -1<<31:
		d.StackChange = -int32(d.immediate)
	default:
		d.writeRM(d.opcode == 0x80)
	}
}

func (d *x86Decoder) exchange() {
	switch {
	case d.opcode == 0x90 && d.rex&rexB == 0:
		d.Traits |= Emulable
		if !d.has(repPrefix) { // pause
			d.Traits |= Nop | Light
		}
		if d.length == 5 {
			d.Hazard = FiveByteNop
		}
		return
	case d.opcode == 0x90:
		d.Hazard = MistakenForNop
	}
	d.Writes = 1 << rax
	d.write(d.opcode, rexB, false)
}

// integer handles the light one-byte instructions, and reports whether it did.
func (d *x86Decoder) integer(isByte bool) bool {
	switch d.opcode {
	case 0x88, 0x89:
		d.writeRM(isByte)
		d.copies(d.register(d.modRM>>3, rexR))
	case 0x8a, 0x8b:
		d.writeReg(isByte)
		d.copies(d.register(d.modRM, rexB))
	case 0x8d:
		d.loadAddress()
	case 0x80, 0x81, 0x83:
		d.arithmeticImmediate()
	case 0x84, 0x85, 0xa8, 0xa9, 0xf5, 0xf8, 0xf9, 0xfc, 0xfd: // only flags change
	case 0x63, 0x69, 0x6b:
		d.writeReg(false)
	case 0x68, 0x6a:
		d.moveStack(-8)
	case 0x98:
		d.Writes = 1 << rax
	case 0x99:
		d.Writes = 1 << rdx
	case 0xc0, 0xc1, 0xd0, 0xd1, 0xd2, 0xd3, 0xfe:
		d.writeRM(isByte)
	case 0xc6, 0xc7:
		if d.extension() != 0 {
			return false
		}
		d.writeRM(isByte)
		if !isByte && !d.inMemory() {
			d.Traits |= Forms | Immediate
			d.Target = uint64(d.immediate)
		}
	case 0xc9: // leave
		d.Writes = 1<<rsp | 1<<rbp
	default:
		return false
	}
	d.Traits |= Light
	return true
}

func (d *x86Decoder) copies(source int8) {
	if !d.inMemory() && d.rex&rexW != 0 && d.opcode&1 != 0 {
		d.Traits |= Forms
		d.Base = source
	}
}

func (d *x86Decoder) loadAddress() {
	d.Traits &^= Loads | MayFault
	switch {
	case d.Is(Indexed):
		d.Traits |= Adds
	case d.Base == rsp && d.register(d.modRM>>3, rexR) == rsp && d.rex&rexW != 0 && !d.has(addressSizePrefix):
		d.StackChange = d.displacement
		return
	default:
		d.Traits |= Forms
	}
	d.writeReg(false)
}

func (d *x86Decoder) control() {
	switch d.opcode {
	case 0xe8:
		d.relative(Call)
		d.Hazard = PushesReturnAddress
	case 0xe9, 0xeb:
		d.relative(Jump)
	case 0xe0, 0xe1, 0xe2, 0xe3: // loop and jrcxz
		d.relative(Branch)
		d.Traits &^= Emulable
		d.Writes = 1 << rcx
	case 0xc2, 0xc3:
		d.Flow = Return
	case 0xff:
		d.groupFive()
	case 0xf6, 0xf7:
		d.groupThree()
	case 0x86, 0x87:
		d.writeReg(d.opcode == 0x86)
		d.writeRM(d.opcode == 0x86)
	case 0xa4, 0xa5, 0xa6, 0xa7, 0xaa, 0xab, 0xac, 0xad, 0xae, 0xaf:
		d.Writes = 1<<rax | 1<<rcx | 1<<rsi | 1<<rdi
		d.Traits |= Stores | MayFault
		if d.has(repPrefix | repnePrefix) {
			d.Hazard = Repeats
		}
	case 0x9c: // pushf
		d.moveStack(-8)
		d.Hazard = SeesTrapFlag
	case 0x9d: // popf
		d.moveStack(8)
		d.Hazard = SeesTrapFlag
	case 0xc6, 0xc7: // xabort and xbegin
		d.unknown()
		if d.modRM == 0xf8 && d.opcode == 0xc7 {
			d.relative(Branch)
		}
		d.Traits &^= Emulable
		d.Hazard = SeesTrapFlag
	case 0x8e: // a move to %ss hides the step's trap
		d.unknown()
		d.Hazard = NotSteppable
	case 0xcd:
		d.Flow, d.Hazard = System, Privileged
	case 0x6c, 0x6d, 0x6e, 0x6f, 0xca, 0xcb, 0xcc, 0xcf, 0xe4, 0xe5, 0xe6, 0xe7,
		0xec, 0xed, 0xee, 0xef, 0xf1, 0xf4, 0xfa, 0xfb:
		d.Flow, d.Hazard = Halt, Privileged
	default:
		d.unknown()
	}
}

func (d *x86Decoder) groupThree() {
	switch d.extension() {
	case 0, 1: // test
		d.Traits |= Light
	case 2, 3: // not and neg
		d.Traits |= Light
		d.writeRM(d.opcode == 0xf6)
	case 4, 5: // mul
		d.Writes = 1<<rax | 1<<rdx
	default: // div
		d.Writes = 1<<rax | 1<<rdx
		d.Traits |= MayFault
	}
}

func (d *x86Decoder) groupFive() {
	switch d.extension() {
	case 0, 1:
		d.Traits |= Light
		d.writeRM(false)
		return
	case 2:
		d.Flow, d.Hazard = IndirectCall, PushesReturnAddress
	case 4:
		d.Flow = IndirectJump
		if d.has(notrackPrefix) {
			d.Traits |= Untracked
		}
	case 6:
		d.moveStack(-8)
	default: // far transfers
		d.Flow, d.Hazard = Halt, NotSteppable
	}
	if !d.inMemory() {
		d.Base = d.register(d.modRM, rexB)
	}
}
