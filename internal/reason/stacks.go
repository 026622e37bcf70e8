package reason

// Why a stack lacks its outermost frames.
const (
	// The stack is larger than --stack-size, or has too many calls.
	StackTooDeep Code = "stack_too_deep"
	// A page of the stack could not be read, or the stack ends in a zero.
	StackUnreadable Code = "stack_unreadable"
	// The callers are on another stack, such as the one that a signal interrupted.
	OtherStack Code = "other_stack"
	// The code has neither unwind info nor a frame pointer.
	NoUnwindInfo Code = "no_unwind_info"
	// The unwind info does not lead to a caller.
	BadUnwindInfo Code = "bad_unwind_info"
	// A return address lies in no code.
	BadReturnAddress Code = "bad_return_address"
	// The process's mappings could not be read.
	UnknownMemoryMap Code = "unknown_memory_map"
	// A kernel return probe has replaced a return address.
	HiddenByReturnProbe Code = "hidden_by_return_probe"
)
