package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

func TestLibraryLoadedAfterTheMainThreadExits(t *testing.T) {
	t.Parallel()
	library, program := buildServing(t), buildFollowed(t, "crowd.c")
	command := []string{"-e", "s=" + library + ":serve", "--", "env", "LIBRARY=" + library}
	wantCount(t, statJSON(t, append(command, "sh", "-c", `"$0" leave 0; :`, program)...), "s", 7)

	alone := start(t, append([]string{"stat", "-j", "-i", "-I", "20"}, append(command, program, "leave", "0")...)...)
	alone.waitFor(`"partial"`)
	wantPartial(t, parseStat(t, jsonLines(alone.finish().mustSucceed(t).Stderr)), "s", "main thread")
}

func TestUntracedChildIsReported(t *testing.T) {
	t.Parallel()
	probe := []string{"-e", "crowd:arrive", "--", buildFollowed(t, "crowd.c"), "forks", "2", "untraced", "1"}
	wantPartial(t, statJSON(t, probe...), "crowd:arrive", "CLONE_UNTRACED")
	wantCount(t, statJSON(t, append([]string{"--no-ptrace"}, probe...)...), "crowd:arrive", 3)
}

// There a parent knows its children by other ids than we do.
func TestChildrenInAPidNamespaceAreNoStrangers(t *testing.T) {
	t.Parallel()
	program := buildFollowed(t, "crowd.c")
	wantCount(t, statJSON(t, "-e", "a="+program+":arrive", "--", "unshare", "-pf", program, "forks", "3"), "a", 3)
}

func TestLargeProcessExitsWithoutANote(t *testing.T) {
	t.Parallel()
	_, left := statOf(t, "-i", "-e", "crowd:arrive", "--", buildFollowed(t, "crowd.c"), "large", "256")
	if strings.Contains(left.Stderr, "main thread") {
		t.Errorf("a false note in %q", left.Stderr)
	}
}

func TestResumedFaultIsCountedOnceOrNoted(t *testing.T) {
	t.Parallel()
	program := buildFollowed(t, "retry.c", "-fcf-protection=none")
	const note = "resumed"
	stat := func(flags string, command ...string) (map[string]statRow, bool) {
		report, left := runJSON(t, "stat", append(strings.Fields(flags+" -e retry:peek --"), command...)...)
		left.mustSucceed(t)
		return parseStat(t, report), strings.Contains(report, note)
	}
	if haveMultiLinks() {
		for _, flags := range []string{"", "--no-move"} {
			rows, noted := stat(flags, program)
			if wantCount(t, rows, "retry:peek", 30); noted {
				t.Errorf("%q: a right count has a note", flags)
			}
		}
	}
	for _, flags := range []string{"-i", "--no-ptrace", "--latency"} {
		if _, noted := stat(flags, program); !noted {
			t.Errorf("%s: no note", flags)
		}
		rows, noted := stat(flags, program, "without faults")
		if wantCount(t, rows, "retry:peek", 30); noted {
			t.Errorf("%s: a note without a fault", flags)
		}
	}

	live := startCommand(t, exec.Command("sh", "-c", `read word; exec "$0"`, program))
	tracer := start(t, "stat", "-e", program+":peek", "-p", live.Pid, "--", "sh", "-c", "echo attached; cat")
	tracer.waitFor("attached")
	live.finish().mustSucceed(t)
	if left := tracer.finish(); !strings.Contains(left.Stderr, note) {
		t.Errorf("with -p, no note in %q", left.Stderr)
	}
}
