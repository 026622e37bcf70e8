package suggest

import (
	"slices"
	"testing"
)

func TestNear(t *testing.T) {
	names := []string{"zalloc", "zhalloc", "zfree", "main", "shop::Cart::total", "zalloc"}
	for typed, want := range map[string][]string{
		"zaloc":  {"zalloc", "zhalloc"},
		"zfere":  {"zfree"},
		"MAIN":   {"main"},
		"total":  {"shop::Cart::total"},
		"socket": nil,
	} {
		if got := Near(typed, slices.Values(names)); !slices.Equal(got, want) {
			t.Errorf("Near(%s) = %v, want %v", typed, got, want)
		}
	}
}
