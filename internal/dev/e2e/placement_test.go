package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"utrace/internal/dev/fixture"
)

func buildTraps(t *testing.T) string {
	return fixture.Build(t, fixture.Program{Sources: []string{"place/traps.c", "place/traps_" + fixture.Arch() + ".S"}})
}

// runTraps traces the hand-made functions that match, and returns the rows with
// the calls that the program itself counted.
func runTraps(t *testing.T, traps string, args ...string) (rows map[string]statRow, calls map[string]int64) {
	t.Helper()
	untraced := fixture.Tool(t, traps)
	report, rest := runJSON(t, "stat", append(args, "--", traps)...)
	if rest.mustSucceed(t).Stdout != untraced {
		t.Errorf("traced, the program prints\n%s\nand untraced\n%s", rest.Stdout, untraced)
	}
	rows, calls = map[string]statRow{}, map[string]int64{}
	for event, row := range parseStat(t, report) {
		rows[event[strings.LastIndex(event, ":")+1:]] = row
	}
	for line := range strings.Lines(untraced) {
		fields := strings.Fields(line)
		calls[fields[0]], _ = strconv.ParseInt(fields[1], 10, 64)
	}
	return rows, calls
}

func TestUnsafeInstructions(t *testing.T) {
	t.Parallel()
	traps := buildTraps(t)
	eachLinkKind(t, func(t *testing.T, attach string) {
		rows, calls := runTraps(t, traps, attach, "--no-move", "-e", traps+":unsafe_*", "-e", traps+":skip_*")
		for name, want := range calls {
			if strings.HasPrefix(name, "unsafe_") {
				wantCount(t, rows, name, want)
			}
		}
		skipped := map[string]string{"skip_halt": "privileged", "skip_lock_then_loop": "lock prefix"}
		if fixture.Arch() == "arm64" {
			skipped = map[string]string{"skip_halt": "privileged", "skip_exclusive": "exclusive"}
		}
		for name, reason := range skipped {
			if row := rows[name]; row.Status != "skipped" || !strings.Contains(row.Reason, reason) {
				t.Errorf("%s: %+v, want it skipped for %q", name, row, reason)
			}
		}
	})
}

func TestUnsafeOffsets(t *testing.T) {
	t.Parallel()
	traps := buildTraps(t)
	rows, calls := runTraps(t, traps, "-e", traps+":inner_repeat+5", "-e", traps+":inner_syscall+5", "-e", traps+":unsafe_avx+10")
	for _, point := range []string{"inner_repeat+5", "inner_syscall+5", "unsafe_avx+10"} {
		name, _, _ := strings.Cut(point, "+")
		wantCount(t, rows, point, calls[name])
	}
}

func TestMovedProbesAvoidTraps(t *testing.T) {
	t.Parallel()
	traps := buildTraps(t)
	rows, calls := runTraps(t, traps, "-e", traps+":move_*", "-e", traps+":stay_*")
	for name, want := range calls {
		if strings.HasPrefix(name, "move_") || strings.HasPrefix(name, "stay_") {
			wantCount(t, rows, name, want)
		}
	}
}

func TestCallsThatFaultAreCounted(t *testing.T) {
	t.Parallel()
	traps := buildTraps(t)
	probe := "f=" + traps + ":stay_before_fault"
	for _, flag := range []string{"--attach=auto", "--attach=perf", "--no-ptrace", "--no-inherit", "--by=pid"} {
		rows, calls := runTraps(t, traps, flag, "-e", probe)
		wantCount(t, rows, "f", calls["stay_before_fault"])
		report, crashed := runJSON(t, "stat", flag, "-e", probe, "--", traps, "crash")
		if wantCount(t, parseStat(t, report), "f", 2); crashed.Status != 128+int(syscall.SIGSEGV) {
			t.Errorf("%s: %+v", flag, crashed)
		}
	}
	inChildren := statJSON(t, "-e", probe, "--", "sh", "-c", `"$0" crash & "$0" crash; wait`, traps)
	wantCount(t, inChildren, "f", 4)
}

func TestMovedProbesReadTheSameValues(t *testing.T) {
	t.Parallel()
	traps := buildTraps(t)
	onStack, base := "$arg7", 700
	if fixture.Arch() == "arm64" {
		onStack, base = "$arg9", 900
	}
	hits, _ := traceJSON(t, "-e", traps+":move_* n=$arg1 stacked="+onStack, "--", traps)
	if len(hits) < 40 {
		t.Errorf("%d hits", len(hits))
	}
	for i, hit := range hits {
		if got, want := fmt.Sprint(hit.Args["n"], " ", hit.Args["stacked"]), fmt.Sprint(i%20+1, " ", base+i%20+1); got != want {
			t.Errorf("%s: %s, want %s", hit.Event, got, want)
		}
	}
}

