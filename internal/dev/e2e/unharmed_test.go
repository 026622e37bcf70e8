package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"utrace/internal/dev/fixture"
)

func buildState(t *testing.T) string {
	t.Helper()
	return fixture.Build(t, fixture.Program{Sources: []string{"scope/state.c"}})
}

func TestCommandInheritsWhatUtraceDid(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		program := buildState(t)
		const script = `ulimit -Sn 100; ulimit -Hn 900; umask 027; exec 7</dev/null
			exec env --ignore-signal=PIPE,QUIT,HUP,TTOU,CHLD --block-signal=USR2,TERM,RTMIN+3 "$@" '' 'two words' -e`
		state := func(prefix ...string) string {
			words := append(append([]string{"-c", script, "sh"}, prefix...), program)
			return runCommand(t, exec.Command("sh", words...)).mustSucceed(t).Stdout
		}
		if diff := cmp.Diff(state(), state(utracePath(t), "stat", attach, "-e", "state:main", "--")); diff != "" {
			t.Errorf("alone (-) and traced (+):\n%s", diff)
		}
	})
}

func TestExitStatus(t *testing.T) {
	t.Parallel()
	probe, folder := buildState(t)+":main", t.TempDir()
	file := func(name, content string, mode os.FileMode) string {
		path := filepath.Join(folder, name)
		// A child writes it: a descriptor here could leak into a fork and keep the file busy.
		runCommand(t, exec.Command("sh", "-c", fmt.Sprintf(`printf "$1" >"$0"; chmod %o "$0"`, mode), path, content)).mustSucceed(t)
		return path
	}
	for want, command := range map[int][]string{
		3:       {"sh", "-c", "exit 3"},
		128 + 9: {"sh", "-c", "kill -9 $$"},
		4:       {file("bare", "exit 4", 0o755)},
		126:     {file("plain", "", 0o644)},
		127:     {"no-such-command-anywhere"},
	} {
		if left := run(t, append([]string{"stat", "-e", probe, "--"}, command...)...); left.Status != want {
			t.Errorf("%q: %+v; want status %d", command, left, want)
		}
	}
	if left := run(t, "stat", "-e", probe, file("orphaned", "#!/no/such/shell", 0o755)); left.Status != 127 || !strings.Contains(left.Stderr, "interpreter") {
		t.Errorf("without its interpreter: %+v", left)
	}
}

func TestOwnErrorsDoNotStartTheCommand(t *testing.T) {
	t.Parallel()
	probe, kept := buildState(t)+":main", filepath.Join(t.TempDir(), "kept")
	if err := os.WriteFile(kept, []byte("earlier report"), 0o644); err != nil {
		t.Fatal(err)
	}
	for flags, want := range map[string]string{
		"stat --by colour": "--by takes", "stat -d soon": "a time above 0", "stat -r 0": "-r takes", "stat -j -x,": "give one of them",
		"stat --hist size": "no probe has a value", "stat --attach=tracefs": "--attach takes", "stat -o /no/such/folder/x": "no such file",
		"stat --cgroup /tmp": "unified", "stat --user nobody-at-all": "no user", "stat --format xml": "--format takes", "stat -f -i": "one of the two",
		"trace --strlen 20000": "from 1 to 16K", "trace --buffer 0": "whole number", "trace --slower 10": "with its unit", "trace --nonsense": "unknown flag",
	} {
		words := strings.Fields(flags)
		args := append(append([]string{words[0], "-o", kept, "-e", probe}, words[1:]...), "--", "echo", "started")
		if left := run(t, args...); left.Status != 125 || left.Stdout != "" || !strings.Contains(left.Stderr, want) {
			t.Errorf("%s: %+v; want %q", flags, left, want)
		}
	}
	if content, _ := os.ReadFile(kept); string(content) != "earlier report" {
		t.Errorf("the output file now holds %q", content)
	}
}

