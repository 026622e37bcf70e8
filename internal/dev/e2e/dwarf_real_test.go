package e2e

import (
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

type varsRow struct {
	Site, File, Inlined string
	Address             int64
	Line                int
	Vars                []struct {
		Name, Type, Reason string
		Available          bool
	}
}

// TestRealProgramsEqualGDB stops at seeded statements of Debian's own builds. It
// probes addresses, because gdb cannot tell apart statements that share one.
func TestRealProgramsEqualGDB(t *testing.T) {
	t.Parallel()
	t.Run("glibc", func(t *testing.T) {
		t.Parallel()
		libc := fixture.Copy(t, "/lib/x86_64-linux-gnu/libc.so.6")
		program := fixture.Build(t, fixture.Program{Sources: []string{"dwarf/libc_user.c"}, Flags: []string{"-fno-builtin"}})
		compareRunning(t, libc, "qsort", []string{"LD_BIND_NOW=1", "LD_LIBRARY_PATH=" + filepath.Dir(libc)}, []string{program},
			"_int_malloc", "_int_free", "msort_with_tmp", "__printf_fp_l", "__offtime", "parse_bracket_exp", "re_search_internal", "build_trtable")
	})
	t.Run("python3.11d", func(t *testing.T) {
		t.Parallel()
		python := fixture.Copy(t, "/usr/bin/python3.11d")
		script := "sorted(str(7**90 // 3**40).replace('1', 'xy').split('2')); round(2.675, 2); '%5d %s' % (3, 'a'); pow(3, 999, 1009)"
		compareRunning(t, python, "PyList_Append", []string{"PYTHONHASHSEED=0"}, []string{python, "-S", "-c", script},
			"x_divrem", "long_pow", "long_to_decimal_string_internal", "binarysort", "_Py_dg_dtoa", "unicode_format_arg_parse", "compiler_call_helper")
	})
}

func compareRunning(t *testing.T, target, anchor string, env, command []string, functions ...string) {
	const hitsCompared, longestText = 3, 200
	probes := sampleStatements(t, target, anchor, functions)
	// With one environment and no randomisation, even unset variables repeat.
	wrapper := slices.Concat([]string{"env", "-i"}, env)
	traced := slices.Concat([]string{"--buffer", "64M", "--", "setarch", "-R"}, wrapper, command)
	got, reasons := traceProbes(t, target, probes, traced...)
	again, _ := traceProbes(t, target, probes, traced...)
	var hit []gdbProbe
	var numbers []int
	for i, probe := range probes {
		if len(got[i]) > 0 {
			probe.Values = slices.Sorted(maps.Keys(got[i][0]))
			hit, numbers = append(hit, probe), append(numbers, i)
		}
	}
	want := askGDB(t, hit, []string{"MAX_HITS=" + strconv.Itoa(hitsCompared), "WRAPPER=" + strings.Join(wrapper, " ")}, command...)
	compared, unread := 0, map[string]int{}
	for j, i := range numbers {
		if len(want[j]) != min(hitsCompared, len(got[i])) {
			t.Fatalf("%s: %d hits; gdb has %d", probes[i].point, len(got[i]), len(want[j]))
		}
		for n, values := range want[j] {
			ours, repeated := leavesOf("", got[i][n], map[string]string{}), leavesOf("", again[i][n], map[string]string{})
			for name, theirs := range leavesOf("", values, map[string]string{}) {
				_, isVariable := values[name]
				value, read := ours[name]
				switch reason := reasons[probes[i].point+" "+name]; {
				case !isVariable || value != repeated[name] || strings.Contains(reason, "vector"):
				case !read:
					unread[name+": "+reason]++
				case value[:min(len(value), longestText)] != theirs[:min(len(theirs), longestText)]:
					t.Errorf("%s, hit %d: %s is %q; gdb has %q", probes[i].point, n, name, value, theirs)
				default:
					compared++
				}
			}
		}
	}
	missed := 0
	for _, count := range unread {
		missed += count
	}
	t.Logf("at %d sites, %d values equal gdb's; %d that it reads are unavailable: %v", len(hit), compared, missed, unread)
	if compared < 1000 || missed*20 > compared+missed {
		t.Error("want at least 1,000 values, and 95% of gdb's")
	}
}

// sampleStatements spells addresses for gdb as distances from the function anchor.
func sampleStatements(t *testing.T, target, anchor string, functions []string) []gdbProbe {
	const perFunction = 25
	origin := decodeLines[varsRow](t, run(t, "vars", "-j", "--no-inlines", target+":"+anchor).mustSucceed(t).Stdout)[0].Address
	random := rand.New(rand.NewPCG(1, 2))
	var probes []gdbProbe
	for _, function := range functions {
		lines := decodeLines[linesRow](t, run(t, "lines", "-j", target+":"+function).mustSucceed(t).Stdout)
		lines = slices.DeleteFunc(lines, func(row linesRow) bool { return !row.Probeable || row.Relative == 0 })
		var points []string
		for _, i := range random.Perm(len(lines))[:min(perFunction, len(lines))] {
			points = append(points, target+":"+function+":"+strconv.Itoa(lines[i].Relative))
		}
		for _, event := range decodeLines[struct{ Sites []struct{ Address int64 } }](t, run(t, append([]string{"list", "-j", "--no-move"}, points...)...).mustSucceed(t).Stdout) {
			address := event.Sites[0].Address
			probe := gdbProbe{"*((char *)&" + anchor + " + " + strconv.FormatInt(address-origin, 10) + ")", []string{"$vars"}, "0x" + strconv.FormatInt(address, 16)}
			if !slices.ContainsFunc(probes, func(other gdbProbe) bool { return other.point == probe.point }) {
				probes = append(probes, probe)
			}
		}
	}
	return probes
}

// Debian's python3.11 is optimised at link time, which leaves a file with two paths.
func TestLinkTimeOptimizedProgram(t *testing.T) {
	t.Parallel()
	python := fixture.Copy(t, "/usr/bin/python3.11")
	const script = "import sys\nfor _ in range(int(sys.argv[1])): [3, 1, 2].sort(reverse=True)"
	lines := decodeLines[linesRow](t, run(t, "lines", "-j", python+":list_sort_impl").mustSucceed(t).Stdout)
	lines = slices.DeleteFunc(lines, func(row linesRow) bool { return !row.Probeable || row.Relative == 0 })
	probes := []string{"-e", "call=" + python + ":list_sort_impl", "-e", "line=" + python + ":listobject.c:" + strconv.Itoa(lines[3].Line)}
	few := statJSON(t, append(probes, "--", python, "-S", "-c", script, "1")...)
	more := statJSON(t, append(probes, "--", python, "-S", "-c", script, "8")...)
	for _, event := range []string{"call", "line"} {
		if extra := more[event].Count - few[event].Count; extra != 7 {
			t.Errorf("%s: %d more hits for 7 more sorts", event, extra)
		}
	}
}
