package checkup

import (
	"debug/elf"

	"utrace/internal/backend/uprobe/kernel"
	"utrace/internal/binary/isa"
)

// kernelFaults lists the known ways in which a uprobe harms its target, and how
// each is avoided on this kernel.
func kernelFaults() []Finding {
	if isa.Host == elf.EM_AARCH64 {
		return []Finding{
			{"exclusive access", OK, "a probe between ldxr and stxr can loop for ever, so none is placed there", ""},
		}
	}
	host := kernel.Host()
	return []Finding{
		{"AVX", OK, "some kernels miscompute a probed AVX instruction, so none is ever probed", ""},
		either("return probes", host.SoundKernelReturns, "they pass seccomp filters",
			"a kernel return probe may trip a seccomp filter, so --returns=kernel can kill a sandboxed program",
			"avoid --returns=kernel for sandboxed programs, or use Linux 6.14"),
		either("shadow stacks", host.NoShadowStacks, "none can be in use, so a probe may sit on a call",
			"a probe on a call can crash a process that has one, so none is placed there",
			"nothing to do; a few probes cost more"),
		either("fast markers", host.FastNops, "a marker with a 10-byte nop is probed without a trap",
			"every marker takes a trap", "a newer kernel makes markers with a 10-byte nop cheaper"),
	}
}
