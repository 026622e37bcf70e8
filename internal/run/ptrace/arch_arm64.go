package ptrace

const (
	// breakpointCode is the si_code of a breakpoint's SIGTRAP: TRAP_BRKPT.
	breakpointCode = 1
	// breakpointAdvance is how far the pc has moved past a breakpoint that trapped.
	breakpointAdvance = 0
	// callNumberRegister is the place of x8 among the registers.
	callNumberRegister = 8
)
