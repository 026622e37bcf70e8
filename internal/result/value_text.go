package result

import (
	"math"
	"strconv"

	"utrace/internal/escape"
	"utrace/internal/fetch"
)

// AppendValues writes values as NAME=VALUE words, safe for a terminal. This text is
// also what tells groups apart, so values that differ must not read the same.
func AppendValues(out []byte, values []Value) []byte {
	return appendList(out, values, " ", true)
}

func appendList(out []byte, values []Value, separator string, named bool) []byte {
	for i := range values {
		if i > 0 {
			out = append(out, separator...)
		}
		if named {
			out = append(escape.Append(out, []byte(values[i].Name)), '=')
		}
		out = values[i].AppendText(out)
	}
	return out
}

// AppendText writes the value without its name.
func (v *Value) AppendText(out []byte) []byte {
	switch {
	case v.Unavailable.IsSet():
		return append(escape.Append(append(out, '<'), []byte(v.Unavailable.Text)), '>')
	case v.Enumerator != "":
		return escape.Append(out, []byte(v.Enumerator))
	case v.Kind == fetch.String || v.Kind == fetch.CommandName:
		out = escape.AppendQuoted(out, v.Text)
	case v.Kind == fetch.Struct:
		out = append(appendList(append(out, '{'), v.Members, ", ", true), '}')
	case v.Kind == fetch.Array:
		out = append(appendList(append(out, '['), v.Members, ", ", false), ']')
	default:
		out = v.AppendScalar(out)
	}
	if v.Truncated {
		out = append(out, "..."...)
	}
	return out
}

// AppendScalar writes a number or a bool.
func (v *Value) AppendScalar(out []byte) []byte {
	switch v.Kind {
	case fetch.Signed:
		return strconv.AppendInt(out, int64(v.Bits), 10)
	case fetch.Hex:
		return strconv.AppendUint(append(out, "0x"...), v.Bits, 16)
	case fetch.Bool:
		return strconv.AppendBool(out, v.Bits != 0)
	case fetch.Float:
		format := byte('f')
		if size := math.Abs(v.Float()); size != 0 && (size < 1e-6 || size >= 1e21) {
			format = 'e'
		}
		return strconv.AppendFloat(out, v.Float(), format, -1, v.Size*8)
	default:
		return strconv.AppendUint(out, v.Bits, 10)
	}
}
