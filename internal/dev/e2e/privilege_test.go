package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

// publicCopy puts a program where any user can run it.
func publicCopy(t *testing.T, program string) string {
	t.Helper()
	folder, err := os.MkdirTemp(scratch, "public-")
	if err != nil {
		t.Fatal(err)
	}
	fixture.Tool(t, "chmod", "755", folder)
	fixture.Tool(t, "install", program, folder)
	return filepath.Join(folder, filepath.Base(program))
}

// asUser runs a shell command line without privilege. The shell is what execs the
// program: root's setpriv would hand on capabilities that a user's shell has not.
func asUser(uid string, setprivFlags []string, line string, words ...string) *exec.Cmd {
	return exec.Command("setpriv", slices.Concat([]string{"--reuid=" + uid, "--regid=" + uid, "--clear-groups"},
		setprivFlags, []string{"sh", "-c", line, "sh"}, words)...)
}

func runAsNobody(t *testing.T, words ...string) result {
	t.Helper()
	program := slices.IndexFunc(words, func(word string) bool { return !strings.HasPrefix(word, "--") })
	return runCommand(t, asUser("65534", words[:program], `exec "$@"`, words[program:]...))
}

// capableCopy follows the manual's recipe.
func capableCopy(t *testing.T) string {
	t.Helper()
	capable := publicCopy(t, utracePath(t))
	fixture.Tool(t, "setcap", "cap_bpf,cap_perfmon=ep", capable)
	return capable
}

func TestWithoutPrivilege(t *testing.T) {
	t.Parallel()
	utrace, program := utracePath(t), publicCopy(t, buildState(t))
	left := runAsNobody(t, utrace, "stat", "-e", "state:main", "--", program)
	if left.Status != 125 || left.Stdout != "" || !strings.Contains(left.Stderr, "CAP_BPF and CAP_PERFMON") {
		t.Errorf("stat: %+v", left)
	}
	if left := runAsNobody(t, utrace, "check"); left.Status != 125 || !strings.Contains(left.Stdout, "setcap") {
		t.Errorf("check: %+v", left)
	}
	runAsNobody(t, utrace, "list", program+":main").mustSucceed(t)
}

func TestWithTwoCapabilities(t *testing.T) {
	t.Parallel()
	program, capable := publicCopy(t, buildFamily(t)), capableCopy(t)
	runAsNobody(t, capable, "check").mustSucceed(t)
	for _, prefix := range [][]string{{capable}, {"--inh-caps=+bpf,+perfmon", "--ambient-caps=+bpf,+perfmon", utracePath(t)}} {
		for _, flags := range []string{"", "--latency", "--by=pid --no-ptrace", "--by=stack"} {
			words := append(prefix, strings.Fields("stat -j -o - -e family:tick "+flags)...)
			left := runAsNobody(t, append(words, "--", program, "tick", "2", "fork", "4")...).mustSucceed(t)
			wantCount(t, parseStat(t, left.Stdout), "family:tick", 6)
			if flags == "" && left.Stderr != "" {
				t.Errorf("%s: %s", prefix, left.Stderr)
			}
		}
	}
	left := runAsNobody(t, capable, "stat", "-e", program+":tick", "--", "grep", "CapEff", "/proc/self/status").mustSucceed(t)
	if !strings.Contains(left.Stdout, "0000000000000000") {
		t.Errorf("the command has capabilities: %s", left.Stdout)
	}
}

func TestOwnProcessWithTwoCapabilities(t *testing.T) {
	t.Parallel()
	program, capable := publicCopy(t, buildFamily(t)), capableCopy(t)
	target := family{startWaiter(t, asUser("65534", nil, `exec "$1" serve 0`, program))}
	for i, scope := range []string{"-p " + target.Pid, "--latency -f -p " + target.Pid, "-a"} {
		line := `exec "$1" stat -j -o - -e "t=$2:tick" ` + scope + ` -- sh -c 'echo attached; cat'`
		tracer := startCommand(t, asUser("65534", nil, line, capable, program))
		tracer.waitFor("attached")
		target.order("tick " + strconv.Itoa(3+i))
		rows, _ := finishStat(t, tracer)
		wantCount(t, rows, "t", int64(3+i))
	}
}

