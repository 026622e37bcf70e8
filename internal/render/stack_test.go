package render

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"utrace/internal/result"
)

// The second round finds some stacks in the cache, and others dropped from it.
func TestCachedStacksReadAsFreshOnes(t *testing.T) {
	shared := &result.Frame{Function: strings.Repeat("long", mostCachedStackBytes/40)}
	var hits []*result.Hit
	for i := range 15 {
		hits = append(hits, &result.Hit{Stack: &result.Stack{Frames: []*result.Frame{{Function: strconv.Itoa(i)}, shared}}})
	}
	for name, fresh := range map[string]func() HitFormat{
		"text": func() HitFormat { return &TextLines{} },
		"json": func() HitFormat { return &JSONLines{} },
		"csv":  func() HitFormat { return &CSVLines{} },
	} {
		writer := fresh()
		for _, hit := range slices.Concat(hits, hits[12:], hits[:2]) {
			if !slices.Equal(writer.AppendHit(nil, hit), fresh().AppendHit(nil, hit)) {
				t.Errorf("%s: the stack of %s has changed", name, hit.Stack.Frames[0].Function)
			}
		}
	}
}
