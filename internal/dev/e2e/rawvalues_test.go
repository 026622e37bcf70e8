package e2e

import (
	"fmt"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

func rawValuesProgram(t *testing.T) string {
	return fixture.Build(t, fixture.Program{Sources: []string{"names/values.c"}, Flags: []string{"-O2"}})
}

// wantRawValues traces point, and compares the first hit with each "VALUE" key's text.
func wantRawValues(t *testing.T, program, point string, want map[string]string, flags ...string) {
	t.Helper()
	probe, names := point, map[string]string{}
	for value := range want {
		names[value] = fmt.Sprint("v", len(names))
		probe += " " + names[value] + "=" + value
	}
	rows, _ := traceJSON(t, append(flags, "-e", probe, "--", program)...)
	if len(rows) == 0 {
		t.Fatalf("%s has no hits", point)
	}
	for value, text := range want {
		if got := fmt.Sprint(rows[0].Args[names[value]]); got != text {
			t.Errorf("%s %s: got %s %s, want %s", point, value, got, rows[0].Unavailable[names[value]], text)
		}
	}
}

func TestRawArguments(t *testing.T) {
	t.Parallel()
	program := rawValuesProgram(t)
	want := map[string]string{"$arg10": "-10", "$arg10:u8": "246", "$arg10:x16": "0xfff6", "$arg10:u64": "18446744073709551606"}
	for n := 1; n < 10; n++ {
		want[fmt.Sprint("$arg", n)] = fmt.Sprint(n)
	}
	if fixture.Arch() == "amd64" {
		want["%di"], want["%esi"], want["%dl"], want["+8(%sp)"] = "1", "2", "3", "7"
	} else {
		want["%x0"], want["%w1"], want["+0(%sp)"] = "1", "2", "9"
	}
	wantRawValues(t, program, "values:many", want)
	wantRawValues(t, program, "values:many", want, "--no-move")
}

func TestRawPointersAndSymbols(t *testing.T) {
	t.Parallel()
	wantRawValues(t, rawValuesProgram(t), "values:pointers", map[string]string{
		"*$arg1:s32": "7", "+4($arg1):string": "ab", "$arg1[1]:string": "lamp", "+16($arg1):f64": "2.5",
		"*$arg2:string": "apple", "$arg2:string[3]": "[apple apricot banana]", "**$arg2:u8": "97",
		"$arg3:s32[4]": "[2 3 5 7]", "$arg3[2]:s32": "5", "$arg1:f64": "<nil>",
		"@level": "-3", "@level:s64": "-3", "@level:u16": "65533", "@depth": "77",
		"@banner:string": "hello", "@motto:string": "carry on", "@tag:string": "seven!!", "*@motto:u8[2]": "[99 97]",
		"@primes:s32[3]": "[2 3 5]", "@primes[3]:s32": "7", "$comm": "values",
	})
}

func TestRawArgumentsTakeTheirTypesFromDebugInfo(t *testing.T) {
	t.Parallel()
	for _, level := range []string{"-O0", "-O2"} {
		program := fixture.Build(t, fixture.Program{Sources: []string{"names/values.c"}, Flags: []string{level, "-g"}})
		wantRawValues(t, program, "values:step", map[string]string{"$arg1": "-4", "$arg2": "apple", "$arg1:u8": "252"})
		wantRawValues(t, program, "values:pointers", map[string]string{"$arg1->name": "lamp", "$arg3[1]": "3", "$arg1[1]:string": "lamp"})
		wantRawValues(t, program, "values:many", map[string]string{"$arg6": "6", "$arg10": "-10"})
	}
}

func TestRawArgumentsOfClones(t *testing.T) {
	t.Parallel()
	for debug, want := range map[string]string{"-g": "[3 5 2]", "-g0": "[<nil> <nil> 2]"} {
		program := fixture.Build(t, fixture.Program{Sources: []string{"names/clones.c"}, Flags: []string{"-O3", debug}})
		rows, _ := traceJSON(t, "-e", "clones:scaled $arg2:s32", "--", program)
		if got := fmt.Sprint([]any{rows[0].Args["arg2"], rows[1].Args["arg2"], rows[2].Args["arg2"]}); got != want {
			t.Errorf("%s: got %s, want %s", debug, got, want)
		}
	}
}

func TestRawSymbolsOfALibrary(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, namesUser())
	wantRawValues(t, program, "libnames:greet%return", map[string]string{"@shared_level": "42", "@library_depth": "1"})
}

