package ptrace

const (
	// breakpointCode is the si_code of a breakpoint's SIGTRAP: SI_KERNEL.
	breakpointCode = 0x80
	// breakpointAdvance is how far the pc has moved past a breakpoint that trapped.
	breakpointAdvance = 1
	// callNumberRegister is the place of orig_rax among the registers.
	callNumberRegister = 15
)
