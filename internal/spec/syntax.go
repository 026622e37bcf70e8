package spec

import (
	"iter"

	"utrace/internal/fetch"
)

// Root is what a Value starts from.
type Root uint8

// The roots. Those from ProcessID on take no steps. The last three are sets,
// which take no name or type either.
const (
	Variable    Root = iota // Value.Identifier, which may hold "::"
	Argument                // $argN, with N in Value.Number
	Result                  // $retval
	Register                // %Identifier
	Symbol                  // @Identifier
	Error                   // $error
	Constant                // Literal, which is a Number
	Operation               // Operator, applied to its Operands
	Cast                    // (Identifier)Operands[0], where Identifier spells a type
	Length                  // len(Operands[0])
	After                   // after(Operands[0])
	ProcessID               // $pid
	ThreadID                // $tid
	GoroutineID             // $goid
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
	Literal    Literal
	Operator   Operator
	Operands   []Value
	// Steps are in the order in which they apply: *a->b is Arrow b, Dereference.
	Steps []Step
	// File, if set, is the TARGET that holds a Variable or Symbol.
	File string
	Type Type
}

// IsSet reports whether the value stands for several.
func (v Value) IsSet() bool { return v.Root >= Arguments }

// Inner yields the values that this one is directly computed from: its
// operands, its indexes and the count in its type.
func (v *Value) Inner() iter.Seq[*Value] {
	return func(yield func(*Value) bool) {
		for i := range v.Operands {
			if !yield(&v.Operands[i]) {
				return
			}
		}
		for _, step := range v.Steps {
			if step.Operand != nil && !yield(step.Operand) {
				return
			}
		}
		if v.Type.Count != nil {
			yield(v.Type.Count)
		}
	}
}

// Has reports whether test holds for the value or for any that it is computed from.
func (v Value) Has(test func(Value) bool) bool {
	if test(v) {
		return true
	}
	for inner := range v.Inner() {
		if inner.Has(test) {
			return true
		}
	}
	return false
}

// StepKind is the operator of a Step.
type StepKind uint8

// The operators.
const (
	Member      StepKind = iota // .Name
	Arrow                       // ->Name
	Index                       // [Number], or [Operand]
	Dereference                 // *
	AddressOf                   // &
	Displace                    // +Number(...): the memory that many bytes past a pointer; never on a Variable
	Assert                      // .(Name), a Go type assertion
	Key                         // ["Name"], an element of a map
)

// Step leads from one value to another.
type Step struct {
	Kind   StepKind
	Name   string
	Number int64
	// Operand is an index that is not a constant. Resolving compiles it into
	// Subscript, which is an integer of 8 bytes or a string, before it follows the step.
	Operand   *Value
	Subscript *fetch.Value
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
	Bytes
	HexDigits
	Symbolic
	Interface // two words that are a Go interface
)

// Type overrides how a value is read and shown.
type Type struct {
	Kind TypeKind
	// Size is in bytes, and 0 for a string.
	Size int
	// Length is N in TYPE[N], else 0. If N is a value, that is Count, and Length
	// is the most elements that are read.
	Length int
	Count  *Value
}

// Operator is the kind of a node in a Condition, or of an Operation.
type Operator uint8

// The first three join conditions, and those up to Matches compare. The rest
// are only for an Operation.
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
	Add
	Subtract
	Multiply
	Divide
	Remainder
	BitAnd
	BitOr
	BitXor
	ShiftLeft
	ShiftRight
	Negate
	Complement
	Identity // brackets that keep a TYPE apart from what is applied to them
	Ternary  // a ? b : c
)

// Condition is a tree of comparisons.
type Condition struct {
	Operator    Operator
	Left, Right *Condition
	Value       Value
	// IsImplied marks the "!= 0" of a value that stands alone.
	IsImplied bool
	// The right side is Literal or Other. A bare word is both, until types say
	// whether it is an enumerator, a text or a variable.
	Literal Literal
	Other   *Value
}

// LiteralKind is the form of a Literal.
type LiteralKind uint8

// The forms.
const (
	Number LiteralKind = iota
	Quoted
	Word // bare text: an enumerator, true, false, NULL, or a string
	NoLiteral
)

// Literal is a constant in a Condition.
type Literal struct {
	Kind LiteralKind
	// Text is a string with its escapes resolved, or a number as typed.
	Text string
}
