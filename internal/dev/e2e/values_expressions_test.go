package e2e

import (
	"fmt"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

func valuesProgram(t *testing.T, name string, flags ...string) string {
	t.Helper()
	return fixture.Build(t, fixture.Program{Sources: []string{"values/" + name + ".c"}, Flags: flags})
}

// tracedValues returns the values of each hit, as a terminal shows them.
func tracedValues(t *testing.T, program, probe string, flags ...string) (hits []string, messages string) {
	t.Helper()
	args := append([]string{"trace", "-o", "-", "-e", "hit=" + probe}, flags...)
	traced := run(t, append(args, "--", program)...).mustSucceed(t)
	for line := range strings.Lines(traced.Stdout) {
		if _, values, found := strings.Cut(line, " hit "); found {
			hits = append(hits, strings.TrimSpace(values))
		}
	}
	return hits, traced.Stderr
}

func wantTraced(t *testing.T, program, probe string, want ...string) (messages string) {
	t.Helper()
	got, messages := tracedValues(t, program, probe)
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("%s\ngot  %s\nwant %s", probe, strings.Join(got, "\n     "), strings.Join(want, "\n     "))
	}
	return messages
}

// wantRefused expects an error before the program starts.
func wantRefused(t *testing.T, program, message string, args ...string) {
	t.Helper()
	left := run(t, append(append([]string{"stat"}, args...), "--", program)...)
	if left.Status != 125 || left.Stdout != "" || !strings.Contains(left.Stderr, message) {
		t.Errorf("%s: status %d and %q; want an error with %q", args, left.Status, left.Stderr, message)
	}
}

func TestExpressionsEqualTheCompilers(t *testing.T) {
	t.Parallel()
	for _, level := range []string{"-O0", "-O2"} {
		program := valuesProgram(t, "expressions", "-g", level)
		want := map[string]string{}
		for line := range strings.Lines(fixture.Tool(t, program)) {
			expression, value, _ := strings.Cut(strings.TrimSpace(line), "\t")
			want["("+expression+")"] = value
		}
		want["argv[argc - 1]"], want["(argv[1] + 2)"], want["(char *)c->name"] = "seven", "ree", "first"
		want["(enum state)(u - 2)"], want["len(c->counts)"], want["(a < huge)"] = "BUSY", "4", "true"
		want["start:s32[u]"], want["argv:string[argc - 1]"], want["start:s32[a]"] = "[2 3 5]", "[one three]", "[]"
		want["($arg1:s32 * $arg2:u8)"], want["((struct conn *)$arg5)->next->name"] = "-21", "second"
		want["(4294967295:s32 + 0)"] = "-1"
		wantRawValues(t, program, "observe", want)
		wantRawValues(t, program, "pair", map[string]string{"*(double *)$arg5": "-1.5"})
		wantTraced(t, program, "observe x=c->counts[u + 1] y=(a / (u - 3)) z=(c->next->next->fd + 1)",
			"x=<index out of range> y=<division by zero> z=<null pointer>")
	}
}

func TestConditionsOnTwoValuesAndPatterns(t *testing.T) {
	t.Parallel()
	want := map[string]string{
		"n < size": "[-1]", "n == size": "[2]", "size <= n": "[2 3]", "n != size": "[-1 3]", "2 < n": "[3]",
		"n & 1": "[-1 3]", "n + 1 == size * 2 && n > 0": "[3]", "(n - 1) * 2 == 2": "[2]", "len(left) > 15": "[-1]",
		"left == right": "[-1]", `left == "right"`: "[3]", "left != right": "[2 3]", "left == nil": "[]",
		`left ~ "*/a/*"`: "[-1]", `right ~ "*T /*.html"`: "[-1 3]", `left !~ "GET*o*g"`: "[-1 3]",
		"x[0] < x[1]": "[-1]", "x[0] == x[1]": "[2]", "x[0] != x[1]": "[-1 3]",
		`left:hex[2] == "4745"`: "[-1 2]", `left:bytes[n] ~ "*E"`: "[2]",
	}
	var args, conditions []string
	for condition := range want {
		args = append(args, "-e", fmt.Sprintf("c%d=pair n if %s", len(conditions), condition))
		conditions = append(conditions, condition)
	}
	rows, _ := traceJSON(t, append(args, "--", valuesProgram(t, "expressions", "-g", "-O2"))...)
	got := map[string][]any{}
	for _, row := range rows {
		got[row.Event] = append(got[row.Event], row.Args["n"])
	}
	for i, condition := range conditions {
		if got := fmt.Sprint(got[fmt.Sprint("c", i)]); got != want[condition] {
			t.Errorf("if %s: got %s, want %s", condition, got, want[condition])
		}
	}
}

func TestWrongExpressionsAreRefused(t *testing.T) {
	t.Parallel()
	program := valuesProgram(t, "expressions", "-g", "-O2")
	for probe, message := range map[string]string{
		"observe ((struct con *)p)->fd":  "conn",
		"observe ((struct conn *)p)->df": "its members are fd",
		"observe (struct conn)p":         "did you mean (struct conn *)",
		"observe (*c + 1)":               "not a number or a pointer",
		"observe (a + 1.5)":              "no integer",
		"observe len(a)":                 "len takes a string",
		"observe p:bytes":                "p:bytes[N]",
		"observe p:interface":            "not a Go interface",
		`observe c["a"]`:                 "no Go interface or map",
		"observe (double)a":              "cannot convert to a float",
		"observe after(a)":               "FUNC%return",
		"observe if a < bigg":            "did you mean big?",
		"pair (*x * 2)":                  "is a float",
		`pair if left:hex[2] == "4"`:     "pairs of hex digits",
		`pair if left ~ "*` + strings.Repeat("a", 64) + `*"`: "at most 63 bytes",
	} {
		wantRefused(t, program, message, "-e", probe)
	}
}
