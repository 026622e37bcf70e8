package render

import (
	"encoding/hex"
	"math"
	"slices"
	"strconv"

	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/result"
)

// AppendJSONObject writes values as one JSON object.
func AppendJSONObject(out []byte, values []result.Value) []byte {
	out = append(out, '{')
	for i := range values {
		out = appendValueJSON(append(appendJSONString(appendComma(out), values[i].Name), ':'), &values[i])
	}
	return append(out, '}')
}

func appendValueJSON(out []byte, v *result.Value) []byte {
	switch {
	case v.Unavailable.IsSet(), v.Kind == fetch.Nothing:
		return append(out, "null"...)
	case v.Format == fetch.HexDigits:
		return append(hex.AppendEncode(append(out, '"'), v.Text), '"')
	case v.Enumerator != "" && !hasSymbol(v):
		return appendJSONString(out, v.Enumerator)
	case v.Kind == fetch.String || v.Kind == fetch.CommandName:
		return appendJSONString(out, v.Text)
	case v.TimeText() != "":
		text := result.Value{Name: "text", Kind: fetch.String, Text: []byte(v.TimeText())}
		return AppendJSONObject(out, append(slices.Clip(v.Members), text))
	case v.Kind == fetch.Struct:
		return AppendJSONObject(out, v.Members)
	case v.Kind == fetch.Array:
		out = append(out, '[')
		for i := range v.Members {
			out = appendValueJSON(appendComma(out), &v.Members[i])
		}
		return append(out, ']')
	case v.Kind == fetch.Hex, v.Kind == fetch.Float && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return append(v.AppendScalar(append(out, '"')), '"')
	}
	return v.AppendScalar(out)
}

// appendCaveats writes the keys that go beside values: "unavailable",
// "unavailable_codes", "symbols" and "truncated".
func appendCaveats(out []byte, values []result.Value) []byte {
	out = appendReasons(append(out, `"unavailable":`...), values, func(r reason.Reason) string { return r.Text })
	if isEmpty := out[len(out)-2] == '{'; !isEmpty {
		out = append(out, `,"unavailable_codes":`...)
		out = appendReasons(out, values, func(r reason.Reason) string { return string(r.Code) })
	}
	if anyValue(values, hasSymbol) {
		out = append(appendFlagged(append(out, `,"symbols":{`...), values, "", false, appendSymbol), '}')
	}
	out = append(out, `,"truncated":[`...)
	out = appendFlagged(out, values, "", false, func(out []byte, path string, v *result.Value) []byte {
		if !v.Truncated {
			return out
		}
		return appendJSONString(appendComma(out), path)
	})
	return append(out, ']')
}

func hasSymbol(v *result.Value) bool { return v.Format == fetch.FunctionPointer && v.Enumerator != "" }

func appendSymbol(out []byte, path string, v *result.Value) []byte {
	if !hasSymbol(v) {
		return out
	}
	return appendJSONString(append(appendJSONString(appendComma(out), path), ':'), v.Enumerator)
}

// appendReasons writes an object with one part of the reason for each unavailable value, by its path.
func appendReasons(out []byte, values []result.Value, part func(reason.Reason) string) []byte {
	out = appendFlagged(append(out, '{'), values, "", false, func(out []byte, path string, v *result.Value) []byte {
		if !v.Unavailable.IsSet() {
			return out
		}
		return appendJSONString(append(appendJSONString(appendComma(out), path), ':'), part(v.Unavailable))
	})
	return append(out, '}')
}

// caveatWriter writes what there is to say of the value at path, if anything.
type caveatWriter func(out []byte, path string, v *result.Value) []byte

// appendFlagged calls write for each value that has a caveat, with its path.
func appendFlagged(out []byte, values []result.Value, parent string, indexed bool, write caveatWriter) []byte {
	for i := range values {
		v := &values[i]
		if !hasCaveat(v) && len(v.Members) == 0 {
			continue
		}
		path := v.Name
		if indexed {
			path = parent + "[" + strconv.Itoa(i) + "]"
		} else if parent != "" {
			path = parent + "." + v.Name
		}
		out = write(out, path, v)
		if !v.Unavailable.IsSet() {
			out = appendFlagged(out, v.Members, path, v.Kind == fetch.Array, write)
		}
	}
	return out
}

// appendComma separates an element from the one before it, if there is one.
func appendComma(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}

func hasCaveat(v *result.Value) bool { return v.Unavailable.IsSet() || v.Truncated || hasSymbol(v) }

func hasCaveats(values []result.Value) bool { return anyValue(values, hasCaveat) }

// anyValue looks at members too.
func anyValue(values []result.Value, test func(*result.Value) bool) bool {
	for i := range values {
		if test(&values[i]) || anyValue(values[i].Members, test) {
			return true
		}
	}
	return false
}
