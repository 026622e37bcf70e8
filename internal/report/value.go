package report

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"utrace/internal/fetch"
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
	Unavailable string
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

// AppendValues writes values as NAME=VALUE words, safe for a terminal.
func AppendValues(out []byte, values []Value) []byte {
	return appendList(out, values, " ", true)
}

func appendList(out []byte, values []Value, separator string, named bool) []byte {
	for i := range values {
		if i > 0 {
			out = append(out, separator...)
		}
		if named {
			out = append(appendEscaped(out, []byte(values[i].Name), false), '=')
		}
		out = values[i].appendText(out)
	}
	return out
}

func (v *Value) appendText(out []byte) []byte {
	switch {
	case v.Unavailable != "":
		return append(appendEscaped(append(out, '<'), []byte(v.Unavailable), false), '>')
	case v.Enumerator != "":
		return appendEscaped(out, []byte(v.Enumerator), false)
	case v.Kind == fetch.String || v.Kind == fetch.CommandName:
		out = append(appendEscaped(append(out, '"'), v.Text, true), '"')
	case v.Kind == fetch.Struct:
		out = append(appendList(append(out, '{'), v.Members, ", ", true), '}')
	case v.Kind == fetch.Array:
		out = append(appendList(append(out, '['), v.Members, ", ", false), ']')
	default:
		out = v.appendScalar(out)
	}
	if v.Truncated {
		out = append(out, "..."...)
	}
	return out
}

func (v *Value) appendScalar(out []byte) []byte {
	switch v.Kind {
	case fetch.Signed:
		return strconv.AppendInt(out, int64(v.Bits), 10)
	case fetch.Hex:
		return strconv.AppendUint(append(out, "0x"...), v.Bits, 16)
	case fetch.Bool:
		return strconv.AppendBool(out, v.Bits != 0)
	case fetch.Float:
		format := byte('f')
		if size := math.Abs(v.float()); size != 0 && (size < 1e-6 || size >= 1e21) {
			format = 'e'
		}
		return strconv.AppendFloat(out, v.float(), format, -1, v.Size*8)
	default:
		return strconv.AppendUint(out, v.Bits, 10)
	}
}

func (v *Value) float() float64 {
	if v.Size == 4 {
		return float64(math.Float32frombits(uint32(v.Bits)))
	}
	return math.Float64frombits(v.Bits)
}