func startSignalled(t *testing.T, attach string) (tracer *running, group int, command string) {
	t.Helper()
	tracer = start(t, "stat", attach, "-e", "state:main", "--", buildState(t), "signals")
	tracer.waitFor("\n")
	tracer.waitFor("ready")
	group, _ = strconv.Atoi(tracer.Pid)
	return tracer, -group, strings.Fields(tracer.Stdout.String())[1]
}

func TestCommandGetsEachSignalOnce(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		tracer, group, command := startSignalled(t, attach)
		want := "ready " + command + "\n"
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT} {
			// utrace takes signals in order, so the second shows the first to be settled.
			_ = syscall.Kill(group, signal)
			want += fmt.Sprintf("got %02d\n", signal)
			tracer.waitFor(want)
			tracer.signal(syscall.SIGTERM)
			want += "got 15\n"
			tracer.waitFor(want)
		}
		tracer.waitFor("state:main")
		if left := tracer.finish(); left.Stdout != want || left.Status != 7 {
			t.Errorf("%+v; want the output %q", left, want)
		}
	})
}

func TestJobControl(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		tracer, group, command := startSignalled(t, attach)
		isStopped := func(pid string) bool { return strings.EqualFold(stateOf(pid), "t") }
		_ = syscall.Kill(group, syscall.SIGTSTP)
		eventually(t, "both to stop", func() bool { return isStopped(command) && isStopped(tracer.Pid) })
		_ = syscall.Kill(group, syscall.SIGCONT)
		tracer.send("x")
		tracer.waitFor("got 00\n")

		pid, _ := strconv.Atoi(command)
		_ = syscall.Kill(pid, syscall.SIGSTOP)
		eventually(t, "the command to stop", func() bool { return isStopped(command) })
		_ = syscall.Kill(pid, syscall.SIGCONT)
		if left := tracer.finish(); left.Status != 7 {
			t.Errorf("%+v", left)
		}
	})
}

func TestSignalsEndALiveRunWithAReport(t *testing.T) {
	t.Parallel()
	target := serveFamily(t, buildFamily(t))
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		tracer := start(t, "stat", "-j", "-e", "family:tick", "-p", target.Pid)
		asked := 0
		eventually(t, "the probe", func() bool { asked++; return target.isPatched(fmt.Sprint(int(signal), "-", asked)) })
		target.order(fmt.Sprint("tick ", int(signal)))
		tracer.signal(signal)
		wantCount(t, parseStat(t, jsonLines(tracer.wait().mustSucceed(t).Stderr)), "family:tick", int64(signal))
		if target.isPatched(fmt.Sprint("after-", int(signal))) {
			t.Errorf("a breakpoint stayed after %v", signal)
		}
	}
}

func TestKillLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		program := buildFamily(t)
		live := serveFamily(t, program)
		delays := rand.New(rand.NewPCG(1, 2))
		for round := range 12 {
			args := [][]string{{"-p", live.Pid}, {"--", program, "forks", "60"}}[round%2]
			tracer := start(t, append([]string{"stat", attach, "-e", "family:tick"}, args...)...)
			time.Sleep(time.Duration(delays.Int64N(int64(40 * time.Millisecond))))
			_ = tracer.command.Process.Kill()
			tracer.wait()
			eventually(t, "its process group to empty", func() bool { return !groupLives(tracer.Pid) })
			if live.isPatched(strconv.Itoa(round)) {
				t.Fatalf("a breakpoint stayed in round %d", round)
			}
		}
	})
}

// groupLives leaves out zombies, which are for init to reap.
func groupLives(group string) bool {
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		if fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:])); len(fields) > 2 && fields[2] == group && fields[0] != "Z" {
			return true
		}
	}
	return false
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	program := buildFamily(t)
	for _, subcommand := range []string{"stat", "trace"} {
		left := run(t, subcommand, "-o", "/dev/full", "-e", "family:tick", "--", program, "tick", "5000", "patched", "end")
		if left.Status != 125 || !strings.Contains(left.Stderr, "no space left") || !strings.Contains(left.Stdout, "end: patched") {
			t.Errorf("%s: %+v", subcommand, left)
		}
	}
}