func TestLoopToEntryIsOneCall(t *testing.T) {
	t.Parallel()
	traps := buildTraps(t)
	for _, flag := range []string{"--attach=auto", "--no-move", "--latency"} {
		rows, calls := runTraps(t, traps, flag, "-e", traps+":loops_*")
		for name, row := range rows {
			if name == "loops_unseen" {
				if row.Status != "partial" || !strings.Contains(row.Reason, "each such pass counts") {
					t.Errorf("%s %s: %+v", flag, name, row)
				}
			} else if wantCount(t, rows, name, calls[name]); flag == "--latency" && row.Latency.Calls != calls[name] {
				t.Errorf("%s: %+v", name, row.Latency)
			}
		}
	}
	hits, _ := traceJSON(t, "--latency", "-e", traps+":loops_to_entry n=$arg1", "--", traps)
	for i, hit := range hits {
		if got := fmt.Sprint(hit.Args["n"]); got != strconv.Itoa(i+1) {
			t.Errorf("call %d has the argument %s", i+1, got)
		}
	}
}

func TestMarkerWithLongNop(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Sources: []string{"place/fastnop.c"}, Flags: []string{"-O2"}})
	untraced := fixture.Tool(t, program)
	for flag, want := range map[string]int64{"--attach=auto": 150, "--attach=perf": 150, "--no-inherit": 100, "--no-move": 150} {
		report, rest := runJSON(t, "trace", flag, "-e", program+":%fast:passed $arg1 $arg2", "--", program)
		hits, summary := parseTrace(t, report)
		if rest.Stdout != untraced || summary.Events != want {
			t.Errorf("%s: %d hits and the output %q; want %d and %q", flag, summary.Events, rest.Stdout, want, untraced)
		}
		for _, hit := range hits {
			if n, _ := strconv.Atoi(fmt.Sprint(hit.Args["arg1"])); fmt.Sprint(hit.Args["arg2"]) != strconv.Itoa(n+11) {
				t.Fatalf("%s: the red zone reads %v", flag, hit.Args)
			}
		}
	}
}

