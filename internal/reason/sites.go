package reason

// Why a place in the code has no probe.
const (
	NoSafeInstruction Code = "no_safe_instruction"
	BadOffset         Code = "bad_offset"
	BadMarker         Code = "bad_marker"
	UnknownIFunc      Code = "unknown_ifunc"
	LoopToEntry       Code = "loop_to_entry"
	NoReturn          Code = "no_return"
	UnseenExit        Code = "unseen_exit"
	KernelRefused     Code = "kernel_refused"
)
