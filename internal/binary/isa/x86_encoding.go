package isa

import "encoding/binary"

const maxX86Length = 15

// What follows each opcode, sixteen to a row:
//
//	.  nothing        m  ModRM           x  invalid
//	b  imm8           B  ModRM, imm8     p  a legacy prefix
//	z  imm16 or 32    Z  ModRM, z        r  REX
//	w  imm16          e  imm16, imm8     s  an escape to another map
//	v  imm16 to 64    o  an address      g  ModRM, and for test its immediate
//	c  ModRM that always names registers
const (
	oneByteForms = "" +
		"mmmmbzxxmmmmbzxs" + "mmmmbzxxmmmmbzxx" + "mmmmbzpxmmmmbzpx" + "mmmmbzpxmmmmbzpx" +
		"rrrrrrrrrrrrrrrr" + "................" + "xxsmppppzZbB...." + "bbbbbbbbbbbbbbbb" +
		"BZxBmmmmmmmmmmms" + "..........x....." + "oooo....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBw.ssBZe.w..bx." + "mmmmxsx.mmmmmmmm" + "bbbbbbbbzzxb...." + "p.pp..gg......mm"
	twoByteForms = "" +
		"mmmmx.....x.xm.B" + "mmmmmmmmmmmmmmmm" + "ccccxxxxmmmmmmmm" + "......x.sxsxxxxx" +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.mmxxmmmm" +
		"zzzzzzzzzzzzzzzz" + "mmmmmmmmmmmmmmmm" + "...mBmmm...mBmmm" + "mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"
)

type x86Prefixes uint16

const (
	lockPrefix    x86Prefixes = 1 << iota
	segmentPrefix             // es, cs, ss or ds
	notrackPrefix
	threadPrefix // fs or gs
	operandSizePrefix
	addressSizePrefix
	repPrefix
	repnePrefix
	rexPrefix
	vectorPrefix // VEX, EVEX or XOP
	rex2Prefix
)

// The bits of a REX prefix.
const rexB, rexX, rexR, rexW = 1, 2, 4, 8

// x86Encoding is an instruction split into its fields.
type x86Encoding struct {
	immediate    int64
	displacement int32
	prefixes     x86Prefixes
	rex          byte
	// opcodeMap is 0 for one-byte opcodes, 1 after 0f, 2 after 0f 38, and so on.
	opcodeMap, opcode byte
	modRM, sib        byte
	hasModRM          bool
	length            int
}

func (e *x86Encoding) has(prefixes x86Prefixes) bool { return e.prefixes&prefixes != 0 }

// parse may read past the instruction, so it takes more bytes than any has.
func (e *x86Encoding) parse(code *[32]byte) bool {
	form := oneByteForms[code[0]]
	for form == 'p' || form == 'r' {
		e.addPrefix(code[e.length])
		e.length++
		if e.length == maxX86Length {
			return false
		}
		form = oneByteForms[code[e.length]]
	}
	e.opcode = code[e.length]
	e.length++
	if form == 's' {
		form = e.parseEscape(code)
	}
	switch form {
	case 'm', 'B', 'Z', 'g':
		e.parseModRM(code)
	case 'c':
		e.length++
	case 'x', 'p', 'r', 's':
		return false
	}
	size := e.immediateSize(form)
	if e.length+size > maxX86Length {
		return false
	}
	if size > 0 {
		unused := 64 - 8*size
		e.immediate = int64(binary.LittleEndian.Uint64(code[e.length:])) << unused >> unused
		e.length += size
	}
	return true
}

func (e *x86Encoding) addPrefix(prefix byte) {
	// REX counts only directly before the opcode.
	e.rex = 0
	switch prefix {
	case 0xf0:
		e.prefixes |= lockPrefix
	case 0x26, 0x2e, 0x36:
		e.prefixes |= segmentPrefix
	case 0x3e:
		e.prefixes |= segmentPrefix | notrackPrefix
	case 0x64, 0x65:
		e.prefixes |= threadPrefix
	case 0x66:
		e.prefixes |= operandSizePrefix
	case 0x67:
		e.prefixes |= addressSizePrefix
	case 0xf3:
		e.prefixes |= repPrefix
	case 0xf2:
		e.prefixes |= repnePrefix
	default:
		e.prefixes |= rexPrefix
		e.rex = prefix & 0xf
	}
}

