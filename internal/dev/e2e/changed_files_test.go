package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

func buildVersion(t *testing.T, flags ...string) string {
	t.Helper()
	return fixture.Build(t, fixture.Program{Sources: []string{"scope/version.c"}, Flags: append([]string{"-g"}, flags...)})
}

func TestOverwrittenProgramRunsUnharmed(t *testing.T) {
	t.Parallel()
	for _, script := range []string{`"$0"; cp "$1" "$0"; "$0"; true`, `"$0"; cp "$1" "$0"; exec "$0"`} {
		old, newer := buildVersion(t, "-O0"), buildVersion(t, "-O1", "-DNEWER")
		want := fixture.Tool(t, old) + fixture.Tool(t, newer)
		left := run(t, "stat", "-j", "--no-move", "-e", "all="+old+":*", "--", "sh", "-c", script, old, newer).mustSucceed(t)
		if row := parseStat(t, jsonLines(left.Stderr))["all"]; left.Stdout != want || row.Status != "partial" || !strings.Contains(row.Reason, "modified") {
			t.Errorf("%s: %+v; want the output %q", script, left, want)
		}
	}
}

func TestTruncatedProgramIsStillReported(t *testing.T) {
	t.Parallel()
	program := buildVersion(t)
	left := run(t, "stat", "--by", "site,stack", "-e", program+":paint $params", "--", "sh", "-c", `"$0"; true > "$0"`, program).mustSucceed(t)
	if !strings.Contains(left.Stderr, `site="paint+0" pixel={colour=GREEN, depth=8}`) {
		t.Errorf("the names are lost:\n%s", left.Stderr)
	}
}

func TestZerosInAnotherFileAreExplained(t *testing.T) {
	t.Parallel()
	const replaced, idle = "deleted or replaced", "may never have loaded"
	for script, want := range map[string]string{`"$0"; rm "$0"; cp "$1" "$0"; "$0"`: replaced, `"$1"`: idle, `"$0"`: ""} {
		program := buildVersion(t)
		left := run(t, "stat", "-e", program+":paint", "--", "sh", "-c", script, program, buildVersion(t)).mustSucceed(t)
		for _, note := range []string{replaced, idle} {
			if strings.Contains(left.Stderr, note) != (note == want) {
				t.Errorf("%s: want the note %q:\n%s", script, want, left.Stderr)
			}
		}
	}
}

func TestPathsAndPidsAsTyped(t *testing.T) {
	t.Parallel()
	program := buildFamily(t)
	one, other := serveFamily(t, program), serveFamily(t, program)
	command := utraceCommand(t, "list", "-p", one.Pid+"\n"+other.Pid+" "+one.Pid, "family:tick")
	runCommand(t, command).mustSucceed(t)

	command = exec.Command(utracePath(t), "list", "~/family:tick")
	command.Env = append(os.Environ(), "HOME="+filepath.Dir(program))
	if left := runCommand(t, command).mustSucceed(t); !strings.Contains(left.Stdout, program) {
		t.Errorf("%+v", left)
	}
	if left := run(t, "stat", "-e", "family:tick", "-p", one.Pid, other.Pid); left.Status != 125 || !strings.Contains(left.Stderr, "commas") {
		t.Errorf("%+v", left)
	}
}
