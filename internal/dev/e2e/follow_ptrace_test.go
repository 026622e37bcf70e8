package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"utrace/internal/dev/fixture"
)

const fileWideWords = "probes are set in every process"

func TestProgramThatLooksForADebuggerSeesNone(t *testing.T) {
	t.Parallel()
	framework := fixture.Program{Sources: []string{"follow/framework.c"}, Flags: []string{"-shared", "-fPIC"}, Name: "libfw.so"}
	withFramework := []string{"follow/suspicious.c", "follow/framework.c"}
	for name, c := range map[string]struct {
		program  fixture.Program
		checks   int64
		fileWide bool
	}{
		"status":             {fixture.Program{Sources: withFramework}, 3, false},
		"status in library":  {fixture.Program{Sources: withFramework[:1], Libraries: []fixture.Program{framework}}, 3, false},
		"traceme":            {fixture.Program{Sources: withFramework[:1], Flags: []string{"-DTRACEME"}}, 3, false},
		"attaches to itself": {fixture.Program{Sources: withFramework[:1], Flags: []string{"-DATTACHES"}}, 6, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := fixture.Build(t, c.program)
			rows, left := statOf(t, "-e", "c="+program+":check", "--", "sh", "-c", `"$0"; exec "$0"`, program)
			wantCount(t, rows, "c", 2*c.checks)
			if left.Stdout != "debugger 0\ndebugger 0\n" || strings.Contains(left.Stderr, fileWideWords) != c.fileWide {
				t.Errorf("%+v", left)
			}
		})
	}
}

func TestChildOfAProgramThatWasLetGoIsReported(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Sources: []string{"follow/suspicious.c", "follow/framework.c"}, Flags: []string{"-DFORKS"}})
	wantPartial(t, statJSON(t, "-e", "suspicious:check", "--", program), "suspicious:check", "looks for a debugger")
}

func TestScriptThatLooksForADebuggerSeesNone(t *testing.T) {
	t.Parallel()
	const text = `grep TracerPid /proc/$$/status; "$1" fork 4`
	program, script := buildFamily(t), filepath.Join(t.TempDir(), "script")
	if err := os.WriteFile(script, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, command := range [][]string{{"sh", "-c", text, "sh", program}, {"sh", "-e", script, program}} {
		rows, left := statOf(t, append([]string{"-e", "t=" + program + ":tick", "--"}, command...)...)
		if wantCount(t, rows, "t", 4); left.Stdout != "TracerPid:\t0\n" {
			t.Errorf("%q: %+v", command, left)
		}
	}
}

// tracerOf is the TracerPid of a process.
func tracerOf(t *testing.T, pid string) int {
	t.Helper()
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	found := regexp.MustCompile(`TracerPid:\t(\d+)`).FindSubmatch(status)
	if found == nil {
		t.Fatalf("process %s is gone", pid)
	}
	tracer, _ := strconv.Atoi(string(found[1]))
	return tracer
}

// awaitCrowd returns the pid of a crowd fixture once it obeys "wait NUMBER".
func awaitCrowd(p *running, number string) string {
	p.t.Helper()
	p.waitFor("waiting " + number + " in ")
	_, rest, _ := strings.Cut(p.Stdout.String(), "waiting "+number+" in ")
	return strings.Fields(rest)[0]
}

func TestCommandHasNoTracerAfterTheRun(t *testing.T) {
	t.Parallel()
	tracer := start(t, "stat", "-d", "1ms", "-e", "crowd:arrive", "--", buildFollowed(t, "crowd.c"), "wait", "1", "forks", "2")
	command := awaitCrowd(tracer, "1")
	tracer.waitFor("crowd:arrive")
	if pid := tracerOf(t, command); pid != 0 {
		t.Errorf("the command is traced by %d", pid)
	}
	if left := tracer.finish().mustSucceed(t); !strings.HasSuffix(left.Stdout, "arrivals 2\n") {
		t.Errorf("%+v", left)
	}
}

func TestStoppedUtraceDoesNotFreezeTheCommand(t *testing.T) {
	t.Parallel()
	tracer := start(t, "stat", "-j", "-e", "crowd:arrive", "--", buildFollowed(t, "crowd.c"), "wait", "1", "forks", "3")
	awaitCrowd(tracer, "1")
	tracer.signal(syscall.SIGSTOP)
	eventually(t, "utrace to stop", func() bool { return stateOf(tracer.Pid) == "T" })
	tracer.send("\n")
	tracer.waitFor("arrivals 3\n")
	tracer.signal(syscall.SIGCONT)
	wantPartial(t, parseStat(t, jsonLines(tracer.finish().mustSucceed(t).Stderr)), "crowd:arrive", "utrace was stopped")
}

// The fixture spends most of its time stopped with a signal, so that is where
// letting go finds it.
func TestNoSignalIsLostWhenLettingGo(t *testing.T) {
	t.Parallel()
	program := buildFollowed(t, "crowd.c")
	for round := range 8 {
		tracer := start(t, "stat", "-e", "a="+program+":arrive", "--",
			"sh", "-c", `exec 3<&0; "$0" wait 1 signals 0 <&3 & wait`, program)
		signaller := awaitCrowd(tracer, "1")
		// The pipe must outlast utrace.
		input, err := os.OpenFile("/proc/"+signaller+"/fd/0", os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		tracer.send("x")
		tracer.waitFor("signalling")
		if agent := tracerOf(t, signaller); agent == 0 {
			t.Fatal("the fixture is not traced")
		} else if round%2 == 0 {
			_ = syscall.Kill(agent, syscall.SIGKILL)
		} else {
			tracer.signal(syscall.SIGKILL)
		}
		eventually(t, "the tracer to go", func() bool { return tracerOf(t, signaller) == 0 })
		_, _ = input.WriteString("x")
		_ = input.Close()
		if left := tracer.finish(); !strings.Contains(left.Stdout, "lost 0\n") {
			t.Errorf("round %d: %+v", round, left)
		}
	}
}
