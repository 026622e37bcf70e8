package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

func buildFamily(t *testing.T) string {
	t.Helper()
	return fixture.Build(t, fixture.Program{Sources: []string{"scope/family.c"}, Flags: []string{"-O2", "-no-pie", "-pthread"}})
}

// family is a running fixture that takes orders.
type family struct{ *running }

func serveFamily(t *testing.T, path string) family {
	t.Helper()
	f := family{startCommand(t, exec.Command(path, "serve", "0"))}
	f.waitFor("ready")
	return f
}

// order needs a text that the process has not had before.
func (f family) order(text string) {
	f.t.Helper()
	f.send(text + "\n")
	f.waitFor("did " + text + "\n")
}

func (f family) isPatched(when string) bool {
	f.t.Helper()
	f.order("patched " + when)
	return strings.Contains(f.Stdout.String(), when+": patched 1")
}

// Each relative ticks its own power of two, so a wrong sum names the culprit.
var everyRelative = strings.Fields("tick 1 vfork 2 threads 4 fork 8 thread-fork 16 spawn 32 orphan 64 forks 128 exec 256")

func TestEveryRelativeIsCounted(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		program := buildFamily(t)
		for flags, want := range map[string]int64{"": 511, "--no-ptrace": 511, "-i": 1 + 4 + 256, "--by=comm": 511} {
			args := append(strings.Fields(flags), attach, "-e", "family:tick", "--", program)
			wantCount(t, statJSON(t, append(args, everyRelative...)...), "family:tick", want)
		}
	})
}

func TestCommandIsCountedFromItsFirstInstruction(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		program := fixture.Build(t, fixture.Program{Sources: []string{"scope/state.c"}, Flags: []string{"-static"}})
		wantCount(t, statJSON(t, attach, "--no-move", "-e", "state:_start", "--", program), "state:_start", 1)
	})
}

func TestExecByAThreadIsFollowedOrReported(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		command := []string{attach, "-e", "family:tick", "--", buildFamily(t), "tick", "3", "thread-exec", "40"}
		wantCount(t, statJSON(t, command...), "family:tick", 43)
		if row := statJSON(t, append([]string{"-i"}, command...)...)["family:tick"]; row.Status != "partial" || !strings.Contains(row.Reason, "exec") {
			t.Errorf("with -i: %+v", row)
		}
	})
}

func TestLibraryLoadedLaterIsCounted(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		plugin := fixture.Build(t, fixture.Program{Sources: []string{"scope/plugin.c"}, Flags: []string{"-shared", "-fPIC"}})
		rows := statJSON(t, attach, "-e", "p="+plugin+":plugged", "--", "env", "PLUGIN="+plugin, buildFamily(t), "dlopen", "10")
		wantCount(t, rows, "p", 10)
	})
}

func TestManyChildrenFitAFewDescriptors(t *testing.T) {
	t.Parallel()
	program := buildFamily(t)
	// Without CAP_SYS_RESOURCE, utrace cannot raise the limit.
	script := `ulimit -n 64; exec setpriv --bounding-set -sys_resource "$0" stat -j -o - -e family:tick -- "$1" forks 500`
	result := runCommand(t, exec.Command("sh", "-c", script, utracePath(t), program)).mustSucceed(t)
	wantCount(t, parseStat(t, result.Stdout), "family:tick", 500)
}

func TestBystanderIsNeverCounted(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		for _, flags := range []string{"", "-i", "--no-ptrace"} {
			program := buildFamily(t)
			bystander := serveFamily(t, program)
			args := append(strings.Fields("stat -j -o - "+flags), attach, "-e", "family:tick", "--", program, "serve", "0")
			traced := family{start(t, args...)}
			traced.order("tick 5")
			bystander.order("tick 100")
			bystander.order("fork 100")

			fileWide := flags == "--no-ptrace" || flags == "" && attach == "--attach=perf"
			told := strings.Contains(traced.Stderr.String(), "others are not counted, but pay")
			if patched := bystander.isPatched("during"); patched != fileWide || told != fileWide {
				t.Errorf("%q: the bystander is patched: %v; the user is told: %v", flags, patched, told)
			}
			if !traced.isPatched("during") {
				t.Errorf("%q: the fixture does not see its own probe", flags)
			}
			wantCount(t, parseStat(t, jsonLines(traced.finish().mustSucceed(t).Stdout)), "family:tick", 5)
			if bystander.isPatched("after") {
				t.Errorf("%q: a breakpoint stayed", flags)
			}
		}
	})
}

// jsonLines picks a report out of output that the command shares.
func jsonLines(text string) (lines string) {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "{") {
			lines += line
		}
	}
	return lines
}

func TestCommandThatUsesPtrace(t *testing.T) {
	t.Parallel()
	program := buildFamily(t)
	for _, flags := range []string{"", "--no-ptrace"} {
		args := append(strings.Fields(flags), "-e", "t="+program+":tick", "--", "strace", "-fo", "/dev/null", program, "fork", "9")
		wantCount(t, statJSON(t, args...), "t", 9)
	}
}

func TestSanitizedCommandKeepsItsStatus(t *testing.T) {
	t.Parallel()
	for _, sanitizer := range []string{"-fsanitize=address", "-fsanitize=leak"} {
		program := buildVersion(t, sanitizer)
		left := run(t, "stat", "-j", "-e", "version:paint", "--", program).mustSucceed(t)
		wantCount(t, parseStat(t, jsonLines(left.Stderr)), "version:paint", 1)
	}
}

func TestSurvivingDescendantsAreReported(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		probe := buildFamily(t) + ":tick"
		const note = "descendants were still running"
		if left := run(t, "stat", attach, "-e", probe, "--", "sh", "-c", "sleep 60 >/dev/null 2>&1 &"); !strings.Contains(left.Stderr, note) {
			t.Errorf("no note in:\n%s", left.Stderr)
		}
		if left := run(t, "stat", attach, "-e", probe, "--", "sh", "-c", "sleep 0; sleep 0"); strings.Contains(left.Stderr, note) {
			t.Errorf("a false note in:\n%s", left.Stderr)
		}
		if left := run(t, "stat", attach, "-i", "-e", probe, "--", "true"); strings.Contains(left.Stderr, note) {
			t.Errorf("a false note with -i in:\n%s", left.Stderr)
		}
	})
}
