package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

// timeHazards runs a fixture of testdata/latency untraced, and then with the
// functions that it names timed, along with any other probes. It must behave the
// same, and its calls must end as it says.
func timeHazards(t *testing.T, program string, args ...string) map[string]statRow {
	t.Helper()
	untraced := runCommand(t, exec.Command(program))
	want := map[string]statLatency{}
	for line := range strings.Lines(untraced.Stdout) {
		fields := strings.Fields(line)
		calls, _ := strconv.ParseInt(fields[1], 10, 64)
		unfinished, _ := strconv.ParseInt(fields[2], 10, 64)
		name := "f" + strconv.Itoa(len(want))
		want[name+" "+fields[0]] = statLatency{Calls: calls, Unfinished: unfinished}
		args = append(args, "-e", name+"="+program+":"+fields[0])
	}
	if len(want) == 0 {
		t.Fatalf("the fixture expects nothing: %+v", untraced)
	}
	report, traced := runJSON(t, "stat", append(args, "--latency", "--no-inlines", "--", program)...)
	if traced.Stdout != untraced.Stdout || traced.Status != untraced.Status {
		t.Fatalf("traced: %+v\nuntraced: %+v", traced, untraced)
	}
	rows := parseStat(t, report)
	for key, want := range want {
		name, function, _ := strings.Cut(key, " ")
		row := rows[name]
		if row.Latency.Calls != want.Calls || row.Latency.Unfinished != want.Unfinished || row.Count != want.Calls+want.Unfinished {
			t.Errorf("%s: of %d calls %d timed and %d unfinished, want %d and %d (%s %s)",
				function, row.Count, row.Latency.Calls, row.Latency.Unfinished, want.Calls, want.Unfinished, row.Status, row.Reason)
		}
	}
	return rows
}

func hazardFixture(compiler, source string, flags ...string) fixture.Program {
	return fixture.Program{Compiler: compiler, Sources: []string{"latency/" + source}, Flags: flags}
}

func TestLatencyHazards(t *testing.T) {
	t.Parallel()
	for name, program := range map[string]fixture.Program{
		"c":          hazardFixture("gcc", "hazards.c", "-O2"),
		"c-O0":       hazardFixture("gcc", "hazards.c", "-O0"),
		"c-clang":    hazardFixture("clang-19", "hazards.c", "-Os"),
		"c-stripped": hazardFixture("gcc", "hazards.c", "-O2", "-s", "-rdynamic", "-fcf-protection"),
		"c-static":   hazardFixture("gcc", "hazards.c", "-O2", "-static"),
		"cpp":        hazardFixture("g++", "exceptions.cc", "-O2"),
		"cpp-clang":  hazardFixture("clang++-19", "exceptions.cc", "-O1"),
		"rust":       hazardFixture("rustc", "panics.rs", "-O"),
		"go":         hazardFixture("go", "growth/main.go"),
		"go-pie":     hazardFixture("go", "growth/main.go", "-buildmode=pie", "-ldflags=-s -w"),
		"go-moving":  hazardFixture("go", "collapse/main.go"),
		"go-http":    hazardFixture("go", "server/main.go"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			timeHazards(t, fixture.Build(t, program))
		})
	}
}

func TestLatencyHazardsOnPerfLinks(t *testing.T) {
	t.Parallel()
	timeHazards(t, fixture.Build(t, hazardFixture("g++", "exceptions.cc", "-O2")), "--attach=perf")
}

func TestLatencyOfEveryFunction(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		program fixture.Program
		entry   string
	}{
		"c":    {hazardFixture("gcc", "hazards.c", "-O2", "-static"), "_start"},
		"cpp":  {hazardFixture("g++", "exceptions.cc", "-O2", "-static"), "_start"},
		"rust": {hazardFixture("rustc", "panics.rs", "-O"), "_start"},
		"go":   {hazardFixture("go", "growth/main.go"), "runtime.main"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := fixture.Build(t, c.program)
			rows := timeHazards(t, program, "-e", program+":*")
			for event, row := range rows {
				if row.Count != row.Latency.Calls+row.Latency.Unfinished {
					t.Errorf("%s: %d calls, but %+v", event, row.Count, row.Latency)
				}
			}
			// The C runtime's functions have neither a size nor unwind data.
			if row := rows[program+":frame_dummy"]; name != "go" && row.Latency.Calls != 1 {
				t.Errorf("frame_dummy: %+v", row)
			}
			if row := rows[program+":"+c.entry]; row.Count != 1 || row.Latency.Unfinished != 1 {
				t.Errorf("%s: %+v", c.entry, row)
			}
		})
	}
}

