package unwind

import "utrace/internal/reason"

// cutTexts says in a few words why a stack is cut. A walk carries only the code.
var cutTexts = map[reason.Code]string{
	reason.StackTooDeep:        "too deep",
	reason.StackUnreadable:     "stack not readable",
	reason.OtherStack:          "continues on another stack",
	reason.NoUnwindInfo:        "no unwind info",
	reason.BadUnwindInfo:       "unwind info leads nowhere",
	reason.BadReturnAddress:    "return address outside any code",
	reason.UnknownMemoryMap:    "memory map not known",
	reason.HiddenByReturnProbe: "a kernel return probe hides the caller",
}
