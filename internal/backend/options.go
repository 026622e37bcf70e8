package backend

import "time"

// Defaults and limits.
const (
	DefaultStringLength = 256
	MaxStringLength     = 16 << 10
	DefaultBuffer       = 16 << 20
	MaxBuffer           = 1 << 30
	// MaxGroupsMemory bounds the table that counts by value.
	MaxGroupsMemory = 2 << 30
)

// The bounds of Options.StackSize.
const (
	DefaultStackSize = 128 << 10
	MinStackSize     = 8 << 10
	MaxStackSize     = 8 << 20
)

// LinkKind is a way to attach probes, as --attach names it.
type LinkKind string

// The link kinds.
const (
	AutoLinks  LinkKind = "auto"
	MultiLinks LinkKind = "multi" // one link per file
	PerfLinks  LinkKind = "perf"  // a perf event and a link per probe
)

// Options say what to gather, and from whom.
type Options struct {
	Link  LinkKind
	Scope Scope

	// Stream sends hits through the ring instead of counting them by value.
	Stream bool
	Buffer int
	// NoReadAhead leaves hits in the ring until they are asked for.
	NoReadAhead bool
	// SampleOneIn thins the stream; 0 and 1 keep everything.
	SampleOneIn int
	// Announce streams the entries of timed calls too.
	Announce bool

	// Stacks are copied up to StackSize bytes, and the next two name their frames.
	Stacks     StackMode
	StackSize  int
	DebugDirs  []string
	NoDemangle bool

	// By holds any of "pid", "tid", "comm" and "site".
	By []string
	// Histogram and Weight name values that are measured instead of shown.
	Histogram, Weight string
	// Groups is the size of the table that counts by value; 0 picks one.
	Groups       int
	StringLength int

	// Slower drops calls that took less.
	Slower time.Duration
	// Raw leaves the probes' own cost in durations.
	Raw bool
	// NoCache measures what a hit costs even if a recent run has.
	NoCache bool
	// Detachable prepares for Shed.
	Detachable bool
}

// StackMode says which hits have their stack taken.
type StackMode uint8

// The modes.
const (
	NoStacks        StackMode = iota
	StreamedStacks            // each hit of a Stream
	GroupedStacks             // each hit, to be counted by its stack as by a value
	RequestedStacks           // those of the event given to RequestStacks
)

// Scope filters hits by process, beyond the choice of where to attach.
type Scope struct {
	// Members keeps only the processes given to Admit.
	Members bool
	// Follow adds the descendants that those get.
	Follow bool
	// Watch counts what members do that takes hits out of the scope.
	Watch bool
	// Faults counts the faults that signal handlers in the scope are given.
	Faults bool
	// Cgroup, if not 0, keeps only processes in or below the cgroup of that id.
	Cgroup uint64
}

// OnlyTotals reports whether a hit leaves no line, stack or group.
func (o Options) OnlyTotals() bool { return !o.Stream && o.Stacks == NoStacks && len(o.By) == 0 }
