package result

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"utrace/internal/fetch"
	"utrace/internal/reason"
)

// Value is something read from the target.
type Value struct {
	Name string
	Kind fetch.Kind
	// Bits is a scalar: an integer extended to 64 bits, or a float of Size bytes.
	Bits uint64
	Size int
	// Enumerator is the name of an enum's value, if it has one.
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

// appendKey writes bytes that are the same for equal lists of values, and differ for others.
func appendKey(key []byte, values []Value) []byte {
	key = binary.AppendUvarint(key, uint64(len(values)))
	for i := range values {
		v := &values[i]
		key = binary.BigEndian.AppendUint64(append(key, byte(v.Kind)), v.Bits)
		for _, text := range [...]string{v.Name, v.Enumerator, v.Unavailable.Text, string(v.Text)} {
			key = append(binary.AppendUvarint(key, uint64(len(text))), text...)
		}
		if v.Truncated {
			key = append(key, '+')
		}
		key = appendKey(append(key, 0), v.Members)
	}
	return key
}
