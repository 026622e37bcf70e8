package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"utrace/internal/dev/fixture"
)

type linesRow struct {
	File, Text     string
	Line, Relative int
	Probeable      bool
}

// A count must be right or, in the few cases where it cannot be, say so.
func TestLinesFireOncePerPass(t *testing.T) {
	eachBuild(t, "dwarf/passes.c", cCompilers, []string{"-g -O0", "-g -O2", "-g -O3 -funroll-loops"}, func(t *testing.T, program string) {
		want := map[string]int64{}
		var args []string
		for line := range strings.Lines(fixture.Tool(t, program)) {
			name, count, _ := strings.Cut(strings.TrimSpace(line), " ")
			if name == "late_return" && strings.Contains(t.Name(), "clang") {
				continue // which gives that line no row
			}
			want[name], _ = strconv.ParseInt(count, 10, 64)
			args = append(args, "-e", name+"="+program+":"+markedPoint(t, "dwarf/passes.c", name))
		}
		entries := map[string]int64{"triple": want["inlined"], "guarded": want["head"], "guarded:0": want["head"]}
		if strings.Contains(t.Name(), "gcc") {
			entries["guarded:1"] = want["head"]
		}
		if strings.Contains(t.Name(), "-O0") {
			entries["repeat weight"] = 20
		}
		for point, count := range entries {
			name := fmt.Sprintf("entry%d", len(want))
			want[name], args = count, append(args, "-e", name+"="+program+":"+point)
		}
		const rounds = 20
		report, rest := runJSON(t, "stat", append(args, "--", program)...)
		rest.mustSucceed(t)
		for _, row := range decodeLines[struct {
			Event string
			Count int64
			Notes []string
		}](t, report) {
			// All that clang may miss is two of the three turns of the unrolled loop.
			excused := strings.Contains(t.Name(), "clang") && row.Count == want[row.Event]-2*rounds || row.Event == "late_return"
			excused = excused && !strings.Contains(t.Name(), "-O0") && strings.Contains(fmt.Sprint(row.Notes), "approximate")
			if row.Count != want[row.Event] && !excused {
				t.Errorf("%s: counted %d, want %d; %v", row.Event, row.Count, want[row.Event], row.Notes)
			}
			delete(want, row.Event)
		}
		if len(want) > 0 {
			t.Errorf("no rows for %v", want)
		}
	})
}

func TestReshapedLinesAreExactOrSaySo(t *testing.T) {
	const source = "dwarf/reshaped.c"
	eachBuild(t, source+" dwarf/sink.c", cCompilers, []string{"-g -O0", "-g -O3"}, func(t *testing.T, program string) {
		optimized := strings.Contains(t.Name(), "-O3")
		for mark, passes := range map[string]int64{"vectorized": 1000, "formula": 1000, "merged": 250} {
			got := run(t, "stat", "-j", "-o", "-", "-e", "line="+program+":"+markedPoint(t, source, mark), "--", program)
			if optimized && strings.Contains(got.Stderr, "has no code") {
				continue
			}
			count := parseStat(t, got.mustSucceed(t).Stdout)["line"].Count
			if noted := strings.Contains(got.Stdout, "optimize"); noted != optimized || !noted && count != passes {
				t.Errorf("%s has %d passes, and the report is %s", mark, passes, got.Stdout)
			}
		}
	})
}

func TestPassesFixtureIsSplitAndCloned(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Sources: []string{"dwarf/passes.c"}, Flags: strings.Fields("-g -O3 -funroll-loops")})
	symbols := fixture.Tool(t, "nm", program)
	for _, piece := range []string{"guarded.part", "work.cold", "specialised.constprop"} {
		if !strings.Contains(symbols, piece) {
			t.Errorf("gcc made no %s, so the test of passes proves less than it should", piece)
		}
	}
}

func TestFormsOfLinePoints(t *testing.T) {
	t.Parallel()
	program := buildShop(t, "gcc", "-O2 -g")
	want := map[string]int64{
		"checkout:6": 8, "dwarf/shop.c:18": 8, "checkout@shop.c:6": 8, "checkout;total*+=": 8, "checkout;keep(total+1)": 1, "shop.c;AT?nested": 1,
		"with_tax@shop.h": 6, "with_tax:2": 6, "check*:9": 3,
	}
	var args []string
	names := map[string]string{}
	for point := range want {
		names[point] = fmt.Sprintf("p%d", len(names))
		args = append(args, "-e", names[point]+"="+program+":"+point)
	}
	rows := statJSON(t, append(args, "--", program)...)
	for point, count := range want {
		if row := rows[names[point]]; row.Count != count {
			t.Errorf("%s: %+v, want %d", point, row, count)
		}
	}
}

func TestMistakesInLinesAndVariables(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Sources: []string{"dwarf/shop.c", "dwarf/sink.c", "dwarf/other/sink.c"}, Flags: []string{"-g", "-O2"}})
	for point, phrases := range map[string][]string{
		"shop.c:34":                  {"has no code", "shop.c:3", "and shop.c:36"},
		"checkout:8":                 {"checkout:7 (line 19) and checkout:9 (line 21)"},
		"sink.c:14":                  {"ambiguous", "dwarf/sink.c", "dwarf/other/sink.c"},
		"shpo.c:18":                  {"did you mean shop.c"},
		"chekout:3":                  {"did you mean checkout"},
		"checkout;no-such-text":      {"no line with code in checkout matches"},
		"checkout:6 totl":            {"no variable totl", "did you mean total", "item, discount, calls, total, i"},
		"checkout item->prize":       {"struct item has no member prize", "name, price"},
		"checkout discount->x":       {"int has no members"},
		"checkout *discount":         {"neither a pointer nor an array"},
		"checkout item->sizes[2][0]": {"index 2 is outside short int[2][3]"},
		"checkout &item->small":      {"bit-field"},
		"checkout unseen":            {"unseen is ambiguous"},
		"touch *pointer":             {"void pointer needs a TYPE"},
	} {
		t.Run(point, func(t *testing.T) {
			wantFailure(t, run(t, "trace", "-e", program+":"+point, "--", program), phrases...)
		})
	}
	// Each file's own static wins over another's of the same name.
	wantValues(t, program, []valueCase{{"checkout hidden if discount == 0", `{"hidden":11}`}}, "--", program)
}

