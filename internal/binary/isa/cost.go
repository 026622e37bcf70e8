// Package isa knows the instructions and registers of x86-64 and arm64.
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
