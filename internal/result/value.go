package result

import (
	"bytes"
	"math"
	"slices"

	"utrace/internal/fetch"
	"utrace/internal/reason"
)

// Value is something read from the target.
type Value struct {
	Name   string
	Kind   fetch.Kind
	Format fetch.Format
	// Bits is a scalar: an integer extended to 64 bits, or a float of Size bytes.
	Bits uint64
	Size int
	// Process is the one in which a Symbolic value is an address, or 0.
	Process uint32
	// Enumerator is the name of an enum's value or of an address, if it has one.
	Enumerator  string
	Text        []byte
	Members     []Value
	Truncated   bool
	Unavailable reason.Reason
}

// CloneValues copies values out of the buffers that they were decoded from.
func CloneValues(values []Value) []Value {
	values = slices.Clone(values)
	for i := range values {
		values[i].Text = bytes.Clone(values[i].Text)
		values[i].Members = CloneValues(values[i].Members)
	}
	return values
}

// Float is the number of a value whose Kind is Float.
func (v *Value) Float() float64 {
	if v.Size == 4 {
		return float64(math.Float32frombits(uint32(v.Bits)))
	}
	return math.Float64frombits(v.Bits)
}
