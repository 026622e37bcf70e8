package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

type listedEvent struct {
	Event, Kind, Path string
	Sites             []struct {
		Offset, Address                   uint64
		Function, File, Role, Instruction string
		Line                              int
		Types                             []string
	}
}

func listEvents(t *testing.T, args ...string) []listedEvent {
	t.Helper()
	return decodeLines[listedEvent](t, run(t, append([]string{"list", "-j"}, args...)...).mustSucceed(t).Stdout)
}

func TestListAgreesWithBinutils(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, callsProgram("-g", "-no-pie"))
	events := listEvents(t, "--no-move", program+":plain*")
	if len(events) != 2 {
		t.Fatalf("got %+v", events)
	}
	code := fixture.Tool(t, "objdump", "-dF", program)
	for _, event := range events {
		site := event.Sites[0]
		heading := fmt.Sprintf("%016x <%s> (File Offset: %#x):", site.Address, site.Function, site.Offset)
		if !strings.Contains(code, heading) || event.Event != program+":"+site.Function || event.Kind != "function" || event.Path != program {
			t.Errorf("objdump has no %q for %+v", heading, event)
		}
		want := strings.TrimSpace(fixture.Tool(t, "addr2line", "-e", program, fmt.Sprintf("%#x", site.Address)))
		if got := fmt.Sprintf("%s:%d", site.File, site.Line); got != want || site.Instruction == "" {
			t.Errorf("%s: %q at %s, want %s", event.Event, site.Instruction, got, want)
		}
	}
}

func TestListShowsRolesAndTypes(t *testing.T) {
	t.Parallel()
	program := rawValuesProgram(t)
	var roles []string
	for _, site := range listEvents(t, "--latency", "--returns=instructions", "values:step", "--", program)[0].Sites {
		roles = append(roles, site.Role)
	}
	if !slices.Equal(roles, []string{"entry", "return"}) {
		t.Errorf("roles %v", roles)
	}
	markers := listEvents(t, program)
	if len(markers) != 2 || markers[0].Event != program+":%values:begin" || markers[0].Kind != "marker" ||
		!slices.Equal(markers[0].Sites[0].Types, []string{"s32", "u64"}) {
		t.Errorf("markers %+v", markers)
	}
}

func TestListedEventsWorkAsPrinted(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Compiler: "g++", Sources: []string{"names/names.cc"}, Flags: []string{"-O2"}, Name: "my \"app\", v1:\x1b"})
	var events, args []string
	quoted := strings.NewReplacer(" ", `\ `, `"`, `\"`, ",", `\,`, ":", `\:`).Replace(program)
	for line := range strings.Lines(run(t, "list", quoted+":shop::*").mustSucceed(t).Stdout) {
		if strings.Contains(line, "\x1b") {
			t.Errorf("an escape reaches the terminal in %q", line)
		}
		if !strings.HasPrefix(line, " ") {
			events = append(events, strings.TrimSuffix(line, "\n"))
			args = append(args, "-e", events[len(events)-1])
		}
	}
	rows := statJSON(t, append(args, "--", program)...)
	total := int64(0)
	for _, event := range events {
		total += rows[event].Count
	}
	const callsInShop = 3 + 4 + 5 + 6 + 7 + 8 + 2 + 2 + 10 + 11 + 12 + 13
	if len(events) != 12 || total != callsInShop {
		t.Errorf("%d calls of %d events, want %d of 12: %+v", total, len(events), callsInShop, rows)
	}
}

func TestListFindsMarkersOffTheSearchPaths(t *testing.T) {
	t.Parallel()
	for _, probe := range []string{"postgres:%query__start", "sdt_postgresql:query__start"} {
		if events := listEvents(t, probe); !strings.HasSuffix(events[0].Path, "/bin/postgres") {
			t.Errorf("%s: %+v", probe, events)
		}
	}
	if got := run(t, "list", "gdb:%throw"); got.Status != 1 || !strings.Contains(got.Stderr, "try libstdc++:%throw") {
		t.Errorf("a library's marker: %+v", got)
	}
}

func TestListExitStatus(t *testing.T) {
	t.Parallel()
	for probe, want := range map[string]int{"zsh:zalloc": 0, "zsh:zaloc": 1, "zsh:qq*": 1, "zsh:%*": 1, "zsh:zalloc $": 125, "/no/such:f": 125} {
		if got := run(t, "list", probe); got.Status != want || (got.Stdout == "") == (want == 0) {
			t.Errorf("list %s: %+v, want status %d", probe, got, want)
		}
	}
}