func TestRawArgumentsOfGo(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Compiler: "go", Sources: []string{"names/names.go"}, Flags: []string{"-buildmode=pie", "-ldflags=-s -w"}})
	want := map[string]string{"$retval": "171"}
	for n := 1; n <= 18; n++ {
		want[fmt.Sprint("$arg", n)] = fmt.Sprint(n)
	}
	wantRawValues(t, program, "names:main.many%return", want)
	wantRawValues(t, program, "names:main.firstWord%return", map[string]string{"$arg2:string": "one two", "$retval:string": "one"})
	refused := run(t, "stat", "--latency", "--returns=kernel", "-e", "names:main.many", "--", program)
	if refused.Status != 125 || refused.Stdout != "" || !strings.Contains(refused.Stderr, "refused") {
		t.Errorf("--returns=kernel on Go: %+v", refused)
	}
}

func TestRawValuesAtReturnsAndSpans(t *testing.T) {
	t.Parallel()
	program := rawValuesProgram(t)
	for _, returns := range []string{"--returns=auto", "--returns=instructions", "--returns=kernel"} {
		wantRawValues(t, program, "values:step%return", map[string]string{"$retval:s32": "-8", "@level": "-2"}, returns)
		wantRawValues(t, program, "values:forward%return", map[string]string{"$arg1:s32": "1", "$retval:s32": "202"}, returns)
	}
	wantRawValues(t, program, "values:step", map[string]string{"$arg1:s32": "-4", "$retval:s32": "-8", "@level": "-3"}, "--latency")
	wantRawValues(t, program, "values:%begin..%end", map[string]string{"$arg1": "-4", "$arg2:string": "apple"})
	wantRawValues(t, program, "values:%begin..step%return", map[string]string{"$arg1": "-4", "$retval:s32": "-8"})
	wantRawValues(t, program, "sdt_values:end", map[string]string{"$arg1": "-3"})
}

// step gets n from -4 to 15 with the words apple, apricot, banana and cherry in
// turn, and then 101 with "forwarded".
func TestRawConditions(t *testing.T) {
	t.Parallel()
	args, want := []string{}, map[string]int64{}
	for probe, count := range map[string]int64{
		"step if $arg1:s32 < 0":                               4,
		"step if $arg1:u32 > 1000":                            4,
		"step if $arg1:u32 > -1":                              21,
		"step if $arg1:s32 == 0xffffffff":                     0,
		"step if $arg1:x32 == -1":                             1,
		"step if $arg1:s8 != 357":                             21,
		"step if $arg1:s32 >= 2.5":                            14,
		"step if $arg1:s64 < 99999999999999999999":            21,
		"step if !$arg1:s32":                                  1,
		"step n=$arg1:s32 if n > 0 && n <= 3 || n == 101":     4,
		`step if $arg2:string == "apple"`:                     5,
		`step if $arg2 != "apple"`:                            16,
		`step word=$arg2:string if word ~ "ap*"`:              10,
		`step if $arg2:string ~ "*a" || *$arg2:u8 == 'c'`:     10,
		`step if $arg2:string != NULL && $comm == values`:     21,
		"step if $pid > 1 && !($tid <= 1)":                    21,
		"step if @level >= 0":                                 18,
		"step%return if $retval:s32 > 20":                     6,
		"step%return if $retval:s32 > 20 || $arg1:s32 == -4":  7,
		"step%return if $retval:s32 > 20 && $arg1:s32 != 101": 5,
		"%begin if $arg1 < -2":                                2,
	} {
		name := fmt.Sprint("c", len(want))
		args, want[name] = append(args, "-e", name+"=values:"+probe), count
		t.Logf("%s is %s", name, probe)
	}
	rows := statJSON(t, append(args, "--", rawValuesProgram(t))...)
	for name, count := range want {
		wantCount(t, rows, name, count)
	}
}
