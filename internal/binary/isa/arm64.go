package isa

import "encoding/binary"

const armLength = 4

// armWord is an arm64 instruction.
type armWord uint32

func (w armWord) matches(mask, value armWord) bool { return w&mask == value }

func (w armWord) field(lowest, width int) int { return int(w>>lowest) & (1<<width - 1) }

func (w armWord) signed(lowest, width int) int64 {
	return int64(int32(w<<(32-lowest-width)) >> (32 - width))
}

// result is the register in a field where 31 is the zero register.
func (w armWord) result(lowest int) RegisterSet { return 1 << w.field(lowest, 5) &^ (1 << armSP) }

// armBranch gives the flow and the distance of a direct branch, or Next.
func armBranch(w armWord) (Flow, int64) {
	switch {
	case w.matches(0xfc000000, 0x14000000):
		return Jump, w.signed(0, 26) * armLength
	case w.matches(0xfc000000, 0x94000000):
		return Call, w.signed(0, 26) * armLength
	case w.matches(0xff000000, 0x54000000), w.matches(0x7e000000, 0x34000000): // b.cond and cbz
		return Branch, w.signed(5, 19) * armLength
	case w.matches(0x7e000000, 0x36000000): // tbz
		return Branch, w.signed(5, 14) * armLength
	case w.matches(0x7e000000, 0x74000000): // compare and branch
		return Branch, w.signed(5, 9) * armLength
	}
	return Next, 0
}

func (i *Inst) decodeARM(code []byte, address uint64) bool {
	if len(code) < armLength || address%armLength != 0 {
		return false
	}
	i.Length = armLength
	switch w := armWord(binary.LittleEndian.Uint32(code)); {
	case w.matches(0x1c000000, 0x10000000):
		i.armImmediate(w, address)
	case w.matches(0x1c000000, 0x14000000):
		i.armControl(w, address)
	case w.matches(0x0a000000, 0x08000000):
		i.armMemory(w)
	case w.matches(0x0e000000, 0x0a000000):
		i.armArithmetic(w)
	case w.matches(0x0e000000, 0x0e000000):
		// Of the vector instructions only conversions and umov reach a general register.
		if w.matches(0x5f000000, 0x1e000000) || w.matches(0x9fe08400, 0x0e000400) {
			i.Writes = w.result(0)
		}
	case w>>16 == 0: // udf
		i.Flow, i.Hazard = Halt, Privileged
	default: // SVE and SME
		i.unknown()
	}
	return true
}

func (i *Inst) armImmediate(w armWord, address uint64) {
	i.Traits = Light
	destination, source := w.field(0, 5), w.field(5, 5)
	switch {
	case w.matches(0x1f000000, 0x10000000): // adr and adrp
		distance := uint64(w.signed(5, 19)<<2 | int64(w.field(29, 2)))
		i.Writes = w.result(0)
		if w>>31 == 0 {
			i.Traits, i.Target = Light|Emulable|Forms, address+distance
		} else {
			i.Traits, i.Target = Light|Emulable|Page, address&^0xfff+distance<<12
		}
	case w.matches(0xbf800000, 0x91000000): // 64-bit add and sub
		amount := int32(w.field(10, 12) << (12 * w.field(22, 1)))
		if w.field(30, 1) == 1 {
			amount = -amount
		}
		if destination == armSP && source == armSP {
			i.StackChange = amount
			return
		}
		i.Traits, i.Writes, i.Base, i.Displacement = Light|Forms, 1<<destination, int8(source), amount
	case w.matches(0x3f000000, 0x31000000), w.matches(0x7f800000, 0x72000000): // these set flags, and 31 is zero
		i.Writes = w.result(0)
	default:
		i.Writes = 1 << destination
	}
}

func (i *Inst) armArithmetic(w armWord) {
	i.Writes = w.result(0)
	switch {
	case w.matches(0x3f200000, 0x0b200000): // add and sub with an extended register
		i.Writes = 1 << w.field(0, 5)
	case w.matches(0x5fe00000, 0x1ac00000): // divisions, and tag arithmetic on the stack pointer
		i.Writes = 1 << w.field(0, 5)
		return
	case w.matches(0xffff0000, 0xdac10000): // pointer authentication
		i.Writes |= 1<<LinkRegister | 1<<17
		i.Traits = MayFault
		return
	}
	i.Traits = Light
	if w.matches(0xff000000, 0x8b000000) {
		i.Traits |= Adds
	}
}