func TestLinesCommand(t *testing.T) {
	t.Parallel()
	program := buildShop(t, "gcc", "-O0 -g")
	list := func(args ...string) []linesRow {
		return decodeLines[linesRow](t, run(t, append([]string{"lines", "-j"}, args...)...).mustSucceed(t).Stdout)
	}
	content, err := os.ReadFile(fixture.Source("dwarf/shop.c"))
	if err != nil {
		t.Fatal(err)
	}
	source := strings.Split(string(content), "\n")
	var withCode []int
	for line := range strings.Lines(fixture.Tool(t, "readelf", "--debug-dump=decodedline", "-W", program)) {
		if fields := strings.Fields(line); len(fields) > 3 && fields[0] == "shop.c" && fields[len(fields)-1] == "x" {
			number, _ := strconv.Atoi(fields[1])
			withCode = append(withCode, number)
		}
	}
	rows := list(program + ":checkout")
	if len(rows) != 22 || !strings.Contains(rows[0].Text, "int checkout(") || rows[21].Text != "}" {
		t.Errorf("checkout is not listed from its declaration to its last brace: %+v", rows)
	}
	for i, row := range rows {
		if want := (linesRow{fixture.Source("dwarf/shop.c"), source[11+i], 12 + i, i, i == 0 || slices.Contains(withCode, 12+i)}); row != want {
			t.Errorf("got %+v, want %+v", row, want)
		}
	}
	for point, want := range map[string][2]int{"shop.c:17-19": {17, 19}, "shop.c:17+2": {17, 18}, "checkout:3-5": {15, 17}, "shop.c": {1, len(source) - 1}} {
		if rows := list(program + ":" + point); rows[0].Line != want[0] || rows[len(rows)-1].Line != want[1] {
			t.Errorf("%s lists %+v, want lines %v", point, rows, want)
		}
	}
	if text := run(t, "lines", program+":checkout:6-8").mustSucceed(t).Stdout; !strings.Contains(text, "\n     7  \t\ttotal += item->price;\n        \t}\n") {
		t.Errorf("unexpected listing:\n%s", text)
	}
}

func TestLinesOfMovedSources(t *testing.T) {
	t.Parallel()
	program := buildShop(t, "gcc", "-O0 -g -fdebug-prefix-map="+fixture.Source("")+"=/gone/src")
	missing := run(t, "lines", "-j", program+":with_tax").mustSucceed(t)
	if rows := decodeLines[linesRow](t, missing.Stdout); len(rows) != 5 || rows[2] != (linesRow{"/gone/src/dwarf/shop.h", "", 39, 2, true}) || !strings.Contains(missing.Stderr, "--source") {
		t.Errorf("without the source: %+v\n%s", rows, missing.Stderr)
	}
	content, err := os.ReadFile(fixture.Source("dwarf/shop.h"))
	if err != nil {
		t.Fatal(err)
	}
	want := run(t, "lines", "-s", fixture.Source(""), program+":shop.h").mustSucceed(t).Stdout
	if !strings.Contains(want, "    39  \tkeep(amount + percent);") {
		t.Errorf("unexpected listing:\n%s", want)
	}
	saved := func(text string) string {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "shop.h"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return run(t, "lines", "-s", dir, program+":shop.h").mustSucceed(t).Stdout
	}
	text := string(content)
	for _, variant := range []string{"\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"), strings.TrimSuffix(text, "\n")} {
		if got := saved(variant); got != want {
			t.Errorf("a source that starts with %q is listed as:\n%s", variant[:30], got)
		}
	}
	if got := saved("\x1b[2J\xe9" + text); strings.Contains(got, "\x1b") || !utf8.ValidString(got) {
		t.Errorf("control characters or invalid UTF-8 reach the terminal: %q", got)
	}
}

func TestVarsCommand(t *testing.T) {
	t.Parallel()
	program := buildShop(t, "gcc", "-O2 -g")
	show := func(args ...string) (sites []string) {
		for _, row := range decodeLines[varsRow](t, run(t, append([]string{"vars", "-j"}, args...)...).mustSucceed(t).Stdout) {
			function, _, _ := strings.Cut(row.Site, "+")
			text := function + row.Inlined + ":"
			for _, v := range row.Vars {
				if text += " " + v.Type + " " + v.Name; !v.Available {
					text += " (" + v.Reason + ")"
				}
				text += ";"
			}
			sites = append(sites, text)
		}
		return sites
	}
	for point, want := range map[string][]string{
		"with_tax:2":  {"mainwith_tax: int amount; int percent;", "checkoutwith_tax: int amount; int percent;"},
		"checkout:9":  {"checkout: struct item * item; int discount; int calls; int total (optimized out);"},
		"scaled":      {"scaled: double factor (in a vector or floating-point register); int amount;"},
		"in_memory:8": {"in_memory: int count; struct ledger * ledger; struct pair[2] pairs; double average; char[8] label;"},
	} {
		if got := show(program + ":" + point); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", point, got, want)
		}
	}
	if got := show("--externs", program+":forgetful")[0]; !strings.Contains(got, " int orders;") || !strings.Contains(got, " long int kept;") {
		t.Errorf("--externs gives %s", got)
	}
}
