package render

import (
	"math"
	"strconv"

	"utrace/internal/fetch"
	"utrace/internal/result"
)

// AppendValues writes values as NAME=VALUE words, safe for a terminal.
func AppendValues(out []byte, values []result.Value) []byte {
	return appendList(out, values, " ", true)
}

func appendList(out []byte, values []result.Value, separator string, named bool) []byte {
	for i := range values {
		if i > 0 {
			out = append(out, separator...)
		}
		if named {
			out = append(appendEscaped(out, []byte(values[i].Name), false), '=')
		}
		out = appendValue(out, &values[i])
	}
	return out
}

func appendValue(out []byte, v *result.Value) []byte {
	switch {
	case v.Unavailable.IsSet():
		return append(appendEscaped(append(out, '<'), []byte(v.Unavailable.Text), false), '>')
	case v.Enumerator != "":
		return appendEscaped(out, []byte(v.Enumerator), false)
	case v.Kind == fetch.String || v.Kind == fetch.CommandName:
		out = append(appendEscaped(append(out, '"'), v.Text, true), '"')
	case v.Kind == fetch.Struct:
		out = append(appendList(append(out, '{'), v.Members, ", ", true), '}')
	case v.Kind == fetch.Array:
		out = append(appendList(append(out, '['), v.Members, ", ", false), ']')
	default:
		out = appendScalar(out, v)
	}
	if v.Truncated {
		out = append(out, "..."...)
	}
	return out
}

func appendScalar(out []byte, v *result.Value) []byte {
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
