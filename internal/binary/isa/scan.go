package isa

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"math/bits"
)

// ShortReach is how far from its target a branch that ScanBranches leaves out
// can start.
const ShortReach = 130

// ScanBranches reports the direct calls and jumps in code, which lies at
// address, without decoding it. On x86-64 it takes every byte for the start of
// an instruction, so it also reports some that are not there; source is that
// of the opcode; and short jumps are left to ShortTarget.
func ScanBranches(machine elf.Machine, code []byte, address uint64, found func(source, target uint64)) {
	if machine == elf.EM_AARCH64 {
		for at := int(-address % armLength); at+armLength <= len(code); at += armLength {
			if flow, distance := armBranch(armWord(binary.LittleEndian.Uint32(code[at:]))); flow != Next {
				found(address+uint64(at), address+uint64(at)+uint64(distance))
			}
		}
		return
	}
	const block = 64
	var last [block + 8]byte
	for start := 0; start < len(code); start += block {
		window := &last
		if len(code)-start >= len(last) {
			window = (*[block + 8]byte)(code[start:])
		} else {
			clear(last[copy(last[:], code[start:]):])
		}
		for opcodes := longBranchOpcodes(window); opcodes != 0; opcodes &= opcodes - 1 {
			at := start + bits.TrailingZeros64(opcodes)
			end := at + 5 + int(^code[at]>>7) // 0f 8x is a byte longer than e8 and e9
			if end <= len(code) {
				distance := int32(binary.LittleEndian.Uint32(code[end-4:]))
				found(address+uint64(at), address+uint64(end)+uint64(distance))
			}
		}
	}
}

// ScanAddresses reports the addresses that code forms relative to itself, with
// lea or adr. Like ScanBranches it also reports some that are not there.
func ScanAddresses(machine elf.Machine, code []byte, address uint64, found func(target uint64)) {
	if machine == elf.EM_AARCH64 {
		var inst Inst
		for at := int(-address % armLength); at+armLength <= len(code); at += armLength {
			if code[at+3]&0x9f == 0x10 && inst.decodeARM(code[at:], address+uint64(at)) {
				found(inst.Target)
			}
		}
		return
	}
	const lea, length = 0x8d, 6
	for at := 0; ; at++ {
		skipped := bytes.IndexByte(code[at:], lea)
		at += skipped
		if skipped < 0 || at+length > len(code) {
			return
		}
		if code[at+1]&0xc7 == 5 {
			found(address + uint64(at+length) + uint64(int32(binary.LittleEndian.Uint32(code[at+2:]))))
		}
	}
}

// ScanSlotBranches reports what may be x86-64 calls and jumps through a global.
func ScanSlotBranches(machine elf.Machine, code []byte, address uint64, found func(source, slot uint64)) {
	const opcode, call, jump, length = 0xff, 0x15, 0x25, 6
	for at := 0; machine == elf.EM_X86_64 && at+length <= len(code); at++ {
		if code[at] == opcode && (code[at+1] == call || code[at+1] == jump) {
			found(address+uint64(at), address+uint64(at+length)+uint64(int32(binary.LittleEndian.Uint32(code[at+2:]))))
		}
	}
}

// longBranchOpcodes has a bit for each of 64 bytes that is e8, e9, or 0f before
// 8x. It tests eight at a time and never branches, since the processor cannot
// predict where they are.
func longBranchOpcodes(window *[72]byte) (mask uint64) {
	const each = 0x0101010101010101
	nonZero := func(word uint64) uint64 { return (word&(0x7f*each) + 0x7f*each) | word }
	for at := 0; at < 64; at += 8 {
		word, following := binary.LittleEndian.Uint64(window[at:]), binary.LittleEndian.Uint64(window[at+1:])
		notCallOrJump := nonZero(word&(0xfe*each) ^ 0xe8*each)
		notConditional := nonZero((word ^ 0x0f*each) | (following&(0xf0*each) ^ 0x80*each))
		const gatherTopBits = 0x0002040810204081
		mask = mask>>8 | (^(notCallOrJump&notConditional)&(0x80*each))*gatherTopBits&(0xff<<56)
	}
	return mask
}

// ShortTarget gives the target of the short x86-64 jump whose opcode is the
// first byte of code, if that is one.
func ShortTarget(code []byte, address uint64) (uint64, bool) {
	if len(code) < 2 || code[0]&0xf0 != 0x70 && code[0] != 0xeb && code[0]&0xfc != 0xe0 {
		return 0, false
	}
	return address + 2 + uint64(int8(code[1])), true
}
