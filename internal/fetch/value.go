package fetch

import "utrace/internal/reason"

// Kind says how a value is read.
type Kind uint8

// Kinds up to Float are scalars: the low Size bytes of Expr's result.
const (
	Signed Kind = iota
	Unsigned
	Hex // pointers too
	Bool
	Float
	String      // text at the address that Expr gives
	CommandName // the thread's comm; needs no Expr
	Struct
	Array
	Choice  // the one of Members whose index Expr gives; shown bare if it has no Name
	Packed  // a Go value whose parts are known only at a hit; see Walked
	Nothing // nil, or an alternative that holds no data; needs no Expr
)

// Limits on what one site reads.
const (
	MaxLeaves = 512
	MaxSteps  = 8192
	MaxLocals = 8
)

// Value is the way to one value at one site, or the reason why there is none.
// Structs, arrays and choices are trees whose leaves are each read on their
// own, in order, so one that is partly optimised out still shows the rest.
type Value struct {
	Name   string
	Kind   Kind
	Format Format
	// Size is 1, 2, 4 or 8 for a scalar. For a String it is the capacity of a
	// char array, a bound on its Length, or 0 for a pointer.
	Size int
	// TypeName is for people: "const char *", "s32".
	TypeName    string
	Enumerators map[int64]string
	// Stride is the size of what a pointer points to, or 0 if that is not known.
	Stride int64
	// Class names the C++ class that a pointer points to, for a cast to a related one.
	Class string
	// Bits is the width of a bit-field, else 0.
	Bits int

	// Unavailable, if set, is shown in place of the value.
	Unavailable reason.Reason
	// Let is evaluated first, and holds for all that is read after it.
	Let  []Binding
	Expr Expr
	// Length gives the bytes of a String that does not end in NUL, or the
	// elements of an Array whose size is known only at run time. Members past
	// it are not read.
	Length  Expr
	Members []Value
	// Walked marks a Packed or a String whose Expr ends in the GoWalk that writes it.
	Walked bool
	// Cut marks a Struct or Array with more members than are read.
	Cut bool
	// Incidental marks a member that a traced hit shows, and that is left out
	// where hits are counted by value, since it would split every group.
	Incidental bool

	// NonNil, Count and AsText stand in for the value in "!= nil", in len() and
	// in a comparison with text. They are optional, and cannot use Let.
	NonNil, Count Expr
	AsText        *Value
}

// Binding gives one of MaxLocals locals a word, which Local then pushes. If
// Expr fails, so does every use of the local.
type Binding struct {
	Local int
	Expr  Expr
}

// IsScalar reports whether the value is one number.
func (v Value) IsScalar() bool { return v.Kind <= Float }

// IsText reports whether the value is a run of bytes.
func (v Value) IsText() bool { return v.Kind == String || v.Kind == CommandName }
