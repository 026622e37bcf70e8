package fetch

import "utrace/internal/reason"

// Kind says how a value is read and shown.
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
)

// Limits on what one site reads.
const (
	MaxLeaves = 512
	MaxSteps  = 8192
)

// Value is the way to one value at one site, or the reason why there is none.
// Structs and arrays are trees whose leaves are each read on their own, so one
// that is partly optimised out still shows the rest.
type Value struct {
	Name string
	Kind Kind
	// Size is 1, 2, 4 or 8 for a scalar. For a String it is the capacity of a
	// char array, or 0 for a pointer.
	Size int
	// TypeName is for people: "const char *", "s32".
	TypeName    string
	Enumerators map[int64]string

	// Unavailable, if set, is shown in place of the value.
	Unavailable reason.Reason
	Expr        Expr
	// Length gives the bytes of a String that does not end in NUL, or the
	// elements of an Array whose size is known only at run time.
	Length  Expr
	Members []Value
	// Cut marks a Struct or Array with more members than are read.
	Cut bool
}

// IsScalar reports whether the value is one number.
func (v Value) IsScalar() bool { return v.Kind <= Float }
