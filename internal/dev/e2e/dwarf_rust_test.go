package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"utrace/internal/dev/fixture"
)

// askPrinters returns members of *shelf at each call of function, as gdb shows
// them with the pretty printers in a folder.
func askPrinters(t *testing.T, printers, program, function, members string) []map[string]any {
	t.Helper()
	gdb := exec.Command("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set auto-load python-scripts off",
		"-x", fixture.Source("languages/printers.py"), program)
	gdb.Env = append(os.Environ(), "PRINTERS="+printers, "FUNCTION="+function, "MEMBERS="+members, "PYTHONDONTWRITEBYTECODE=1")
	output := runCommand(t, gdb).mustSucceed(t)
	var hits []map[string]any
	for line := range strings.Lines(output.Stdout) {
		if row, isHit := strings.CutPrefix(line, "HIT "); isHit {
			hits = append(hits, decodeLines[map[string]any](t, row)...)
		}
	}
	if len(hits) == 0 || strings.Contains(output.Stderr, "Traceback") {
		t.Fatal(output.Stdout, output.Stderr)
	}
	return hits
}

// traceShelf is askPrinters' counterpart. Each member has a probe of its own.
func traceShelf(t *testing.T, program, function, members string) []map[string]any {
	t.Helper()
	var args []string
	for member := range strings.FieldsSeq(members) {
		args = append(args, "-e", fmt.Sprintf("%s=%s:%s %[1]s=shelf.%[1]s", member, program, function))
	}
	rows, _ := traceJSON(t, append(args, "--", program)...)
	var hits []map[string]any
	seen := map[string]int{}
	for _, row := range rows {
		if len(row.Unavailable) > 0 || len(row.Truncated) > 0 {
			t.Errorf("%s: unavailable %v, cut %v", row.Event, row.Unavailable, row.Truncated)
		}
		if seen[row.Event] == len(hits) {
			hits = append(hits, map[string]any{})
		}
		hits[seen[row.Event]][row.Event] = withoutAddresses(row.Args[row.Event])
		seen[row.Event]++
	}
	return hits
}

