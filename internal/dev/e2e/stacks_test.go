package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"utrace/internal/dev/fixture"
)

type stackFrame struct {
	Function, Object, File string
	Line                   int
	Inlined                bool
}

// stacked is a hit, or a group of them.
type stacked struct {
	Event    string
	Count    int64
	Values   map[string]any
	Weight   int64
	Latency  statLatency
	Stack    []stackFrame
	Cut      string `json:"stack_cut"`
	CutCode  string `json:"stack_cut_code"`
	Groups   []stacked
	Overflow int64
	Summary  *traceSummary
}

func (s stacked) String() string {
	return fmt.Sprintf("\n%d %.300s %s%v", s.Count, s.names(), s.Cut, s.Groups[:min(len(s.Groups), 20)])
}

// names joins the functions, innermost first.
func (s stacked) names() string {
	var names []string
	for _, frame := range s.Stack {
		names = append(names, frame.Function)
	}
	return strings.Join(names, " ")
}

// tracedStacks returns the hits of `trace --stack`, none of which may be lost.
func tracedStacks(t *testing.T, args ...string) []stacked {
	t.Helper()
	report, rest := runJSON(t, "trace", append([]string{"--stack"}, args...)...)
	rest.mustSucceed(t)
	rows := decodeLines[stacked](t, report)
	if summary := rows[len(rows)-1].Summary; summary.Lost != 0 {
		t.Fatalf("%d hits were lost", summary.Lost)
	}
	return rows[:len(rows)-1]
}

// groupedStacks returns the one event of `stat --by stack`, whose groups must add up.
func groupedStacks(t *testing.T, args ...string) stacked {
	t.Helper()
	report, rest := runJSON(t, "stat", append([]string{"--by", "stack"}, args...)...)
	rest.mustSucceed(t)
	return parseGroupedStacks(t, report)
}

func parseGroupedStacks(t *testing.T, report string) stacked {
	t.Helper()
	event := decodeLines[stacked](t, report)[0]
	sum := event.Overflow
	for _, group := range event.Groups {
		sum += group.Count
	}
	if sum != event.Count {
		t.Errorf("groups and overflow hold %d of %d hits", sum, event.Count)
	}
	return event
}

// countWith sums the whole stacks that hold the given run of functions.
func (s stacked) countWith(functions string) (count int64) {
	for _, group := range s.Groups {
		if group.Cut == "" && strings.Contains(" "+group.names()+" ", " "+functions+" ") {
			count += group.Count
		}
	}
	return count
}

func stackFixture(t *testing.T, compiler string, flags ...string) string {
	t.Helper()
	return fixture.Build(t, fixture.Program{Compiler: compiler, Sources: []string{"stacks/calls/calls.c"}, Flags: append(flags, "-pthread")})
}

// comparableStacks leaves out the names of glibc's functions, which have many.
func comparableStacks(hits []stacked) (stacks [][]string) {
	for _, hit := range hits {
		var frames []string
		for _, frame := range hit.Stack {
			file := filepath.Base(frame.File)
			if frame.File != "" && file != "calls.c" {
				frame.Function = ""
			}
			// The lines from leaf's name to its first statement share an address.
			if frame.Function == "leaf" && frame.Line < 17 {
				frame.Line = 13
			}
			frames = append(frames, fmt.Sprintf("%s %s:%d inlined=%v", frame.Function, file, frame.Line, frame.Inlined))
		}
		stacks = append(stacks, append(frames, "cut="+hit.Cut))
	}
	return stacks
}

func gdbStacks(t *testing.T, breakpoint string, command ...string) []stacked {
	t.Helper()
	words := []string{"-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", "break " + breakpoint, "-x", fixture.Source("stacks/gdb/backtrace.py"), "--args"}
	var stops strings.Builder
	for line := range strings.Lines(fixture.Tool(t, "gdb", append(words, command...)...)) {
		if strings.HasPrefix(line, `{"stack"`) {
			stops.WriteString(line)
		}
	}
	return decodeLines[stacked](t, stops.String())
}

var stackRoutes = []string{"direct", "qsort", "signal", "realigned", "thread", "100"}

