package isa

import "debug/elf"

// DWARF register numbers.
const (
	rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp = 0, 1, 2, 3, 4, 5, 6, 7
	x86PC                                  = 16

	armFP, armSP, armPC = 29, 31, 32
	// LinkRegister holds the return address on arm64.
	LinkRegister = 30
)

// RegisterSet has one bit for each DWARF number.
type RegisterSet uint64

// AllRegisters stands for effects that are not known.
const AllRegisters = ^RegisterSet(0)

// SetOf returns the set of the given DWARF numbers.
func SetOf(numbers ...int) RegisterSet {
	var set RegisterSet
	for _, number := range numbers {
		set |= 1 << uint(number)
	}
	return set
}

// Has reports whether the set holds a DWARF number.
func (s RegisterSet) Has(number int) bool { return s&(1<<uint(number)) != 0 }

// ABI gives the DWARF numbers of the registers that have a fixed job.
type ABI struct {
	StackPointer, FramePointer, ProgramCounter int
	// Goroutine holds the running g in Go code.
	Goroutine int
	// Arguments and GoArguments take integer arguments, in order.
	Arguments, GoArguments []int
	Result                 int
	// ReturnAddressSize is what a call pushes on the stack.
	ReturnAddressSize int64
}

var abis = map[elf.Machine]*ABI{
	elf.EM_X86_64: {
		StackPointer: rsp, FramePointer: rbp, ProgramCounter: x86PC, Goroutine: 14,
		Arguments:         []int{rdi, rsi, rdx, rcx, 8, 9},
		GoArguments:       []int{rax, rbx, rcx, rdi, rsi, 8, 9, 10, 11},
		ReturnAddressSize: 8,
	},
	elf.EM_AARCH64: {
		StackPointer: armSP, FramePointer: armFP, ProgramCounter: armPC, Goroutine: 28,
		Arguments:   []int{0, 1, 2, 3, 4, 5, 6, 7},
		GoArguments: []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
	},
}

// ABIOf returns nil for a machine that is not supported.
func ABIOf(machine elf.Machine) *ABI { return abis[machine] }