func (i *Inst) armControl(w armWord, address uint64) {
	if flow, distance := armBranch(w); flow != Next {
		i.Flow, i.Target = flow, address+uint64(distance)
		if w.matches(0xff000010, 0x54000010) || w.matches(0x7e000000, 0x74000000) {
			i.Hazard = NotSteppable // newer than the kernel's decoder
		} else {
			i.Traits |= Emulable
		}
		return
	}
	switch {
	case w.matches(0xfe000000, 0xd6000000):
		i.armIndirect(w)
	case w.matches(0xffe0001f, 0xd4000001):
		i.Flow, i.Hazard = System, SystemCall
	case w.matches(0xfffff01f, 0xd503201f):
		i.armHint(w.field(5, 7))
	case w.matches(0xfffff01f, 0xd503301f): // barriers
	case w.matches(0xfff00000, 0xd5300000): // mrs
		const daif = 0x5a11
		i.Writes, i.Traits = w.result(0), Light
		if w.field(5, 15) == daif {
			i.Hazard = NotSteppable
		}
	case w.matches(0xfff80000, 0xd5080000): // cache maintenance
		i.Traits = Stores | MayFault
	case w.matches(0xffc00000, 0xd5000000): // msr, which may set the thread pointer
		i.Traits, i.Hazard = Stores, NotSteppable
	default:
		i.Flow, i.Hazard = Halt, Privileged
	}
}

func (i *Inst) armIndirect(w armWord) {
	i.Base = int8(w.field(5, 5))
	switch w.field(21, 3) {
	case 0:
		i.Flow = IndirectJump
	case 1:
		i.Flow = IndirectCall
	case 2:
		i.Flow = Return
	default:
		i.Flow = Halt
	}
	if authenticates := w.field(10, 6) != 0; authenticates || i.Flow == Halt {
		i.Hazard = NotSteppable
	} else {
		i.Traits |= Emulable
	}
}

func (i *Inst) armHint(number int) {
	switch number {
	case 0:
		// Kernels before 6.13 step a nop, so it is not worth moving to.
		i.Traits = Nop | Light
	case 32, 34, 36, 38: // bti
		i.Traits = Light
	case 7, 24, 25, 26, 27: // xpaclri, and signing the return address
		i.Traits, i.Writes = Light, 1<<LinkRegister
	case 8, 10:
		i.Traits, i.Writes = Light, 1<<17
	default:
		i.Writes, i.Hazard = 1<<LinkRegister|1<<16|1<<17, NotSteppable
	}
}

func (i *Inst) armMemory(w armWord) {
	base, isVector := w.field(5, 5), w.field(26, 1) == 1
	i.Base, i.Traits = int8(base), Loads|Light
	if base != armSP {
		i.Traits |= MayFault
	}
	switch {
	case w.matches(0x3b000000, 0x18000000): // a literal, which newer kernels refuse
		i.Base, i.Traits, i.Hazard = NoRegister, Light, NotSteppable
		i.armTransfer(true, isVector, w.result(0))
	case w.matches(0x3f000000, 0x08000000):
		i.armOrdered(w)
	case w.matches(0x3a000000, 0x28000000) && w>>30 != 3: // pairs
		scale := 2 + w.field(31, 1)
		if isVector {
			scale = 2 + w.field(30, 2)
		} else if w.matches(0xc0400000, 0x40000000) {
			scale = 4 // stgp
		}
		i.armTransfer(w.field(22, 1) == 1, isVector, w.result(0)|w.result(10))
		if w.field(23, 1) == 1 {
			i.armWriteBack(w.signed(15, 7)<<scale, w.field(24, 1) == 1)
		}
	case w.matches(0x3b000000, 0x39000000), w.matches(0x3b200000, 0x38000000), w.matches(0x3b200c00, 0x38200800):
		isLoad := w.field(22, 1) == 1 || !isVector && w.field(23, 1) == 1
		i.armTransfer(isLoad, isVector, w.result(0))
		if w.matches(0x01200400, 0x00000400) {
			i.armWriteBack(w.signed(12, 9), w.field(11, 1) == 1)
		} else if w.matches(0x01200000, 0x00200000) {
			i.Traits |= Indexed | MayFault
		} else if w.field(24, 1) == 1 && !isVector {
			i.Displacement = int32(w.field(10, 12) << w.field(30, 2))
		}
	default:
		i.Traits &^= Light
		i.unknown()
		if w.matches(0x3b200c00, 0x19000400) {
			i.Hazard = NotSteppable // the steps of a memory copy or fill
		}
	}
}

// armOrdered handles exclusive, acquiring and releasing accesses, and cas. The
// kernel takes all of them for exclusive ones.
func (i *Inst) armOrdered(w armWord) {
	i.Hazard = NotSteppable
	i.Traits = i.Traits&^Light | Stores
	i.Writes = w.result(0) | w.result(10) | w.result(16)
	if isPairSwap := w.matches(0x80a00000, 0x00200000); isPairSwap {
		i.Writes |= w.result(16) << 1
	} else if w.field(23, 1) == 0 {
		i.Hazard = Exclusive
		if w.field(22, 1) == 1 {
			i.Traits |= LoadsExclusive
		} else {
			i.Traits |= StoresExclusive
		}
	}
}

func (i *Inst) armTransfer(isLoad, isVector bool, registers RegisterSet) {
	if !isLoad {
		i.Traits |= Stores
	} else if !isVector {
		i.Writes = registers
	}
}

func (i *Inst) armWriteBack(change int64, before bool) {
	if i.Base != armSP {
		i.Writes |= 1 << i.Base
		return
	}
	i.StackChange = int32(change)
	if before && change < 0 {
		i.Traits &^= Stores // a push
	}
}