func TestStacksEqualGDBs(t *testing.T) {
	t.Parallel()
	for name, build := range map[string][]string{
		"gcc":            {"gcc", "-O2"},
		"frame pointers": {"gcc", "-O2", "-fno-omit-frame-pointer", "-no-pie"},
		"debug_frame":    {"gcc", "-O1", "-fno-asynchronous-unwind-tables"},
		"clang":          {"clang-19", "-O2", "-fuse-ld=lld-19"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := stackFixture(t, build[0], append(build[1:], "-g")...)
			command := append([]string{program}, stackRoutes...)
			atEntry, inMiddle := comparableStacks(gdbStacks(t, "*leaf", command...)), comparableStacks(gdbStacks(t, "calls.c:18", command...))
			if len(atEntry) != len(stackRoutes) {
				t.Fatalf("gdb stopped %d times", len(atEntry))
			}
			for _, c := range []struct {
				want [][]string
				args []string
			}{
				{atEntry, []string{"-e", program + ":leaf"}},
				{atEntry, []string{"-e", program + ":leaf", "--no-move"}},
				{atEntry, []string{"-e", program + ":leaf", "--latency"}},
				{atEntry, []string{"-e", program + ":leaf", "--latency", "--returns=kernel"}},
				{inMiddle, []string{"-e", program + ":calls.c:18"}},
			} {
				got := comparableStacks(tracedStacks(t, slices.Concat(c.args, []string{"--"}, command)...))
				if difference := cmp.Diff(c.want, got); difference != "" {
					t.Errorf("%v: -gdb +utrace\n%s", c.args[1:], difference)
				}
			}
		})
	}
}

// This one needs no oracle, so it runs on every kernel and architecture.
func TestStacksFollowTheSource(t *testing.T) {
	t.Parallel()
	program := stackFixture(t, "gcc", "-O2", "-g", "-fomit-frame-pointer")
	for _, point := range []string{"leaf", "leaf%return"} {
		event := groupedStacks(t, slices.Concat([]string{"-i", "-e", program + ":" + point, "--", program}, stackRoutes, stackRoutes)...)
		for _, functions := range []string{
			"leaf inlined direct main", "leaf compare", "sorted main", "leaf handler [signal]", "signalled main",
			"leaf realigned main", "leaf threaded", "leaf" + strings.Repeat(" recurse", 101) + " main",
		} {
			if got := event.countWith(functions); got != 2 {
				t.Errorf("%s: %d whole stacks hold %.40q, want 2 in %+v", point, got, functions, event)
			}
		}
	}
}

func TestStacksLeadOnFromAnyInterruptedInstruction(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Sources: []string{"stacks/timer/timer.c"}, Flags: []string{"-O2"}})
	event := groupedStacks(t, "-i", "-e", program+":tick", "--", program)
	inVDSO := slices.ContainsFunc(event.Groups, func(g stacked) bool { return len(g.Stack) > 2 && g.Stack[2].Object == "[vdso]" })
	if event.Count < 200 || event.countWith("tick [signal]") != event.Count || event.countWith("main") != event.Count || !inVDSO {
		t.Errorf("want whole stacks, some through the vdso: %v", event)
	}
}

func TestAStackStartsAtTheNamedPlace(t *testing.T) {
	t.Parallel()
	// The first instruction of direct is also the first of inlined.
	program := stackFixture(t, "gcc", "-O2", "-g")
	for point, want := range map[string]string{"direct": "direct main", "inlined": "inlined direct main", "calls.c:29": "direct main", "calls.c:23": "inlined direct main"} {
		hit := tracedStacks(t, "-i", "-e", program+":"+point, "--", program, "direct")[0]
		if !strings.HasPrefix(hit.names(), want) || strings.Contains(point, ":") && point != fmt.Sprint("calls.c:", hit.Stack[0].Line) {
			t.Errorf("%s starts at %+v, want %s", point, hit.Stack, want)
		}
	}
}