func withoutAddresses(value any) any {
	switch v := value.(type) {
	case string:
		if strings.HasPrefix(v, "0x") && v != "0x0" {
			return "an address"
		}
	case []any:
		for i := range v {
			v[i] = withoutAddresses(v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = withoutAddresses(v[name])
		}
	}
	return value
}

// wantGroupCounts compares the counts of a probe's groups, by the JSON of their values.
func wantGroupCounts(t *testing.T, program, probe string, want map[string]int64) {
	t.Helper()
	got := map[string]int64{}
	groups := statJSON(t, "-e", "p="+program+":"+probe, "--", program)["p"].Groups
	for _, group := range groups {
		text, _ := json.Marshal(group.Values)
		got[string(text)] = group.Count
	}
	if !maps.Equal(got, want) || len(groups) != len(want) {
		t.Errorf("%s: %d groups\n got %v\nwant %v", probe, len(groups), got, want)
	}
}

func eachRustBuild(t *testing.T, test func(t *testing.T, program string)) {
	eachBuild(t, "languages/rust/shapes.rs", []string{"rustc"}, []string{"--edition 2021 -g", "--edition 2021 -g -O"}, test)
}

func TestRustTypes(t *testing.T) {
	eachRustBuild(t, func(t *testing.T, program string) {
		const members = "command switch signed count nested name word outcome list node local shared"
		printers := strings.TrimSpace(fixture.Tool(t, "rustc", "--print", "sysroot")) + "/lib/rustlib/etc"
		want := askPrinters(t, printers, program, "shapes::inspect", members)
		if diff := cmp.Diff(want, traceShelf(t, program, "shapes::inspect", members)); diff != "" {
			t.Errorf("(-gdb +utrace)\n%s", diff)
		}
		const at = "shapes::inspect "
		wantValues(t, program, []valueCase{
			{at + "a=shelf.owned_path b=shelf.path c=shelf.boxed_text d=shelf.boxed_list e=shelf.shared_text if round == 0",
				`{"a":"/etc/hosts","b":"/tmp","c":"boxed","d":[1,2],"e":"counted"}`},
			{at + "x=shelf.command.Move.x", `{"x":null} {"x":-3} {"x":null} {"x":null}`},
			{at + "a=shelf.node.next.id b=shelf.node.next.Some.id c=shelf.local.id d=*shelf.shared e=shelf.local.strong if round == 1",
				`{"a":31,"b":31,"c":21,"d":"shared","e":2}`},
			{at + "round if shelf.command == Say", `{"round":2}`},
			{at + "round if shelf.name != nil && shelf.outcome == Err", `{"round":1} {"round":3}`},
			{at + "n=len(shelf.list) last=shelf.list[round - 1] if round > 1",
				`{"last":{"variant":"None"},"n":2} {"last":{"value":-2,"variant":"Some"},"n":3}`},
		}, "--", program)
		wantGroupCounts(t, program, "shapes::obey c=*command if *command != Mix", map[string]int64{`{"c":{"variant":"Quit"}}`: 6})
		wantFailure(t, run(t, "trace", "-e", program+":"+at+"shelf.command.Jump", "--", program), "Quit, Move, Say, Mix")
	})
}

// rustDebug spells a value as Rust's {:?} does.
func rustDebug(value any) string {
	switch v := value.(type) {
	case string:
		if slices.Contains([]string{"Missing", "Denied", "Busy"}, v) {
			return v
		}
		return fmt.Sprintf("%q", v)
	case map[string]any:
		name, isVariant := v["variant"].(string)
		payload, hasPayload := v["value"]
		fields, isStruct := payload.(map[string]any)
		switch {
		case name == "Ok" && !hasPayload:
			return "Ok(())"
		case isVariant && !hasPayload:
			return name
		case isStruct && fields["variant"] == nil:
			return name + rustDebug(fields)
		case isVariant:
			return name + "(" + rustDebug(payload) + ")"
		}
		var parts []string
		for _, field := range slices.Sorted(maps.Keys(v)) {
			if v["__0"] != nil {
				parts = append(parts, rustDebug(v[field]))
			} else {
				parts = append(parts, field+": "+rustDebug(v[field]))
			}
		}
		if v["__0"] != nil {
			return "(" + strings.Join(parts, ", ") + ")"
		}
		return " { " + strings.Join(parts, ", ") + " }"
	}
	return fmt.Sprint(value)
}

func TestRustResults(t *testing.T) {
	eachRustBuild(t, func(t *testing.T, program string) {
		var want, args []string
		for line := range strings.Lines(fixture.Tool(t, program)) {
			name, _, _ := strings.Cut(line, " ")
			if name == "private" || name == "foreign" {
				continue
			}
			want = append(want, strings.TrimSpace(line))
			if probe := fmt.Sprintf("%s=%s:shapes::%[1]s%%return $retval", name, program); !slices.Contains(args, probe) {
				args = append(args, "-e", probe)
			}
		}
		var got []string
		rows, _ := traceJSON(t, append(args, "--", program)...)
		for _, row := range rows {
			got = append(got, row.Event+" "+rustDebug(row.Args["retval"]))
		}
		if diff := cmp.Diff(want, got); diff != "" || len(want) < 50 {
			t.Errorf("(-printed +traced)\n%s", diff)
		}
		wantValues(t, program, []valueCase{
			{"shapes::parse%return $error", `{"error":null} {"error":"bad digit 1"} {"error":null} {"error":"bad digit 3"}`},
			{`shapes::parse%return n if $error ~ "*3"`, `{"n":3}`},
			{"shapes::packed%return n if $error != nil && $error == Busy", `{"n":2} {"n":3}`},
			{"shapes::command%return y=$error.Move.y if $error == Move", `{"y":4}`},
			{"shapes::number_or_pointer%return ok=$retval.Ok err=*$error",
				`{"err":null,"ok":11} {"err":1,"ok":null} {"err":null,"ok":13} {"err":3,"ok":null}`},
			// Nothing in the debug info says that it is extern "C", which packs the pair into one register.
			{"shapes::foreign%return $retval if n == 0", `{"retval":null}`},
		}, "--", program)
		wantGroupCounts(t, program, "shapes::unit%return $error", map[string]int64{`{"error":null}`: 1, `{"error":"Missing"}`: 3})

		// The optimiser may change how this one returns. It is read right, or not at all.
		rows, _ = traceJSON(t, "-e", program+":shapes::private%return v=$retval.Ok", "--", program)
		for i, row := range rows[:3] {
			isExcused := strings.Contains(t.Name(), "-O") && strings.Contains(row.Unavailable["v"], "signature")
			if fmt.Sprint(row.Args["v"]) != fmt.Sprint(100*i) && !isExcused {
				t.Errorf("call %d of private returned %v %v", i, row.Args, row.Unavailable)
			}
		}
	})
}

func TestRustErrorsByGlob(t *testing.T) {
	t.Parallel()
	program := buildOne(t, "rustc", "languages/rust/shapes.rs", "--edition 2021 -g")
	got := map[string]int64{}
	for event, row := range statJSON(t, "-e", program+":shapes::t*%return $error if $error != nil", "--", program) {
		got[event[strings.LastIndex(event, "::")+2:]] = row.Count
	}
	if want := map[string]int64{"two_bytes%return": 2, "two_words%return": 2}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
