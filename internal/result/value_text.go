package result

import (
	"encoding/hex"
	"math"
	"strconv"
	"time"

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
	case v.Kind == fetch.Nothing:
		return append(out, "nil"...)
	case v.Format == fetch.Variant:
		return v.appendVariant(out)
	case v.Format == fetch.Interface:
		return v.appendInterface(out)
	case v.Format == fetch.Duration:
		return append(out, time.Duration(v.Bits).String()...)
	case v.TimeText() != "":
		return strconv.AppendQuote(out, v.TimeText())
	case v.Format == fetch.Map:
		return v.appendMap(out)
	case v.Format == fetch.HexDigits && len(v.Text) > 0:
		out = hex.AppendEncode(out, v.Text)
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

// appendVariant writes None, Some(5) or Move{x=1, y=2}.
func (v *Value) appendVariant(out []byte) []byte {
	if len(v.Members) == 1 {
		return escape.Append(out, v.Members[0].Text)
	}
	return AppendTyped(out, v.Members[0].Text, &v.Members[1])
}

// appendMap writes {"a": 1, "b": 2}, and the size if that is not all.
func (v *Value) appendMap(out []byte) []byte {
	size, entries := &v.Members[0], &v.Members[1]
	if entries.Unavailable.IsSet() {
		return entries.AppendText(out)
	}
	out = append(out, '{')
	for i := range entries.Members {
		if i > 0 {
			out = append(out, ", "...)
		}
		if entry := &entries.Members[i]; len(entry.Members) == 2 && !entry.Unavailable.IsSet() {
			out = entry.Members[1].AppendText(append(entry.Members[0].AppendText(out), ": "...))
		} else {
			out = entry.AppendText(out)
		}
	}
	out = append(out, '}')
	if entries.Truncated {
		out = append(size.AppendText(append(out, "...("...)), " in all)"...)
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