func TestStacksUnderASmallLimitOnLockedMemory(t *testing.T) {
	t.Parallel()
	program, capable := publicCopy(t, buildFamily(t)), capableCopy(t)
	// All of a user's runs share one allowance, which no other test may draw on.
	const uid = "65123"
	const line = `ulimit -l "$3"; exec "$1" stat -i -j -o - --by stack --buffer 1M -e family:tick -- "$2" serve 0`
	// The allowance holds the rings of two runs, and this limit only smaller ones.
	var tracers []*running
	for range 3 {
		tracer := startCommand(t, asUser(uid, nil, line, capable, program, strconv.Itoa(32*runtime.NumCPU())))
		tracer.waitFor("ready")
		tracers = append(tracers, tracer)
	}
	if left := runCommand(t, asUser(uid, nil, line, capable, program, "0")); left.Status != 125 || !strings.Contains(left.Stderr, "ulimit -l") {
		t.Errorf("with no room at all: %+v", left)
	}
	for _, tracer := range tracers {
		family{tracer}.order("tick 3")
		if left := tracer.finish().mustSucceed(t); !strings.Contains(left.Stdout, `"function":"obey"`) {
			t.Errorf("no stack in %s", left.Stdout)
		}
	}
}

func TestCommandAsAnotherUser(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		report, left := runJSON(t, "stat", attach, "-i", "--user", "nobody", "-e", "state:main", "--", publicCopy(t, buildState(t)))
		wantCount(t, parseStat(t, report), "state:main", 1)
		if !strings.Contains(left.Stdout, "uid 65534") || !strings.Contains(left.Stdout, "variable USER=nobody") {
			t.Errorf("the command says:\n%s", left.Stdout)
		}
	})
}

func TestOutputDoesNotFollowAPlantedLink(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	victim, link := filepath.Join(folder, "victim"), filepath.Join(folder, "report")
	fixture.Tool(t, "sh", "-c", `echo precious >"$0"; ln -s "$0" "$1"; chown -h nobody "$1"`, victim, link)
	left := run(t, "stat", "-o", link, "-e", "state:main", "--", buildState(t))
	if content, _ := os.ReadFile(victim); left.Status != 125 || string(content) != "precious\n" {
		t.Errorf("the file holds %q after %+v", content, left)
	}
}

func TestCheckAgreesWithTheKernel(t *testing.T) {
	t.Parallel()
	sandboxed := fixture.Build(t, hazardFixture("gcc", "sandboxed.c", "-O1"))
	statuses := map[string]string{}
	for _, row := range decodeLines[struct{ Check, Status, Advice string }](t, run(t, "check", "-j").mustSucceed(t).Stdout) {
		if statuses[row.Check] = row.Status; row.Status != "ok" && row.Advice == "" {
			t.Errorf("%s is %s, without advice", row.Check, row.Status)
		}
	}
	for check, want := range map[string]bool{"privileges": true, "perf links": true, "sleepable reads": true, "lockdown": true, "multi links": haveMultiLinks()} {
		if (statuses[check] == "ok") != want {
			t.Errorf("%s: %q", check, statuses[check])
		}
	}
	survives := func(returns string) bool {
		return run(t, "stat", "--latency", returns, "-e", sandboxed+":leaf", "--", sandboxed).Status == 0
	}
	if !survives("--returns=auto") {
		t.Error("a timed call was killed by its seccomp filter")
	}
	if status, checked := statuses["return probes"]; checked && (status == "ok") != survives("--returns=kernel") {
		t.Errorf("return probes: %q, but a sandboxed program says otherwise", status)
	}
}