func TestCutStacksAreMarked(t *testing.T) {
	t.Parallel()
	program := stackFixture(t, "gcc", "-O2")
	bare := stackFixture(t, "gcc", "-O2", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fno-omit-frame-pointer")
	codes := map[string]string{
		"too deep": "stack_too_deep", "continues on another stack": "other_stack",
		"a kernel return probe hides the caller": "hidden_by_return_probe",
	}
	for _, c := range []struct {
		name, begins, cut string
		args              []string
	}{
		{"deep", "leaf recurse recurse", "too deep", []string{"--", program, "2000"}},
		{"deep, with room", "leaf" + strings.Repeat(" recurse", 2001) + " main", "", []string{"--stack-size", "1M", "--", program, "2000"}},
		{"on a signal stack", "leaf handler [signal]", "continues on another stack", []string{"--", program, "altstack"}},
		{"without unwind info", "leaf direct main", "", []string{"--", bare, "direct"}},
		{"under a return probe", "leaf direct", "a kernel return probe hides the caller",
			[]string{"--returns=kernel", "-e", program + ":direct%return", "--", program, "direct"}},
	} {
		path := c.args[slices.Index(c.args, "--")+1]
		hit := tracedStacks(t, append([]string{"-i", "-e", path + ":leaf"}, c.args...)...)[0]
		if !strings.HasPrefix(hit.names(), c.begins) || hit.Cut != c.cut {
			t.Errorf("%s: %.200s, cut %q; want %.200s, cut %q", c.name, hit.names(), hit.Cut, c.begins, c.cut)
		}
		if hit.CutCode != codes[c.cut] {
			t.Errorf("%s: the cut has the code %q; want %q", c.name, hit.CutCode, codes[c.cut])
		}
	}
}

func TestStrippedFunctionsAreNamedByTheirOffset(t *testing.T) {
	t.Parallel()
	program := stackFixture(t, "gcc", "-O2", "-rdynamic")
	var want string
	for line := range strings.Lines(fixture.Tool(t, "nm", program)) {
		if address, isDirect := strings.CutSuffix(line, " t direct\n"); isDirect {
			want = "leaf calls+0x" + strings.TrimLeft(address, "0") + " main"
		}
	}
	fixture.Tool(t, "strip", program)
	if event := groupedStacks(t, "-e", program+":leaf", "--", program, "direct"); event.countWith(want) != 1 {
		t.Errorf("want %q in %+v", want, event)
	}
}

// The probe is in the system's libc, but only for the process that the test starts.
func TestMallocStacksReachTheEntryWithoutLoss(t *testing.T) {
	for _, command := range [][]string{
		{"zsh", "-fc", `f() { local -a a; a=(${(s: :)1}); : ${a[2]}; }; repeat 3000 f "x y z"`},
		{"/usr/bin/python3.11", "-c", "import argparse, asyncio, json; [json.dumps(list(range(n))) for n in range(1000)]"},
	} {
		// The ring holds the whole run, however late it is read.
		event := groupedStacks(t, append([]string{"-i", "--buffer=256M", "-e", "libc:malloc", "--"}, command...)...)
		var reached int64
		for _, group := range event.Groups {
			// The function at the entry calls __libc_start_main, and may have no name.
			if depth := len(group.Stack); group.Cut == "" && depth > 2 && group.Stack[depth-2].Function == "__libc_start_main" {
				reached += group.Count
			}
		}
		if event.Count < 5000 || event.Overflow != 0 || reached*100 < event.Count*99 {
			t.Errorf("%s: %d of %d stacks reach the entry, and %d are lost", command[0], reached, event.Count, event.Overflow)
		}
	}
}

func TestLostStacksAreOverflow(t *testing.T) {
	t.Parallel()
	program := stackFixture(t, "gcc", "-O2")
	var depths []string
	for depth := range 300 {
		depths = append(depths, fmt.Sprint(depth))
	}
	for _, squeeze := range []string{"--groups=10", "--buffer=64K"} {
		flags := []string{"stat", "--by", "stack", squeeze, "-e", program + ":leaf"}
		event := parseGroupedStacks(t, runWithStoppedReader(t, flags, slices.Concat([]string{program}, depths, []string{"direct"})))
		// What does get through is right, although the ring dropped parts of others.
		if whole := event.countWith("main"); event.Count != 301 || event.Overflow == 0 || whole == 0 || whole != event.Count-event.Overflow {
			t.Errorf("%s: %d hits, %d overflow, %d whole stacks", squeeze, event.Count, event.Overflow, whole)
		}
	}
}

func TestStacksCombineWithValuesAndMeasures(t *testing.T) {
	t.Parallel()
	program := stackFixture(t, "gcc", "-O2", "-g")
	event := groupedStacks(t, "--latency", "--weight", "w", "-e", program+":leaf n w=n if n != 4", "--", program, "direct", "qsort", "qsort", "thread")
	var got []string
	for _, g := range event.Groups {
		got = append(got, fmt.Sprint(g.Stack[1].Function, " ", g.Values, g.Count, g.Weight, g.Latency.Calls))
		event.Latency.Total -= g.Latency.Total
	}
	if want := []string{"compare map[n:2] 2 4 2", "inlined map[n:1] 1 1 1"}; !slices.Equal(got, want) || event.Latency.Total != 0 {
		t.Errorf("groups %q, want %q; %v ns are in none", got, want, event.Latency.Total)
	}
}
