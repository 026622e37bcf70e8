package render

import (
	"math"
	"testing"

	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/result"
)

func TestValuesInJSON(t *testing.T) {
	values := []result.Value{
		{Name: "i", Kind: fetch.Signed, Bits: math.MaxUint64},
		{Name: "p", Kind: fetch.Hex, Bits: 255},
		{Name: "f", Kind: fetch.Float, Size: 4, Bits: uint64(math.Float32bits(0.1))},
		{Name: "nan", Kind: fetch.Float, Size: 8, Bits: math.Float64bits(math.NaN())},
		{Name: "s", Kind: fetch.Struct, Members: []result.Value{
			{Name: "a", Kind: fetch.Array, Truncated: true, Members: []result.Value{{Kind: fetch.Bool, Bits: 1}, {Unavailable: reason.OptimizedOut.Because("gone")}}},
		}},
	}
	got := string(appendCaveats(append(AppendJSONObject(nil, values), ' '), values))
	if want := `{"i":-1,"p":"0xff","f":0.1,"nan":"NaN","s":{"a":[true,null]}} "unavailable":{"s.a[1]":"gone"},"unavailable_codes":{"s.a[1]":"optimized_out"},"truncated":["s.a"]`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
