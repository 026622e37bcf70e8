// Package spec parses the probe language:
//
//	[NAME=][TARGET:]POINT [[NAME=]VALUE[:TYPE] ...] [if CONDITION]
package spec

import "iter"

// Limits on probe text, far above real use.
const (
	MaxText        = 1 << 22 // bytes in one list of probes
	MaxName        = 1 << 15 // bytes in one name
	MaxValues      = 256     // values in one probe
	MaxDepth       = 32      // steps in a value; nested brackets and negations in a condition
	MaxOperands    = 256     // operands in one value
	MaxArgument    = 64      // N in $argN
	MaxArrayLength = 512     // N in TYPE[N]
	MaxCounted     = 64      // elements read where that N is a value
)

// Probe is one entry of a comma-separated list.
type Probe struct {
	// Text is the probe as typed, and Origin its file and line if it has them.
	Text, Origin string
	// Head is the probe as typed, up to its values.
	Head string
	// Name, if set, renames the event and sums the matches into one row.
	Name string
	// Target is "" for a marker that is to be sought in any file, and for any
	// other point in the traced program.
	Target string
	// TargetGlob is Target as a pattern, if it holds a wildcard.
	TargetGlob Pattern
	// Group is perf's "probe_" before a target or "sdt_" before a provider, if typed.
	Group string
	Point Point
	// End, if set, makes the probe a span that starts at Point.
	End       *Point
	Values    []Value
	Condition *Condition
	// FollowsValues is set if the probe before the comma ends in a value.
	FollowsValues bool
}

// Has reports whether test holds for any value that the probe surely reads.
func (p *Probe) Has(test func(Value) bool) bool {
	for value := range p.Sides() {
		if value.Has(test) {
			return true
		}
	}
	return false
}

// Sides yields the values that the probe shows, and those that it surely compares.
func (p *Probe) Sides() iter.Seq[*Value] {
	return func(yield func(*Value) bool) {
		for i := range p.Values {
			if !yield(&p.Values[i]) {
				return
			}
		}
		p.Condition.yieldSides(yield)
	}
}

// PointKind is the form of a Point.
type PointKind uint8

// The forms, with the fields that each one uses.
const (
	Function       PointKind = iota // Name[@File][%return]
	FunctionOffset                  // Name[@File]+Offset
	Line                            // Name[@File]:Line; Name is a function or a source file
	MatchingLines                   // Name[@File];Source; Name is a function or a source file
	Address                         // 0xOffset[%return]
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