// parseEscape reads on to the real opcode and returns its form.
func (e *x86Encoding) parseEscape(code *[32]byte) byte {
	rest := code[e.length:]
	switch e.opcode {
	case 0x0f:
		return e.parseTwoByte(rest)
	case 0xd5:
		e.prefixes |= rex2Prefix
		e.rex, e.opcodeMap, e.opcode = rest[0]&0xf, rest[0]>>7, rest[1]
		e.length += 2
		if e.opcodeMap == 1 {
			return twoByteForms[e.opcode]
		}
		return oneByteForms[e.opcode]
	case 0xc5:
		e.rex, e.opcodeMap, e.opcode = ^rest[0]>>5&rexR, 1, rest[1]
		e.length += 2
	case 0x62:
		e.rex, e.opcodeMap, e.opcode = ^rest[0]>>5, rest[0]&7, rest[3]
		e.length += 4
	default:
		const firstXOPMap = 8
		opcodeMap := rest[0] & 0x1f
		if e.opcode == 0x8f && opcodeMap < firstXOPMap {
			return 'm' // pop
		}
		if e.opcode == 0xc4 && opcodeMap >= firstXOPMap {
			return 'x'
		}
		e.rex, e.opcodeMap, e.opcode = ^rest[0]>>5, opcodeMap, rest[2]
		e.length += 3
	}
	e.prefixes |= vectorPrefix
	return e.vectorForm(rest)
}

func (e *x86Encoding) parseTwoByte(rest []byte) byte {
	e.opcodeMap, e.opcode = 1, rest[0]
	e.length++
	switch {
	case e.opcode == 0x38:
		e.opcodeMap, e.opcode = 2, rest[1]
		e.length++
		return 'm'
	case e.opcode == 0x3a:
		e.opcodeMap, e.opcode = 3, rest[1]
		e.length++
		return 'B'
	case e.opcode == 0x78 && e.has(operandSizePrefix|repnePrefix):
		e.length++ // extrq and insertq have a ModRM and two bytes
		return 'w'
	}
	return twoByteForms[e.opcode]
}

func (e *x86Encoding) vectorForm(payload []byte) byte {
	switch e.opcodeMap {
	case 1:
		if form := twoByteForms[e.opcode]; form == 'B' || e.opcode == 0x77 {
			return form
		}
		return 'm'
	case 2, 5, 6, 9:
		return 'm'
	case 3, 8:
		return 'B'
	case 7, 10:
		return 'Z'
	case 4:
		// APX's forms of integer instructions keep their immediates.
		if payload[1]&0x83 == 1 {
			e.prefixes |= operandSizePrefix
		}
		switch e.opcode {
		case 0x24, 0x2c:
			return 'B'
		case 0x69, 0x6b, 0x80, 0x81, 0x83, 0xc0, 0xc1, 0xf6, 0xf7:
			return oneByteForms[e.opcode]
		}
		return 'm'
	}
	return 'x'
}

func (e *x86Encoding) parseModRM(code *[32]byte) {
	e.hasModRM, e.modRM = true, code[e.length]
	e.length++
	mod, base := e.modRM>>6, e.modRM&7
	if mod == 3 {
		return
	}
	if base == 4 {
		e.sib = code[e.length]
		e.length++
		base = e.sib & 7
	}
	if mod == 1 {
		e.displacement = int32(int8(code[e.length]))
		e.length++
	} else if mod == 2 || base == 5 {
		e.displacement = int32(binary.LittleEndian.Uint32(code[e.length:]))
		e.length += 4
	}
}

func (e *x86Encoding) immediateSize(form byte) int {
	switch form {
	case 'b', 'B':
		return 1
	case 'w':
		return 2
	case 'e':
		return 3
	case 'z', 'Z':
		return min(e.operandSize(), 4)
	case 'v':
		return e.operandSize()
	case 'o':
		if e.has(addressSizePrefix) {
			return 4
		}
		return 8
	case 'g':
		if e.extension() > 1 {
			return 0
		}
		if e.opcode == 0xf6 {
			return 1
		}
		return min(e.operandSize(), 4)
	}
	return 0
}

func (e *x86Encoding) operandSize() int {
	switch {
	case e.rex&rexW != 0:
		return 8
	case e.has(operandSizePrefix):
		return 2
	}
	return 4
}

// extension is ModRM's middle field, where it is a part of the opcode.
func (e *x86Encoding) extension() byte { return e.modRM >> 3 & 7 }

func (e *x86Encoding) inMemory() bool { return e.hasModRM && e.modRM>>6 != 3 }

// register gives the DWARF number for three bits and the REX bit that widens them.
func (e *x86Encoding) register(bits, rexBit byte) int8 {
	if e.rex&rexBit != 0 {
		return int8(8 + bits&7)
	}
	return [...]int8{rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi}[bits&7]
}
