package isa

import "debug/elf"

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
		StackPointer: 7, FramePointer: 6, ProgramCounter: 16, Goroutine: 14,
		Arguments:         []int{5, 4, 1, 2, 8, 9},
		GoArguments:       []int{0, 3, 2, 5, 4, 8, 9, 10, 11},
		ReturnAddressSize: 8,
	},
	elf.EM_AARCH64: {
		StackPointer: 31, FramePointer: 29, ProgramCounter: 32, Goroutine: 28,
		Arguments:   []int{0, 1, 2, 3, 4, 5, 6, 7},
		GoArguments: []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
	},
}

// ABIOf returns nil for a machine that is not supported.
func ABIOf(machine elf.Machine) *ABI { return abis[machine] }
