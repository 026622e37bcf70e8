package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"utrace/internal/dev/fixture"
)

func waiterProgram(t *testing.T, flags ...string) string {
	return fixture.Build(t, fixture.Program{Sources: []string{"names/waiter.c"}, Flags: append(flags, "-pthread")})
}

func startWaiter(t *testing.T, command *exec.Cmd) *running {
	t.Helper()
	waiter := startCommand(t, command)
	waiter.waitFor("ready")
	return waiter
}

// inOwnMounts runs a shell script in a mount namespace of its own.
func inOwnMounts(script string, args ...string) *exec.Cmd {
	command := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	command.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	return command
}

// wantTicks makes each waiter call tick five times, and counts them by each target.
func wantTicks(t *testing.T, targets []string, waiters ...*running) {
	t.Helper()
	args := []string{"stat", "-j"}
	for _, waiter := range waiters {
		args = append(args, "-p", waiter.Pid)
	}
	for _, target := range targets {
		args = append(args, "-e", target+":tick")
	}
	// One tracer for each kind of link: each names the file to the kernel in its own way.
	tracers := map[string]*running{}
	for _, kind := range []string{"auto", "perf"} {
		report := filepath.Join(t.TempDir(), kind)
		tracers[report] = start(t, slices.Concat(args, []string{"--attach", kind, "-o", report, "--", "sh", "-c", "echo attached; exec cat"})...)
		tracers[report].waitFor("attached")
	}
	for _, waiter := range waiters {
		waiter.send("12345")
		waiter.finish().mustSucceed(t)
	}
	for report, tracer := range tracers {
		tracer.finish().mustSucceed(t)
		text, err := os.ReadFile(report)
		mustArrange(t, err)
		for _, target := range targets {
			wantCount(t, parseStat(t, string(text)), target+":tick", int64(5*len(waiters)))
		}
	}
}

