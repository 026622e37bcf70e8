package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"utrace/internal/dev/fixture"
)

// patience only turns a hang into a failure; it allows for an emulated CPU.
const patience = 2 * time.Minute

// result is what a process left. Status is 128 plus the signal if one killed it.
type result struct {
	Stdout, Stderr string
	Status         int
}

// transcript is output that can be read while it grows.
type transcript struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (s *transcript) Write(data []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.text.Write(data)
}

func (s *transcript) String() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.text.String()
}

// running is a process in a group of its own, which is killed when the test ends.
type running struct {
	// Pid is in decimal, as -p takes it.
	Pid string
	// Stdin is a pipe, unless the command came with its own input.
	Stdin          io.WriteCloser
	Stdout, Stderr transcript

	t       testing.TB
	command *exec.Cmd
	exited  chan struct{}
}

// utraceCommand is for a test that must adjust the command before startCommand.
func utraceCommand(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.Command(utracePath(t), args...)
	command.Env = append(os.Environ(), "XDG_CACHE_HOME="+filepath.Join(scratch, "cache"), "DEBUGINFOD_URLS=")
	return command
}

// run runs utrace to its end, with empty input.
func run(t testing.TB, args ...string) result {
	t.Helper()
	return runCommand(t, utraceCommand(t, args...))
}

// runCommand runs any command to its end.
func runCommand(t testing.TB, command *exec.Cmd) result {
	t.Helper()
	return startCommand(t, command).finish()
}

// start starts utrace.
func start(t testing.TB, args ...string) *running {
	t.Helper()
	return startCommand(t, utraceCommand(t, args...))
}

// startCommand starts any command, and collects the streams that it leaves unset.
func startCommand(t testing.TB, command *exec.Cmd) *running {
	t.Helper()
	fixture.BeforeRunning(t)
	p := &running{t: t, command: command, exited: make(chan struct{})}
	if command.Stdin == nil {
		var err error
		if p.Stdin, err = command.StdinPipe(); err != nil {
			t.Fatal(err)
		}
	}
	if command.Stdout == nil {
		command.Stdout = &p.Stdout
	}
	if command.Stderr == nil {
		command.Stderr = &p.Stderr
	}
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Setpgid = !command.SysProcAttr.Setsid
	// A descendant that outlives the command keeps its output open.
	command.WaitDelay = 2 * time.Second
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	p.Pid = strconv.Itoa(command.Process.Pid)
	go func() {
		_ = command.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		<-p.exited
	})
	return p
}

func (p *running) signal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.command.Process.Signal(signal); err != nil {
		p.t.Fatalf("%s: %v\n%s", p.command, err, &p.Stderr)
	}
}

// send writes text to the process's input.
func (p *running) send(text string) {
	p.t.Helper()
	if _, err := io.WriteString(p.Stdin, text); err != nil {
		p.t.Fatalf("%s: %v\n%s", p.command, err, &p.Stderr)
	}
}

// waitFor returns once text is on the process's standard output or error.
func (p *running) waitFor(text string) {
	p.t.Helper()
	eventually(p.t, strconv.Quote(text)+" from "+p.command.String(), func() bool {
		exited := p.hasExited()
		seen := strings.Contains(p.Stdout.String(), text) || strings.Contains(p.Stderr.String(), text)
		if exited && !seen {
			p.t.Fatalf("%s ended without printing %q:\n%s%s", p.command, text, &p.Stdout, &p.Stderr)
		}
		return seen
	})
}

func (p *running) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// finish closes the process's input and waits.
func (p *running) finish() result {
	p.t.Helper()
	if p.Stdin != nil {
		_ = p.Stdin.Close()
	}
	return p.wait()
}

func (p *running) wait() result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%s hangs:\n%s%s", p.command, &p.Stdout, &p.Stderr)
	}
	status := p.command.ProcessState.Sys().(syscall.WaitStatus)
	left := result{p.Stdout.String(), p.Stderr.String(), status.ExitStatus()}
	if status.Signaled() {
		left.Status = 128 + int(status.Signal())
	}
	return left
}

// eventually polls until done reports true.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// mustSucceed fails the test unless the process exited with 0.
func (r result) mustSucceed(t testing.TB) result {
	t.Helper()
	if r.Status != 0 {
		t.Fatalf("exit status %d:\n%s%s", r.Status, r.Stdout, r.Stderr)
	}
	return r
}
