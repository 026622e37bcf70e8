package fetch

import "reflect"

// GoProgram is what the GoWalk steps in one file refer to.
type GoProgram struct {
	// Types has every type that an interface may hold.
	Types []*GoType
	Walks []GoWalkPlan
}

// GoWalkKind is what a GoWalk step does with the two words that it is given.
type GoWalkKind uint8

// The last leaves an address; the others end the Expr of a value.
const (
	GoInterface  GoWalkKind = iota // the words are an interface, which is read as a Packed
	GoErrorText                    // the same, for the text of its error, as a String
	GoValueAt                      // the first is the address of a Type, which is read as a Packed
	GoHeldValue                    // the first is itself a value of Type, such as a map
	GoStringAt                     // the first is the address of a string, which is read as a String
	GoMapElement                   // the first is a map of Type, and the second an integer key
)

// GoWalkPlan is a way through memory that the program's own types lead.
type GoWalkPlan struct {
	Kind GoWalkKind
	Type *GoType
	// TextKey is the key of a GoMapElement if the map's keys are strings.
	TextKey string
	// Brief reads less, for a value that is one part of many.
	Brief bool
}

// MaxGoMapSearch is the number of a map's entries among which a key is sought.
const MaxGoMapSearch = 1024

// IsScalar reports whether a value is shown as one number. So are pointers, channels and functions.
func (t *GoType) IsScalar() bool {
	switch t.Kind {
	case reflect.Pointer, reflect.UnsafePointer, reflect.Chan, reflect.Func:
		return true
	case reflect.Map:
		return t.Map == nil
	}
	return t.Kind >= reflect.Bool && t.Kind <= reflect.Float64
}

// Scalar is how such a type is read, less the way to it.
func (t *GoType) Scalar() Value {
	v := Value{Kind: Hex, Size: int(t.Size), TypeName: t.Path}
	switch {
	case t.Kind == reflect.Bool:
		v.Kind = Bool
	case t.Kind <= reflect.Int64:
		v.Kind = Signed
	case t.Kind <= reflect.Uintptr:
		v.Kind = Unsigned
	case t.Kind <= reflect.Float64:
		v.Kind = Float
	}
	v.Format = GoFormat(t.Path)
	return v
}

// GoFormat is that of a type with this name.
func GoFormat(typeName string) Format {
	switch typeName {
	case "time.Time":
		return Time
	case "time.Duration":
		return Duration
	}
	return Plain
}
