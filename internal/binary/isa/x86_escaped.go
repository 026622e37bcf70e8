package isa

// twoByte handles the opcodes after 0f.
func (d *x86Decoder) twoByte() {
	switch op := d.opcode; {
	case op >= 0x80 && op <= 0x8f:
		d.relative(Branch)
	case op >= 0x40 && op <= 0x4f, op == 0xaf, op == 0xb6, op == 0xb7, op == 0xb8, op >= 0xbc && op <= 0xbf:
		d.Traits |= Light
		d.writeReg(false)
	case op >= 0x90 && op <= 0x9f: // setcc
		d.Traits |= Light
		d.writeRM(true)
	case op >= 0xc8 && op <= 0xcf: // bswap
		d.Traits |= Light
		d.write(op, rexB, false)
	case op >= 0x10 && op <= 0x17, op >= 0x28 && op <= 0x2f, op >= 0x50 && op <= 0x77, op >= 0x7c && op <= 0x7f,
		op >= 0xc2 && op <= 0xc6, op >= 0xd0 && op <= 0xfe:
		d.vector()
	default:
		d.twoByteOther()
	}
}

func (d *x86Decoder) twoByteOther() {
	const endbr64 = 0xfa
	switch d.opcode {
	case 0x1f:
		d.Traits, d.Base = Nop|Light, NoRegister
		if d.length == 5 {
			d.Hazard = FiveByteNop
		}
	case 0x1e:
		if d.modRM == endbr64 {
			d.Traits = Light
		} else {
			d.unknown()
		}
	case 0x0d, 0x18: // prefetch
		d.Traits &^= MayFault
	case 0xa3: // bt
		d.Traits |= Light
	case 0xba:
		if d.extension() != 4 {
			d.writeRM(false)
		}
	case 0xa4, 0xa5, 0xab, 0xac, 0xad, 0xb3, 0xbb:
		d.writeRM(false)
	case 0xb0, 0xb1: // cmpxchg
		d.Writes = 1 << rax
		d.writeRM(d.opcode == 0xb0)
	case 0xc0, 0xc1: // xadd
		d.writeReg(d.opcode == 0xc0)
		d.writeRM(d.opcode == 0xc0)
	case 0x05, 0x34:
		d.Flow, d.Hazard = System, SystemCall
	case 0x0b, 0xb9, 0xff: // ud2, ud1 and ud0
		d.Flow = Halt
	case 0x06, 0x07, 0x08, 0x09, 0x20, 0x21, 0x22, 0x23, 0x30, 0x32, 0x35, 0x37, 0xaa:
		d.Flow, d.Hazard = Halt, Privileged
	case 0x00, 0x01, 0x31, 0x33, 0xa2, 0xae, 0xc7:
		// System instructions, fences and cmpxchg16b leave the stack pointer alone.
		d.unknown()
		d.Writes &^= 1 << rsp
	default:
		d.unknown()
	}
}

// vector handles SSE and its VEX and EVEX forms, and with them the few integer
// instructions in the same maps. Most write no general register.
func (d *x86Decoder) vector() {
	op := d.opcode
	switch {
	case d.opcodeMap == 1:
		d.basicVector()
		return
	case d.opcodeMap == 2 && op >= 0xe0: // BMI, crc32, movbe, adcx: some write two
		d.Writes = AllRegisters &^ (1 << rsp)
	case d.opcodeMap == 3 && op >= 0x14 && op <= 0x17: // pextr
		d.writeRM(false)
	case d.opcodeMap == 3 && op >= 0x60 && op <= 0x63: // pcmpistri
		d.Writes = 1 << rcx
	case d.opcodeMap == 3 && op >= 0xf0: // rorx
		d.writeReg(false)
	case d.opcodeMap > 3:
		d.unknown()
	}
	if d.inMemory() {
		d.Traits |= Stores
	}
}

func (d *x86Decoder) basicVector() {
	switch d.opcode {
	case 0x2c, 0x2d, 0x50, 0x78, 0x79, 0x93, 0xc5, 0xd7:
		d.writeReg(false)
	case 0x7e:
		if !d.has(repPrefix) {
			d.writeRM(false)
		}
	case 0x11, 0x13, 0x17, 0x29, 0x2b, 0x7f, 0x91, 0xae, 0xc3, 0xd6, 0xe7:
		if d.inMemory() {
			d.Traits |= Stores | Light
		}
	case 0xf7: // maskmov
		d.Traits |= Stores | MayFault
	case 0x10, 0x28, 0x57, 0x6e, 0x6f, 0xef: // moves, and clearing a register
		d.Traits |= Light
	}
}
