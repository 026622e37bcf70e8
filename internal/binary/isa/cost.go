// Package isa knows the instructions and registers of x86-64 and arm64.
//
// It decodes by itself, and uses golang.org/x/arch only to spell an instruction.
// Placing a probe needs the registers that an instruction writes, which x86asm does
// not tell, and exact lengths: of glibc 2.36's 335,736 instructions x86asm refuses or
// mismeasures 473, and it takes six times as long.
package isa

// Cost is the way that the kernel gets past a probed instruction.
type Cost uint8

// The cost classes, dearest first.
const (
	Stepped  Cost = iota // a trap, then a second one after running a copy
	Emulated             // one trap
	Fast                 // no trap: the kernel turns a long nop into a call
)

func (c Cost) String() string {
	return [...]string{"stepped", "emulated", "fast"}[c]
}

// CostModel is a back end's judgement of a probe on the instruction at address: what
// it costs, and whether the instruction's Hazard applies.
type CostModel func(inst *Inst, address uint64) (Cost, Hazard)