// glibc's strdup ends in a jump, through its PLT, to the memcpy that an IFUNC chose.
func TestLatencyThroughIndirectFunction(t *testing.T) {
	t.Parallel()
	libc := fixture.Copy(t, "/usr/lib/x86_64-linux-gnu/libc.so.6")
	program := fixture.Build(t, fixture.Program{Sources: []string{"latency/duplicates.c"}, Flags: []string{"-fno-builtin"}})
	row := statJSON(t, "--latency", "--no-inlines", "-e", "f="+libc+":strdup", "--", "env", "LD_LIBRARY_PATH="+filepath.Dir(libc), program)["f"]
	if row.Count != 5 || row.Latency.Calls != 5 {
		t.Errorf("%+v", row)
	}
}

func TestTailCallOfExportedFunction(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, hazardFixture("gcc", "exported_user.c"))
	for _, flag := range []string{"-fplt", "-fno-plt", "-Wl,-z,ibtplt"} {
		library := fixture.Build(t, hazardFixture("gcc", "exported.c", "-O2", "-shared", "-fPIC", flag))
		row := statJSON(t, "--latency", "-e", "f="+library+":leaves_file", "--", program, library)["f"]
		if row.Count != 10 || row.Latency.Calls != 10 {
			t.Errorf("%s: %+v", flag, row.Latency)
		}
	}
}

func TestKernelReturnProbes(t *testing.T) {
	t.Parallel()
	goProgram := fixture.Build(t, hazardFixture("go", "growth/main.go"))
	program := fixture.Build(t, hazardFixture("gcc", "hazards.c", "-O2"))
	if refused := run(t, "stat", "--latency", "--returns=kernel", "-e", goProgram+":main.grow", "--", goProgram); refused.Status != 125 || refused.Stdout != "" {
		t.Errorf("on Go: %+v", refused)
	}
	untraced := runCommand(t, exec.Command(program))
	report, traced := runJSON(t, "stat", "--latency", "--returns=kernel", "-e", "hidden="+program+":hidden_tail", "-e", "start="+program+":_start", "--", program)
	if traced.Stdout != untraced.Stdout || traced.Status != untraced.Status {
		t.Fatalf("traced: %+v\nuntraced: %+v", traced, untraced)
	}
	if rows := parseStat(t, report); rows["hidden"].Latency.Calls != 16 || rows["start"].Latency.Unfinished != 1 {
		t.Error(report)
	}
}

func TestSpanOverFailingQuery(t *testing.T) {
	t.Parallel()
	server, session, backend := startPostgresSession(t)
	report := watch(t, "stat", backend, "-e", "query="+server.Path+":%query__start..%query__done")
	session.send("select 1;\nselect 1/0;\nselect pg_sleep(0.05);\nselect 'all' || ' done';\n")
	session.waitFor("all done")
	session.finish()
	// A sleep never ends early, so its lower bound is no matter of timing.
	if got := parseStat(t, report())["query"].Latency; got.Calls != 3 || got.Unfinished != 1 || got.Max < 49e6 {
		t.Errorf("%+v", got)
	}
}

// frame_dummy runs before main, higher on the stack, and fails the condition.
func TestTreeForgetsFilteredCalls(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, hazardFixture("gcc", "hazards.c", "-O2"))
	tree := run(t, "trace", "--tree", "-e", program+":frame_dummy if $retval == 12345", "-e", program+":has_switch", "--", program).Stdout
	if strings.Contains(tree, "frame_dummy") || strings.Count(tree, ":has_switch") != 16 {
		t.Error(tree)
	}
}

func TestGoResultsOfDeferAndCgo(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, hazardFixture("go", "results/main.go"))
	hits, _ := traceJSON(t, "--latency", "-e", program+":main._Cfunc_scale $params $retval", "-e", program+":main.deferring $retval", "--", program)
	var got []string
	for _, hit := range hits {
		got = append(got, fmt.Sprint(hit.Args))
	}
	if want := []string{"map[p0:3 p1:7 retval:21]", "map[retval:map[sum:122 text:done]]"}; !slices.Equal(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
}
