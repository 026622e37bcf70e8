// Package kernel knows how Linux gets past an instruction that has a uprobe, and
// finds out by trial, without privilege, how the running kernel differs from others.
package kernel

import "utrace/internal/binary/isa"

// Traits are the ways in which kernels differ. The zero value is safe on any.
type Traits struct {
	// FastNops means that the kernel turns a probed 10-byte nop into a call.
	FastNops bool
	// NoShadowStacks means that no process can have one.
	NoShadowStacks bool
	// SoundKernelReturns means that a kernel return probe (uretprobe) makes no
	// system call that a seccomp filter could see.
	SoundKernelReturns bool
}

// Assess is the isa.CostModel of uprobes on such a kernel.
func (t Traits) Assess(inst *isa.Inst, address uint64) (isa.Cost, isa.Hazard) {
	const pageSize = 4096
	cost, hazard := isa.Stepped, inst.Hazard
	if inst.Is(isa.Emulable) {
		cost = isa.Emulated
	}
	switch {
	case hazard == isa.PushesReturnAddress && t.NoShadowStacks:
		hazard = isa.Harmless
	case !t.FastNops:
	case hazard == isa.TenByteNop:
		if address%pageSize+uint64(inst.Length) <= pageSize {
			return isa.Fast, isa.Harmless
		}
	case inst.Is(isa.Nop) && hazard != isa.SegmentPrefix && hazard != isa.LockPrefix:
		// A kernel with the fast path emulates nops of every length.
		return isa.Emulated, isa.Harmless
	}
	return cost, hazard
}
