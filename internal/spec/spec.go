// Package spec parses the probe language:
//
//	[NAME=]TARGET:POINT [[NAME=]VALUE[:TYPE] ...] [if CONDITION]
package spec

// Limits on probe text, far above real use.
const (
	MaxText        = 1 << 22 // bytes in one list of probes
	MaxName        = 1 << 15 // bytes in one name
	MaxValues      = 256     // values in one probe
	MaxDepth       = 32      // steps in a value; nested brackets and negations in a condition
	MaxArgument    = 64      // N in $argN
	MaxArrayLength = 512     // N in TYPE[N]
)

// Probe is one entry of a comma-separated list.
type Probe struct {
	// Head is the probe as typed, up to its values.
	Head string
	// Name, if set, renames the event and sums the matches into one row.
	Name string
	// Target is "" for a marker that is to be sought in any file.
	Target string
	// Group is perf's "probe_" before a target or "sdt_" before a provider, if typed.
	Group string
	Point Point
	// End, if set, makes the probe a span that starts at Point.
	End       *Point
	Values    []Value
	Condition *Condition
}

// PointKind is the form of a Point.
type PointKind uint8

// The forms, with the fields that each one uses.
const (
	Function       PointKind = iota // Name[@File][%return]
	FunctionOffset                  // Name[@File]+Offset
	Line                            // Name[@File]:Line; Name is a function or a source file
	MatchingLines                   // Name[@File];Source; Name is a function or a source file
	Address                         // 0xOffset
	Marker                          // %[Provider:]Name
)

// Point is a place in a program, or a pattern for many.
type Point struct {
	Kind     PointKind
	Name     Pattern
	Provider Pattern
	// File is a source file, or a symbol's version.
	File   string
	Return bool
	Offset uint64
	Line   int
	Source Pattern
}
