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

// Root is what a Value starts from.
type Root uint8

// The roots. The last three are sets, which take no name, steps or type.
const (
	Variable    Root = iota // Value.Identifier, which may hold "::"
	Argument                // $argN, with N in Value.Number
	Result                  // $retval
	Register                // %Identifier
	Symbol                  // @Identifier
	ProcessID               // $pid
	ThreadID                // $tid
	CommandName             // $comm
	Arguments               // $args
	Parameters              // $params
	Variables               // $vars
)

// Value is something to read at a point.
type Value struct {
	// Name is what the user gave with NAME=, else Text less any "$".
	Name string
	// Text is the value as typed, without name and type.
	Text       string
	Root       Root
	Identifier string
	Number     int
	// Steps are in the order in which they apply: *a->b is Arrow b, Dereference.
	Steps []Step
	Type  Type
}

// IsSet reports whether the value stands for several.
func (v Value) IsSet() bool { return v.Root >= Arguments }

// StepKind is the operator of a Step.
type StepKind uint8

// The operators.
const (
	Member      StepKind = iota // .Name
	Arrow                       // ->Name
	Index                       // [Number]
	Dereference                 // *
	AddressOf                   // &
	Displace                    // +Number(...): the memory that many bytes past a pointer; never on a Variable
)

// Step leads from one value to another.
type Step struct {
	Kind   StepKind
	Name   string
	Number int64
}

// TypeKind is the family of a Type.
type TypeKind uint8

// The families.
const (
	Natural TypeKind = iota // no override
	Signed
	Unsigned
	Hex
	Float
	String
)

// Type overrides how a value is read and shown.
type Type struct {
	Kind TypeKind
	// Size is in bytes, and 0 for a string.
	Size int
	// Length is N in TYPE[N], else 0.
	Length int
}

// Operator is the kind of a node in a Condition.
type Operator uint8

// The first three join conditions; the rest compare a value with a literal.
const (
	Not Operator = iota // of Left
	And
	Or
	Equal
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	Matches // ~
)

// Condition is a tree of comparisons.
type Condition struct {
	Operator    Operator
	Left, Right *Condition
	Value       Value
	Literal     Literal
}

// LiteralKind is the form of a Literal.
type LiteralKind uint8

// The forms.
const (
	Number LiteralKind = iota
	Quoted
	Word // bare text: an enumerator, true, false, NULL, or a string
)

// Literal is a constant in a Condition.
type Literal struct {
	Kind LiteralKind
	// Text is a string with its escapes resolved, or a number as typed.
	Text string
}
