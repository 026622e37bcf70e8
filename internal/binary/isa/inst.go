package isa

import "debug/elf"

// Flow is where control goes after an instruction.
type Flow uint8

// The flows.
const (
	Next   Flow = iota
	Branch      // to Target or to the next instruction
	Jump
	Call
	IndirectJump
	IndirectCall
	Return
	System // into the kernel, which comes back never, once or twice
	Halt   // a trap, or a transfer that compilers do not emit
)

// Trait is a set of facts about an instruction.
type Trait uint16

// The traits.
const (
	// Stores marks a possible write to memory, other than one that grows the stack.
	Stores Trait = 1 << iota
	// MayFault marks a division, or an access that is not to the stack, a global
	// or a thread-local.
	MayFault
	// Light marks moves and simple arithmetic, which take about a cycle.
	Light
	Nop
	// Loads marks an access at Base plus Displacement.
	Loads
	// Forms marks an instruction that puts an address in a register: Target, or
	// Base plus Displacement if there is a Base.
	Forms
	// Immediate marks a Target that is a constant, and so may be only a number.
	Immediate
	// Page marks arm64's adrp, whose Target a later instruction completes.
	Page
	// Adds marks a sum of two registers, as a switch makes before it jumps.
	Adds
	// Indexed marks a memory operand with an index register.
	Indexed
	// Untracked marks a notrack jump, which compilers use only for a switch.
	Untracked
	// Emulable marks the forms that Linux carries out in software under a probe:
	// plain branches, a push of a register, the short nop, and arm64's adr and ret.
	Emulable
	LoadsExclusive
	StoresExclusive
)

// NoRegister is the Base of an instruction without one.
const NoRegister = -1

// Inst is what placing a probe needs to know of one instruction. Where the
// effects are not known, it writes every register, stores and may fault.
type Inst struct {
	Target uint64
	// Writes holds the stack pointer only if StackChange does not tell all.
	Writes       RegisterSet
	StackChange  int32
	Displacement int32
	Traits       Trait
	// Base is the register that is copied, jumped to, or used to reach memory.
	Base   int8
	Length uint8
	Flow   Flow
	Hazard Hazard
}

// Is reports whether the instruction has any of the traits.
func (i *Inst) Is(traits Trait) bool { return i.Traits&traits != 0 }

func (i *Inst) unknown() {
	i.Writes = AllRegisters
	i.Traits |= Stores | MayFault
}

// Decode reads the instruction that starts code, which lies at address. It
// reports false for bytes that are cut short or are no instruction.
func (i *Inst) Decode(machine elf.Machine, code []byte, address uint64) bool {
	*i = Inst{Base: NoRegister}
	if machine == elf.EM_AARCH64 {
		return i.decodeARM(code, address)
	}
	return i.decodeX86(code, address)
}