func mustArrange(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTargetDeletedOrReplaced(t *testing.T) {
	t.Parallel()
	for _, replaced := range []bool{false, true} {
		program, other := waiterProgram(t), waiterProgram(t, "-O2", "-no-pie")
		waiter := startWaiter(t, exec.Command(program))
		mustArrange(t, os.Remove(program))
		if replaced {
			mustArrange(t, os.Rename(other, program))
		}
		wantTicks(t, []string{"waiter", program, "/proc/" + waiter.Pid + "/exe"}, waiter)
	}
}

func TestTargetInAnotherMountNamespace(t *testing.T) {
	t.Parallel()
	inside, outside := waiterProgram(t), waiterProgram(t, "-O2", "-no-pie")
	waiter := startWaiter(t, inOwnMounts(`mount -t tmpfs none "$2"; cp "$1" "$2"; ln -s "$2/waiter" "$2/link"; exec "$2/link"`, inside, filepath.Dir(outside)))
	wantTicks(t, []string{"waiter", "link", outside, filepath.Dir(outside) + "/link"}, waiter)
}

func TestTargetOnOverlay(t *testing.T) {
	t.Parallel()
	program, folder := waiterProgram(t), t.TempDir()
	waiter := startWaiter(t, inOwnMounts(`mount -t tmpfs none "$2"; cd "$2"; mkdir lower upper work merged; cp "$1" lower
		mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work merged; exec merged/waiter`, program, folder))
	wantTicks(t, []string{"waiter", folder + "/merged/waiter"}, waiter)
}

func TestTargetInAChroot(t *testing.T) {
	t.Parallel()
	program := waiterProgram(t, "-static")
	command := exec.Command("/waiter")
	command.Dir, command.SysProcAttr = "/", &syscall.SysProcAttr{Chroot: filepath.Dir(program)}
	wantTicks(t, []string{"waiter", "/waiter", program}, startWaiter(t, command))
}

func TestTargetInAMemfd(t *testing.T) {
	t.Parallel()
	content, err := os.ReadFile(waiterProgram(t))
	mustArrange(t, err)
	descriptor, err := unix.MemfdCreate("floating", unix.MFD_CLOEXEC)
	mustArrange(t, err)
	file := os.NewFile(uintptr(descriptor), "floating")
	defer file.Close()
	_, err = file.Write(content)
	mustArrange(t, err)
	command := exec.Command("/proc/self/fd/3")
	command.ExtraFiles = []*os.File{file}
	waiter := startWaiter(t, command)
	event, _, _ := strings.Cut(run(t, "list", "-p", waiter.Pid, "floating:tick").mustSucceed(t).Stdout, "\n")
	if event != "floating:tick" {
		t.Errorf("list shows %q", event)
	}
	wantTicks(t, []string{"floating", `"/memfd:floating"`}, waiter)
}

func TestTargetDiffersBetweenProcesses(t *testing.T) {
	t.Parallel()
	first, second := waiterProgram(t), waiterProgram(t, "-O2", "-no-pie")
	wantTicks(t, []string{"waiter"}, startWaiter(t, exec.Command(first)), startWaiter(t, exec.Command(second)))
}

func TestTargetWhoseMainThreadExited(t *testing.T) {
	t.Parallel()
	waiter := startWaiter(t, exec.Command(waiterProgram(t), "leave"))
	eventually(t, "the main thread's exit", func() bool {
		status, _ := os.ReadFile("/proc/" + waiter.Pid + "/status")
		return strings.Contains(string(status), "zombie")
	})
	wantTicks(t, []string{"waiter"}, waiter)
}

func TestTargetThatIsNotMappedYet(t *testing.T) {
	t.Parallel()
	waiter := startWaiter(t, exec.Command(waiterProgram(t)))
	if got := run(t, "list", "-p", waiter.Pid, "libstdc++:__cxa_throw").mustSucceed(t); !strings.Contains(got.Stderr, "no traced process maps") {
		t.Errorf("no warning in %q", got.Stderr)
	}
	if got := run(t, "list", "libc:read", "--", waiterProgram(t, "-static")).mustSucceed(t); !strings.Contains(got.Stderr, "linked statically") {
		t.Errorf("no warning in %q", got.Stderr)
	}
}

func TestTargetDeletedWithoutPrivilege(t *testing.T) {
	t.Parallel()
	built := waiterProgram(t)
	fixture.BeforeRunning(t)
	folder, err := os.MkdirTemp(scratch, "")
	mustArrange(t, err)
	mustArrange(t, os.Chmod(folder, 0o755))
	program, err := fixture.CopyInto(folder, built)
	mustArrange(t, err)
	asNobody := func(command *exec.Cmd) *exec.Cmd {
		command.Dir, command.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		return command
	}
	waiter := startWaiter(t, asNobody(exec.Command(program)))
	mustArrange(t, os.Remove(program))
	listed := runCommand(t, asNobody(utraceCommand(t, "list", "-p", waiter.Pid, "waiter:tick", "libc:read"))).mustSucceed(t)
	if !strings.Contains(listed.Stdout, program+"+0x") || !strings.Contains(listed.Stdout, "libc.so.6+0x") {
		t.Errorf("list shows %q", listed.Stdout)
	}
}

func TestFollowPassesOverADescendantThatHasExited(t *testing.T) {
	t.Parallel()
	program := guardedProgram(t, "gcc")
	// The program never reaps the child that it inherits from the shell, and which ends only then.
	const script = `until [ /proc/$$/exe -ef "$0" ]; do sleep 0.01; done & echo $!; exec "$0"`
	target := startCommand(t, exec.Command("sh", "-c", script, program))
	target.waitFor("round 0")
	child, _, _ := strings.Cut(target.Stdout.String(), "\n")
	eventually(t, "a zombie", func() bool {
		status, _ := os.ReadFile("/proc/" + child + "/status")
		return strings.Contains(string(status), "zombie")
	})
	wantCount(t, statJSON(t, "-f", "-p", target.Pid, "-e", "guarded:main", "--", "true"), "guarded:main", 0)
}
