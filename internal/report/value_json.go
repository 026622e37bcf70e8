package report

import (
	"math"
	"slices"
	"strconv"

	"utrace/internal/fetch"
)

// AppendJSONObject writes values as one JSON object.
func AppendJSONObject(out []byte, values []Value) []byte {
	out = append(out, '{')
	for i := range values {
		out = values[i].appendJSON(append(appendJSONString(appendComma(out), values[i].Name), ':'))
	}
	return append(out, '}')
}

func (v *Value) appendJSON(out []byte) []byte {
	switch {
	case v.Unavailable != "":
		return append(out, "null"...)
	case v.Enumerator != "":
		return appendJSONString(out, v.Enumerator)
	case v.Kind == fetch.String || v.Kind == fetch.CommandName:
		return appendJSONString(out, v.Text)
	case v.Kind == fetch.Struct:
		return AppendJSONObject(out, v.Members)
	case v.Kind == fetch.Array:
		out = append(out, '[')
		for i := range v.Members {
			out = v.Members[i].appendJSON(appendComma(out))
		}
		return append(out, ']')
	case v.Kind == fetch.Hex, v.Kind == fetch.Float && (math.IsNaN(v.float()) || math.IsInf(v.float(), 0)):
		return append(v.appendScalar(append(out, '"')), '"')
	}
	return v.appendScalar(out)
}

// appendCaveats writes the "unavailable" and "truncated" keys of values.
func appendCaveats(out []byte, values []Value) []byte {
	out = append(out, `"unavailable":{`...)
	out = appendFlagged(out, values, "", false, func(out []byte, path string, v *Value) []byte {
		if v.Unavailable == "" {
			return out
		}
		return appendJSONString(append(appendJSONString(appendComma(out), path), ':'), v.Unavailable)
	})
	out = append(out, `},"truncated":[`...)
	out = appendFlagged(out, values, "", false, func(out []byte, path string, v *Value) []byte {
		if !v.Truncated {
			return out
		}
		return appendJSONString(appendComma(out), path)
	})
	return append(out, ']')
}

// appendFlagged calls write for each value that has a caveat, with its path.
func appendFlagged(out []byte, values []Value, parent string, indexed bool, write func([]byte, string, *Value) []byte) []byte {
	for i := range values {
		v := &values[i]
		if v.Unavailable == "" && !v.Truncated && len(v.Members) == 0 {
			continue
		}
		path := v.Name
		if indexed {
			path = parent + "[" + strconv.Itoa(i) + "]"
		} else if parent != "" {
			path = parent + "." + v.Name
		}
		if out = write(out, path, v); v.Unavailable == "" {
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

func hasCaveats(values []Value) bool {
	return slices.ContainsFunc(values, func(v Value) bool { return v.Unavailable != "" || v.Truncated || hasCaveats(v.Members) })
}
