package symname

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"utrace/internal/spec"
)

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		symbol, function string
		piece            Piece
	}{
		{"f", "f", Whole},
		{"f.lto_priv.0", "f", Whole},
		{"f.__uniq.123.llvm.456", "f", Whole},
		{"f.constprop.0.isra.0", "f", Clone},
		{"f.part.0.isra.0", "f", Tail},
		{"f.part.0.cold", "f", Cold},
		{"f.cold.1", "f", Cold},
		{"f._omp_fn.0", "f._omp_fn", Whole},
		{"_ZN4a..b1f17h0123456789abcdefE.llvm.12", "_ZN4a..b1f17h0123456789abcdefE", Whole},
		{"f.avx2", "f.avx2", Whole},
		{".cold", ".cold", Whole},
		{"f.13.extracted", "f", Tail},
		{"f.specialized.1.__part.2", "f", Cold},
		{"f.llvm.7.warm", "f", Cold},
		{"f.cfi", "f", Whole},
		{"_Z1fi.resume.cold", "_Z1fi.resume", Cold},
	} {
		if function, piece := Split(c.symbol); function != c.function || piece != c.piece {
			t.Errorf("Split(%s) = %s, %d; want %s, %d", c.symbol, function, piece, c.function, c.piece)
		}
	}
}

func TestRank(t *testing.T) {
	const (
		method   = "_ZNK4shop4Cart5totalEPKc" // shop::Cart::total(char const*) const
		template = "_ZN4shop5twiceIiEET_S1_"  // int shop::twice<int>(int)
		appends  = "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKc"
		legacy   = "_ZN5names4shop3pay17h0123456789abcdefE"
	)
	for _, c := range []struct {
		pattern, symbol string
		want            Rank
	}{
		{"total", method, NoMatch},
		{"Cart::total", method, NoMatch},
		{"shop::Cart::tot", method, NoMatch},
		{"shop::Cart::total(int)", method, NoMatch},
		{method, method, BySymbol},
		{"shop::Cart::total(char const*) const", method, ByReadableName},
		{"shop::Cart::total(const char *) const", method, ByReadableName},
		{"shop::Cart::total(char const*)", method, ByShortName},
		{"shop::Cart::total", method, ByShortName},
		{"shop::*", method, ByGlob},
		{"*::total", method, ByGlob},
		{"*::total(char*", method, ByGlob},
		{"_ZNK4shop*", method, ByGlob},
		{"shop::twice<int>(int)", template, ByReadableName},
		{"shop::twice<int>", template, ByShortName},
		{"shop::twice<long>", template, NoMatch},
		{"std::string::append", appends, ByShortName},
		{"std::__cxx11::basic_string::append", appends, ByShortName},
		{"operator new", "_Znwm", ByShortName},
		{"names::shop::pay", legacy, ByShortName},
		{"names::shop::pay::h0123456789abcdef", legacy, ByShortName},
		{"names::shop::pay::h1123456789abcdef", legacy, NoMatch},
		{"int shop::twice<int>(int)", template, ByShortName},
		{"shop::label[abi:cxx11]()", "_ZN4shop5labelB5cxx11Ev", ByReadableName},
		{"main.(*T).Get", "main.(*T).Get", BySymbol},
		{"main.(*T).Get", "main.(*BigT).Get", ByGlob},
		{"main.Map[...]", "main.Map[go.shape.[]int]", ByReadableName},
		{"main.Map", "main.Map[go.shape.int]", ByShortName},
		{"main.Map", "main.Map[go.shape.int].func1", NoMatch},
	} {
		if got := NewMatcher(spec.Glob(c.pattern)).Rank(c.symbol); got != c.want {
			t.Errorf("%s on %s: rank %d, want %d", c.pattern, c.symbol, got, c.want)
		}
	}
}

func TestCompareAliases(t *testing.T) {
	if CompareAliases("malloc", false, "__libc_malloc", false) >= 0 || CompareAliases("a", true, "longer", false) <= 0 {
		t.Error("the public name does not come first")
	}
}

func checkNamesItself(t interface{ Fatalf(string, ...any) }, symbol string) {
	for _, name := range []string{Readable(symbol), Short(symbol), GoPrinted(symbol)} {
		NewMatcher(spec.Glob(name)).Rank(symbol)
	}
	if function, _ := Split(symbol); !strings.HasPrefix(symbol, function) {
		t.Fatalf("Split(%q) = %q", symbol, function)
	}
}

func TestDamagedSymbols(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkNamesItself(t, rapid.StringMatching(`(_Z|_R|_ZN)?([0-9A-Za-z_.<>\[\]]|const |\()*`).Draw(t, "symbol"))
	})
}

func FuzzSymbols(f *testing.F) {
	f.Add("_ZN4shop5twiceIiEET_S1_.isra.0")
	f.Add("_RINvNtCs1_5names4shop5twicehEB4_")
	f.Add("main.(*list[go.shape.int]).Push")
	f.Fuzz(func(t *testing.T, symbol string) { checkNamesItself(t, symbol) })
}
