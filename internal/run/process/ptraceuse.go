package process

import "utrace/internal/binary/object"

// PtraceUse is how far a program relies on ptrace, which a tracee cannot use on its own kin.
type PtraceUse uint8

// The uses.
const (
	NoPtrace PtraceUse = iota
	// MayPtrace is a program that imports it, as a debugger or a crash reporter does.
	MayPtrace
	// ChecksLeaks is one that LeakSanitizer fails at its exit if it is traced.
	ChecksLeaks
)

// PtraceUseOf judges the program at path by its dynamic symbols.
func PtraceUseOf(path string) PtraceUse {
	file, err := object.Open(path)
	if err != nil {
		return NoPtrace
	}
	defer file.Close()
	switch {
	case file.LinksTo("__asan_init"), file.LinksTo("__lsan_init"):
		return ChecksLeaks
	case file.LinksTo("ptrace"):
		return MayPtrace
	}
	return NoPtrace
}
