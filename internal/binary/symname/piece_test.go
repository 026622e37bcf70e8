package symname

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestOffshoots(t *testing.T) {
	for _, c := range []struct {
		symbol, origin, readable string
		how                      Offshoot
	}{
		{"f.part.0", "", "f.part.0", NoOffshoot},
		{"_Z1fi.__uniq.12", "", "f(int)", NoOffshoot},
		{"_Z1fP3._0", "", "f(._0*)", NoOffshoot},
		{"_ZN4a..b1f17h0123456789abcdefE", "", "a::b::f", NoOffshoot},
		{"_ZN4a..b1f17h0123456789abcdefE.novel", "_ZN4a..b1f17h0123456789abcdefE", "a::b::f.novel", Unknown},
		{"f.constprop.0._omp_fn.1", "f", "f.constprop.0._omp_fn.1", Outlined},
		{"_Z1fi._omp_fn.0", "_Z1fi", "f(int)._omp_fn", Outlined},
		{"f.omp_outlined_debug__.omp.reduction.reduction_func", "f", "f.omp_outlined_debug__.omp.reduction.reduction_func", Outlined},
		{"_Z4walki.resume", "_Z4walki", "walk(int).resume", Resumption},
		{"_Z4walkPZ4walkiE14_Z4walki.Frame.actor", "_Z4walki", "walk(int).actor", Resumption},
		{"_Z3mixi.resolver", "_Z3mixi", "mix(int).resolver", Resolver},
		{"_ZGVbN4v_f", "f", "_ZGVbN4v_f", Vectorized},
		{"f.avx2.1", "f", "f.avx2.1", Unknown},
	} {
		function, _ := Split(c.symbol)
		if origin, how := Origin(function); origin != c.origin || how != c.how || Readable(c.symbol) != c.readable {
			t.Errorf("%s is %s, offshoot %d of %q", c.symbol, Readable(c.symbol), how, origin)
		}
	}
}

func checkAnySuffixes(t interface{ Fatalf(string, ...any) }, symbol string) {
	function, piece := Split(symbol)
	if again, rest := Split(function); !strings.HasPrefix(symbol, function) || again != function || rest != Whole {
		t.Fatalf("%q splits into %q, and that into %q", symbol, function, again)
	}
	if owner := ColdOwner(symbol); (owner != symbol) != (piece == Cold) || !strings.HasPrefix(owner, function) {
		t.Fatalf("%q, piece %d, was moved from %q", symbol, piece, owner)
	}
	if origin, _ := Origin(function); !strings.Contains(function, origin) {
		t.Fatalf("%q comes from %q", function, origin)
	}
	Unqualified(function)
	ClosureOwner(function)
}

func TestAnySuffixes(t *testing.T) {
	words := rapid.SampledFrom([]string{"", "f", "_Z1fi", "_ZGV_", "_QP", "_RNC", "7f", "0", "cold", "part", "Frame", "actor", "x"})
	rapid.Check(t, func(t *rapid.T) { checkAnySuffixes(t, strings.Join(rapid.SliceOfN(words, 1, 6).Draw(t, "words"), ".")) })
}

func FuzzSuffixes(f *testing.F) {
	f.Add("_Z4walkPZ4walkiE14_Z4walki.Frame.actor.cold")
	f.Fuzz(func(t *testing.T, symbol string) { checkAnySuffixes(t, symbol) })
}
