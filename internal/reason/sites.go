package reason

// Why a place in the code has no probe.
const (
	NoSafeInstruction Code = "no_safe_instruction" // A probe would harm the program there, and at every equivalent place.
	BadOffset         Code = "bad_offset"          // The offset is not that of an instruction in the function.
	BadMarker         Code = "bad_marker"          // The marker's note is damaged, or conflicts with another.
	UnknownIFunc      Code = "unknown_ifunc"       // The implementations of an indirect function cannot be listed.
	LoopToEntry       Code = "loop_to_entry"       // A loop jumps to the function's first instruction, and its passes count as calls.
	NoReturn          Code = "no_return"           // The place is not entered by a call, so it has no return.
	UnseenExit        Code = "unseen_exit"         // The function can be left in a way that no probe sees.
	KernelRefused     Code = "kernel_refused"      // The kernel would not probe the instruction.
)