// Tracers with and without --no-move watch one run, so even the calls that depend
// on timing and the values that are addresses must agree.
func TestMovedAgainstUnmoved(t *testing.T) {
	t.Parallel()
	loop := fixture.Source("place/loop.zsh")
	withLibrary := func(t *testing.T, name string, command ...string) (string, []string) {
		library := fixture.Copy(t, "/usr/lib/x86_64-linux-gnu/"+name)
		return library, append([]string{"env", "LD_LIBRARY_PATH=" + filepath.Dir(library)}, command...)
	}
	itself := func(program string, args ...string) (string, []string) {
		return program, append([]string{program}, args...)
	}
	for name, prepare := range map[string]func(*testing.T) (string, []string){
		"zsh": func(t *testing.T) (string, []string) { return itself(fixture.Copy(t, "zsh"), "-f", loop, "5") },
		"python": func(t *testing.T) (string, []string) {
			return itself(fixture.Copy(t, "/usr/bin/python3.11"), "-IS", "-c", "import posix; sorted({str(i): i**i for i in range(20)}.items()); posix._exit(0)")
		},
		"glibc": func(t *testing.T) (string, []string) { return withLibrary(t, "libc.so.6", "zsh", "-f", loop, "5") },
		"libstdc++": func(t *testing.T) (string, []string) {
			return withLibrary(t, "libstdc++.so.6", fixture.Build(t, fixture.Program{Compiler: "g++", Sources: []string{"place/streams.cc"}, Flags: []string{"-O2"}}), "8")
		},
		"go": func(t *testing.T) (string, []string) {
			return itself(fixture.Build(t, fixture.Program{Compiler: "go", Sources: []string{"place/workload/main.go"}}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			file, command := prepare(t)
			// The probes of a command move furthest, since its faults are watched.
			launcher := start(t, slices.Concat([]string{"stat", "-j", "--no-inlines", "-e", file + ":*", "--",
				"sh", "-c", `echo $$ waits; read go; exec "$@"`, "sh"}, command)...)
			launcher.waitFor("waits")
			pid := strings.Fields(launcher.Stdout.String())[0]
			unmoved := compareMovedWithUnmoved(t, file, pid, func() { launcher.finish().mustSucceed(t) })
			wantSameCounts(t, parseStat(t, launcher.Stderr.String()), unmoved)
		})
	}
	t.Run("postgres", func(t *testing.T) {
		server, session, backend := startPostgresSession(t)
		pid, _ := strconv.Atoi(backend)
		// Even an idle backend wakes now and then.
		_ = syscall.Kill(pid, syscall.SIGSTOP)
		compareMovedWithUnmoved(t, server.Path, backend, func() {
			_ = syscall.Kill(pid, syscall.SIGCONT)
			session.send("update pgbench_accounts set abalance = 1 where aid < 9; select bid, count(*) from pgbench_tellers group by 1; select 1/0;\n")
			session.finish()
			eventually(t, "the backend to exit", func() bool { return syscall.Kill(pid, 0) != nil })
		})
	})
}

// startPostgresSession returns a private server, a psql that reads its input, and
// the pid of that one's backend.
func startPostgresSession(t *testing.T) (*fixture.Postgres, *running, string) {
	server, err := fixture.StartPostgres()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	session := startCommand(t, server.Command("psql", "-XAt"))
	session.send("select pg_backend_pid() || ' is ready';\n")
	session.waitFor("is ready")
	return server, session, strings.Fields(session.Stdout.String())[0]
}

// watch returns once utrace is attached to pid, and its result once asked.
func watch(t *testing.T, subcommand, pid string, args ...string) func() string {
	tracer := start(t, slices.Concat([]string{subcommand, "-j", "-o", "-", "-p", pid}, args, []string{"--", "sh", "-c", "echo watching >&2; exec cat"})...)
	tracer.waitFor("watching")
	return func() string { return tracer.finish().mustSucceed(t).Stdout }
}

// mayBeCutShort allows for the Go runtime's other threads, which may be between
// two sites when the program exits.
func mayBeCutShort(event string) bool { return strings.Contains(event, "runtime") }

func wantSameCounts(t *testing.T, moved, unmoved map[string]statRow) (called int) {
	t.Helper()
	for event, want := range unmoved {
		called += int(min(want.Count, 1))
		got := moved[event]
		if missing := want.Count - got.Count; got.Status != want.Status || missing < 0 || missing > 2 || missing > 0 && !mayBeCutShort(event) {
			t.Errorf("%s: moved %d (%s), unmoved %d (%s)", event, got.Count, got.Status, want.Count, want.Status)
		}
	}
	return called
}

func compareMovedWithUnmoved(t *testing.T, file, pid string, work func()) (unmoved map[string]statRow) {
	var counts, values [2]func() string
	for i, flags := range [][]string{{"--no-inlines"}, {"--no-inlines", "--no-move"}} {
		counts[i] = watch(t, "stat", pid, append(flags, "-e", file+":*")...)
		values[i] = watch(t, "trace", pid, append(flags, "--buffer=64M", "-e", file+":* $arg1 $arg2 $arg7")...)
	}
	work()
	unmoved = parseStat(t, counts[1]())
	called := wantSameCounts(t, parseStat(t, counts[0]()), unmoved)
	movedValues, unmovedValues := valuesByEvent(t, values[0]()), valuesByEvent(t, values[1]())
	for event, want := range unmovedValues {
		if !slices.Equal(movedValues[event], want) && !mayBeCutShort(event) {
			t.Errorf("%s: the values differ:\n%.300s\n%.300s", event, fmt.Sprint(movedValues[event]), fmt.Sprint(want))
		}
	}
	t.Logf("%d functions, %d called", len(unmoved), called)
	if called < 100 || len(unmovedValues) < called-5 {
		t.Errorf("only %d functions were called, and %d traced", called, len(unmovedValues))
	}
	return unmoved
}

func valuesByEvent(t *testing.T, report string) map[string][]string {
	hits, summary := parseTrace(t, report)
	if summary.Lost != 0 {
		t.Fatalf("%d hits were lost", summary.Lost)
	}
	values := map[string][]string{}
	for _, hit := range hits {
		values[hit.Event] = append(values[hit.Event], fmt.Sprint(hit.Args["arg1"], hit.Args["arg2"], hit.Args["arg7"]))
	}
	for _, list := range values {
		slices.Sort(list)
	}
	return values
}

func TestPreemptedGoCountsOnce(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Compiler: "go", Sources: []string{"place/preempted/main.go"}})
	for _, flag := range []string{"--attach=auto", "--no-move"} {
		wantCount(t, statJSON(t, flag, "-e", "f="+program+":main.leaf", "--", program), "f", 4000)
	}
}
