package fetch

import "utrace/internal/reason"

// The arguments of Require: why a value is unavailable at a hit.
const (
	OutOfRange   = iota // an index past the end of a slice
	OptimizedOut        // a value that only some callers leave recoverable
	NotAllocated        // a thread-local of a library that the thread has not used
	BeganUnseen         // a value at the entry of a call that no probe saw begin
	OtherVariant        // a path into an alternative that is not the active one
	Inconsistent        // a container that cannot be right, as one that ends before it starts
	WrongType           // a type assertion that does not hold
	NoSuchKey
	MapTooLarge
	BeingWritten
	NoSuchVariant
	TextTooLong
	NotLoaded
	NoErrorText
	OtherProgram // a library's global of which an unknown program may hold the live copy
)

// Failures has the reason for each argument of Require.
var Failures = [...]reason.Reason{
	OutOfRange:    reason.IndexOutOfRange.Because("index out of range"),
	OptimizedOut:  reason.OptimizedOut.Because("optimized out"),
	NotAllocated:  reason.TLSNotAllocated.Because("thread-local storage is not allocated yet"),
	BeganUnseen:   reason.Overwritten.Because("overwritten, and the start of this call is not on record"),
	OtherVariant:  reason.OtherVariant.Because("another variant is active"),
	Inconsistent:  reason.InconsistentContainer.Because("the container is inconsistent"),
	WrongType:     reason.OtherDynamicType.Because("holds another type"),
	NoSuchKey:     reason.NoSuchKey.Because("no such key"),
	MapTooLarge:   reason.MapTooLarge.Because("the map is too large to search"),
	BeingWritten:  reason.BeingWritten.Because("being written"),
	NoSuchVariant: reason.NoSuchVariant.Because("its tag names no variant"),
	TextTooLong:   reason.TextTooLong.Because("longer than --strlen"),
	NoErrorText:   reason.NoErrorText.Because("only its own method knows its text"),
	NotLoaded:     reason.FileNotLoaded.Because("its file is not loaded in this process"),
	OtherProgram:  reason.UnknownLocation.Because("the process's program may have its own copy; trace it by name or with -p"),
}
