package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

// The corpus checks the counts of these programs under many compilers and flags.
func piecesFixture(t *testing.T, compiler, source string, flags ...string) string {
	t.Helper()
	return fixture.Build(t, fixture.Program{Compiler: compiler, Sources: []string{"pieces/" + source}, Flags: flags})
}

// statWithNotes returns what a run says beside its numbers.
func statWithNotes(t *testing.T, args ...string) (map[string]statRow, string) {
	t.Helper()
	report, rest := runJSON(t, "stat", args...)
	rest.mustSucceed(t)
	return parseStat(t, report), report + rest.Stderr
}

func argumentTexts(rows []traceRow, name string) (values []string) {
	for _, row := range rows {
		values = append(values, fmt.Sprint(row.Args[name]))
	}
	return values
}

func TestUnknownPiecesMakeTheCountPartial(t *testing.T) {
	t.Parallel()
	program := piecesFixture(t, "g++", "strangers.cc", "-O1")
	var args []string
	for _, name := range []string{"plain", "mangled", "scalar", "plain.novel", "mangled.novel", "mangled(int).novel"} {
		args = append(args, "-e", "strangers:"+name)
	}
	rows, notes := statWithNotes(t, append(args, "--", program)...)
	if strings.Contains(notes, "shares code") {
		t.Errorf("cold parts at one address are no shared function:\n%s", notes)
	}
	for name, cause := range map[string]string{"plain": "unknown suffix", "mangled": "unknown suffix", "scalar": "several calls"} {
		if row := rows["strangers:"+name]; row.Count != 3 || row.Status != "partial" || !strings.Contains(row.Reason, cause) {
			t.Errorf("%s: %+v; want 3, and partial because of %q", name, row, cause)
		}
	}
	for _, name := range []string{"plain.novel", "mangled.novel", "mangled(int).novel"} {
		wantCount(t, rows, "strangers:"+name, 5)
	}
}

func TestCoroutinesCountOnceAndSayWhatIsTimed(t *testing.T) {
	t.Parallel()
	for compiler, rest := range map[string]string{"g++": "walk(int).actor", "clang++-19": "walk(int).resume"} {
		program := piecesFixture(t, compiler, "coroutines.cc", "-std=c++20", "-O2", "-g")
		rows, notes := statWithNotes(t, "--latency", "--no-inlines", "-e", "coroutines:walk*", "--", program)
		wantCount(t, rows, "coroutines:walk(int)", 5)
		if !strings.Contains(notes, "is a coroutine") || !strings.Contains(notes, rest+" does the rest") {
			t.Errorf("%s: no note names %s:\n%s", compiler, rest, notes)
		}
		// Each walk is resumed once more than it has steps, which are 3 to 7.
		if row := rows["coroutines:"+rest]; row.Count < 30 {
			t.Errorf("%s: %s is %+v", compiler, rest, row)
		}
		calls, _ := traceJSON(t, "-e", "coroutines:walk steps first=$arg1", "--", program)
		want := []string{"3", "4", "5", "6", "7"}
		if !slices.Equal(argumentTexts(calls, "steps"), want) || !slices.Equal(argumentTexts(calls, "first"), want) {
			t.Errorf("%s: walk was called with %+v", compiler, calls)
		}
	}
}

func TestFunctionsInPiecesKeepTheirTypes(t *testing.T) {
	t.Parallel()
	optimized := []string{"pieces/optimized.c", "pieces/optimized_other.c"}
	for _, c := range []struct {
		function, parameter string
		program             fixture.Program
	}{
		{"sum_below", "limit", fixture.Program{Compiler: "g++", Sources: []string{"pieces/openmp.c"}, Flags: []string{"-fopenmp"}}},
		{"checked", "value", fixture.Program{Sources: optimized}},
		{"checked", "value", fixture.Program{Sources: optimized, Flags: []string{"-flto"}}},
		{"guarded", "value", fixture.Program{Compiler: "clang-19", Sources: optimized, Flags: []string{"-fbasic-block-sections=all"}}},
	} {
		c.program.Flags = append(c.program.Flags, "-O2", "-g")
		program := fixture.Build(t, c.program)
		probe := program + ":" + c.function + "%return $params $arg1 $retval"
		listing := run(t, "list", "-j", "--no-inlines", probe).mustSucceed(t).Stdout
		for _, name := range []string{c.parameter, "arg1", "retval"} {
			if !strings.Contains(listing, `{"name":"`+name+`","type":"int"}`) {
				t.Errorf("%v: %s is no int in\n%s", c.program, name, listing)
			}
		}
	}
}

func TestFoldedFunctionsAreNamedAndKeepTheirParameters(t *testing.T) {
	t.Parallel()
	for _, linker := range []string{"lld", "mold"} {
		program := piecesFixture(t, "clang-19", "folded.c", "-O2", "-g", "-ffunction-sections", "-fuse-ld="+linker, "-Wl,--icf=all")
		rows, notes := statWithNotes(t, "-e", "folded:raise_flag", "--", program)
		if rows["folded:raise_flag"].Count != 4+9 || !strings.Contains(notes, "raise_flag shares code with lower_flag") {
			t.Errorf("%s: %s", linker, notes)
		}
		want := []string{"0", "1", "2", "3", "40", "41", "42", "43", "44", "45", "46", "47", "48"}
		for function, parameter := range map[string]string{"raise_flag": "height", "lower_flag": "depth"} {
			if calls, _ := traceJSON(t, "-e", "folded:"+function+" "+parameter, "--", program); !slices.Equal(argumentTexts(calls, parameter), want) {
				t.Errorf("%s: %s was called with %+v", linker, function, calls)
			}
		}
	}
	if _, notes := statWithNotes(t, "-e", "libc:malloc,libc:free,libc:open,libc:puts", "--", "true"); strings.Contains(notes, "shares code") {
		t.Errorf("a library's own spellings of a name are no other functions:\n%s", notes)
	}
}

func TestBareNamesLeadToQualifiedOnes(t *testing.T) {
	t.Parallel()
	cxx := piecesFixture(t, "g++", "qualified.cc", "-O1", "-g")
	for _, c := range []struct{ program, typed, meant string }{
		{cxx, "hidden", "(anonymous namespace)::hidden"},
		{cxx, "melted", "yard::melted"},
		{piecesFixture(t, "g++", "qualified.cc", "-O1"), "hidden", "(anonymous namespace)::hidden"},
		{piecesFixture(t, "rustc", "futures.rs", "--edition=2021", "-g"), "ring", "futures::bell::ring"},
		{piecesFixture(t, "gfortran", "qualified.f90", "-g"), "widen", "__shapes_MOD_widen"},
	} {
		refusal := run(t, "list", c.program+":"+c.typed).Stderr
		_, advice, _ := strings.Cut(strings.TrimSpace(refusal), "did you mean ")
		if !strings.Contains(advice, c.meant) {
			t.Fatalf("%s: %s", c.typed, refusal)
		}
		run(t, "list", c.program+":"+strings.TrimSuffix(advice, "?")).mustSucceed(t)
	}
}

func TestTimingAnAsyncFunctionSaysWhatIsTimed(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{{"--edition=2021", "-g"}, {"--edition=2021"}} {
		program := piecesFixture(t, "rustc", "futures.rs", flags...)
		_, notes := statWithNotes(t, "--latency", "-e", "futures:futures::load,futures:futures::bell::ring", "--", program)
		if !strings.Contains(notes, "futures::load only builds a future") || strings.Contains(notes, "ring only builds") {
			t.Errorf("%v: %s", flags, notes)
		}
	}
}
