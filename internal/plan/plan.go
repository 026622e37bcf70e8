// Package plan is what a run probes, as plain data. Package resolve makes a plan
// and a back end carries it out, with no knowledge of ELF or DWARF.
package plan

import (
	"utrace/internal/binary/isa"
	"utrace/internal/fetch"
	"utrace/internal/reason"
)

// Plan is everything that one run probes.
type Plan struct {
	Files  []*File
	Events []*Event
	// Notes concern the whole run.
	Notes []string

	// Close closes the files.
	Close func()
}

// Mode says what an event counts.
type Mode uint8

// The modes.
const (
	Hits    Mode = iota // passes over its sites
	Calls               // entries, each timed to its exit
	Returns             // exits that pair with an entry, not timed
	Spans               // starts, each timed to the next end
)

// Event is one row of a report.
type Event struct {
	Name string
	// Kind is "function", "marker" or "line".
	Kind  string
	Mode  Mode
	Sites []Site
	// Skipped lists the places that should be sites and cannot be.
	Skipped []Skip
	// Notes say what a reader must know to trust the numbers.
	Notes     []string
	Condition *fetch.Condition
}

// Skip is a place that is not probed.
type Skip struct {
	File   *File
	Label  string
	Reason reason.Reason
}

// NamedPlace is where in the source a probe asked to be. An address alone does
// not say: several lines, and the starts of inlined calls, can share one.
type NamedPlace struct {
	// Depth counts the function and the inlined calls around the place; 0 if unknown.
	Depth int
	// Function is a symbol. It, File and Line are set only if debug info led here.
	Function, File string
	Line           int
}

// Site is one probed instruction, as one event uses it.
type Site struct {
	File *File
	// Address is the link-time address of the instruction at Offset.
	Offset, Address uint64
	// Semaphore is the file offset of a marker's semaphore, or 0.
	Semaphore uint64
	// SharedSemaphorePage marks a semaphore that the kernel miscounts at load time.
	SharedSemaphorePage bool
	Role                Role
	// Pair numbers the functions of an event: an exit ends an Enter of its Pair.
	Pair int
	// Jumps counts the tail calls that lead to a TailReturn.
	Jumps int
	// EntryStack, added to the stack pointer when the probe fires, gives its
	// value at the function's first instruction. It is set for Enter, exits and
	// any other site that stands for a function's entry, which AtEntry marks.
	EntryStack int64
	AtEntry    bool
	// HeadsLoop marks an entry that its event's Loop sites lead to.
	HeadsLoop bool
	// Goroutine marks Go code, whose calls and spans pair by goroutine.
	Goroutine bool
	// GoProgram is what the GoWalk steps among its values refer to.
	GoProgram *fetch.GoProgram

	// Label names the point as a user would: "get+4".
	Label    string
	Function string
	// Named is the innermost frame of a stack that is taken here.
	Named NamedPlace

	// SourceFile and the three after it are set with Options.Describe.
	SourceFile  string
	Line        int
	Instruction string
	// ArgumentTypes are those of a marker.
	ArgumentTypes []string

	// Moved is the distance in bytes from the named point to Address.
	Moved int64
	Cost  isa.Cost
	// PassesFault marks a count that a fault in the Moved bytes would escape.
	PassesFault bool

	// Values are shown, and their expressions hold at Address. An exit has
	// those that only exist there, such as $retval.
	Values []fetch.Value
	// Comparisons are the parts of the event's Condition that are decided here.
	Comparisons []fetch.Comparison
	// Saved are the words that an entry keeps for its exits; see fetch.Saved.
	Saved []fetch.Expr
	// Call names the call that begins at a Keep site.
	Call fetch.Expr
}
