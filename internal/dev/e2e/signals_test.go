package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"utrace/internal/dev/fixture"
)

// startListener runs a command that prints its signals, under utrace, which
// comes after the words of prefix.
func startListener(t *testing.T, prefix ...string) (tracer *running, pid int) {
	t.Helper()
	program := fixture.Build(t, fixture.Program{Sources: []string{"signals/listener.c"}})
	words := append(prefix, utracePath(t), "stat", "-e", "listener:main", "--", program)
	tracer = startCommand(t, exec.Command(words[0], words[1:]...))
	tracer.waitFor("ready\n")
	pid, _ = strconv.Atoi(tracer.Pid)
	return tracer, pid
}

func TestEverySignalReachesTheCommandOnce(t *testing.T) {
	t.Parallel()
	for name, prefix := range map[string][]string{
		"plain":   {"env"},
		"ignored": {"env", "--ignore-signal=HUP,USR1,PIPE,WINCH,RTMIN"},
		"blocked": {"env", "--block-signal"},
	} {
		tracer, pid := startListener(t, prefix...)
		want := "ready\n"
		for signal := syscall.Signal(64); signal > 0; signal-- {
			// The others stop a job.
			if signal == syscall.SIGKILL || signal >= syscall.SIGSTOP && signal <= syscall.SIGTTOU {
				continue
			}
			for _, receiver := range []int{pid, -pid} {
				mustArrange(t, syscall.Kill(receiver, signal))
				want += fmt.Sprintf("got %d value 0\n", signal)
				tracer.waitFor(want)
			}
		}
		if left := tracer.finish(); left.Stdout != want || left.Status != 7 {
			t.Errorf("%s: %+v", name, left)
		}
	}
}

func TestQueuedSignalsKeepTheirNumberAndValues(t *testing.T) {
	t.Parallel()
	tracer, pid := startListener(t)
	handle, err := unix.PidfdOpen(pid, 0)
	mustArrange(t, err)
	defer unix.Close(handle)
	const signal, queued = 40, -1
	want := []string{"ready"}
	for value := range int32(200) {
		info := [32]int32{0: signal, 2: queued, 6: value}
		mustArrange(t, unix.PidfdSendSignal(handle, signal, (*unix.Siginfo)(unsafe.Pointer(&info)), 0))
		want = append(want, fmt.Sprintf("got %d value %d", signal, value))
	}
	eventually(t, "every signal", func() bool { return strings.Count(tracer.Stdout.String(), "\n") >= len(want) })
	got := strings.Split(strings.TrimSpace(tracer.finish().Stdout), "\n")
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the command says %q", got)
	}
}

func TestSignalToTheParentReachesTheRealOne(t *testing.T) {
	t.Parallel()
	// A trapped signal ends the first wait.
	shell, _ := startListener(t, "sh", "-c", `trap 'echo the parent was told' USR1; exec 3<&0; "$@" <&3 & wait; wait $!`, "sh")
	shell.send(fmt.Sprintln(int(syscall.SIGUSR1)))
	shell.waitFor("the parent was told")
	if left := shell.finish(); strings.Contains(left.Stdout, "got") || left.Status != 7 {
		t.Errorf("%+v", left)
	}
}

func TestInterruptEndsAShellLoopAsWithoutUtrace(t *testing.T) {
	t.Parallel()
	tracing := []string{utracePath(t), "stat", "-e", buildState(t) + ":main", "--"}
	for command, want := range map[string]result{
		`echo ready; exec cat`: {Stdout: "ready\n", Status: 130},
		`trap 'exit 3' INT; echo ready; while :; do sleep 0.05; done`:   {Stdout: "ready\nwent on after 3\n"},
		`trap 'exit 130' INT; echo ready; while :; do sleep 0.05; done`: {Stdout: "ready\nwent on after 130\n"},
	} {
		for _, prefix := range [][]string{nil, tracing} {
			const loop = `for round in 1; do "$@"; echo went on after $?; done`
			words := slices.Concat([]string{"--default-signal=INT", "bash", "-c", loop, "bash"}, prefix, []string{"sh", "-c", command})
			shell := startCommand(t, exec.Command("env", words...))
			shell.waitFor("ready")
			// Until bash waits for its child, the signal kills it whatever the child does.
			eventually(t, "bash to wait", func() bool { return stateOf(shell.Pid) == "S" })
			group, _ := strconv.Atoi(shell.Pid)
			mustArrange(t, syscall.Kill(-group, syscall.SIGINT))
			left := shell.wait()
			if left.Stdout != want.Stdout || left.Status != want.Status || prefix != nil && !strings.Contains(left.Stderr, "elapsed") {
				t.Errorf("%q %s: %+v; want %+v and a report", prefix, command, left, want)
			}
		}
	}
}

func TestFatalSignalToUtraceAloneIsAnExitStatus(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGPWR, syscall.SIGABRT} {
		tracer := start(t, "stat", "-e", buildState(t)+":main", "--", "sh", "-c", "ulimit -c 0; echo ready; exec cat")
		tracer.waitFor("ready")
		tracer.signal(signal)
		if left := tracer.wait(); tracer.command.ProcessState.ExitCode() != 128+int(signal) || !strings.Contains(left.Stderr, "elapsed") {
			t.Errorf("%v: %+v", signal, left)
		}
	}
}

func TestClosedStandardDescriptorsStayClosed(t *testing.T) {
	t.Parallel()
	const tell = `status=0; for n in 0 1 2; do [ -e /proc/$$/fd/$n ] || status=$((status + (1 << n))); done; exit $status`
	probe := buildState(t) + ":main"
	for redirections, want := range map[string]int{"<&-": 1, ">&-": 2, "<&- >&- 2>&-": 7, "<>/dev/null 1<>/dev/null": 0} {
		words := []string{"-c", `exec "$@" ` + redirections, "sh", utracePath(t), "stat", "-e", probe, "--", "sh", "-c", tell}
		if left := runCommand(t, exec.Command("sh", words...)); left.Status != want {
			t.Errorf("%s: %+v; want status %d", redirections, left, want)
		}
	}
}
