package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"utrace/internal/dev/fixture"
)

// pane is a shell in a tmux server of the test's own.
type pane struct {
	t      *testing.T
	socket string
}

func newPane(t *testing.T) *pane {
	t.Helper()
	p := &pane{t, filepath.Join(t.TempDir(), "tmux")}
	t.Cleanup(func() { _ = exec.Command("tmux", "-S", p.socket, "kill-server").Run() })
	p.tmux("-f", "/dev/null", "new-session", "-d", "-x", "110", "-y", "50", "env PS1='prompt> ' HISTFILE= bash --norc")
	p.await("prompt>")
	return p
}

func (p *pane) tmux(args ...string) string {
	p.t.Helper()
	return fixture.Tool(p.t, "tmux", append([]string{"-u", "-S", p.socket}, args...)...)
}

func (p *pane) press(keys ...string) { p.tmux(append([]string{"send-keys"}, keys...)...) }

func (p *pane) screen() string { return p.tmux("capture-pane", "-p") }

// await returns the groups of a pattern, once it is on the screen.
func (p *pane) await(pattern string) []string {
	p.t.Helper()
	compiled := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(patience / 4); ; time.Sleep(20 * time.Millisecond) {
		screen := p.screen()
		if match := compiled.FindStringSubmatch(screen); match != nil {
			return match
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("never saw %s:\n%s", pattern, screen)
		}
	}
}

// awaitRestored checks the terminal once the shell has it back.
func (p *pane) awaitRestored() {
	p.t.Helper()
	p.await(`prompt>\s*$`)
	if state := p.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}"); state != "0 1 1\n" {
		p.t.Errorf("alternate screen, cursor and wrapping are %s", state)
	}
}

// startTop has the shell compare the terminal's settings from before and after,
// before it can repair them.
func (p *pane) startTop(args string) {
	p.t.Helper()
	p.press(fmt.Sprintf(`clear; before=$(stty -g); %s top -I 100 %s; echo "status $? same=$([ $before = $(stty -g) ] && echo yes)"`, utracePath(p.t), args), "Enter")
}

func steadyProgram(t *testing.T) string {
	t.Helper()
	return fixture.Build(t, fixture.Program{Sources: []string{"top/steady.c"}, Flags: []string{"-O1", "-g"}})
}

func TestTopIsDrivenByKeys(t *testing.T) {
	t.Parallel()
	program, p := steadyProgram(t), newPane(t)
	p.press("cd "+filepath.Dir(program), "Enter")
	p.startTop(`--latency -e './steady:work_often kind,./steady:work_slowly' -- ./steady`)
	p.await(`RATE▼ +COUNT +MEAN +P99 +TOTAL +HISTORY +EVENT\n.*/s .*[▁-█]{3} +\S+work_often *\n.*ms .*work_slowly`)

	p.press("s", "s")
	p.await(`MEAN▼.*\n.*work_slowly *\n.*work_often`)
	p.press("r")
	p.await(`MEAN▲.*\n.*work_often *\n.*work_slowly`)
	p.press("/", "SLOW", "Enter")
	p.await(`filter: SLOW.*\n.*EVENT\n.*work_slowly *\n\n`)
	p.press("Escape")
	p.await(`work_often`)

	p.press("p")
	p.await("PAUSED")
	p.press("p", "Down", "Up", "Enter")
	p.await(`(?s)work_often.*Duration.*\|#+.*Top values\n +\S+ +\S+%  kind=0\n.*kind=1\n.*Top stacks.*% +work_often +steady.c:\d+\n +serve +steady.c:\d+\n +main`)

	if styled := p.tmux("capture-pane", "-pe"); regexp.MustCompile(`\x1b\[(\d+;)*([349]|10)[0-8][;m]`).MatchString(styled) {
		t.Errorf("colour would have to heed NO_COLOR:\n%q", styled)
	}

	for _, size := range [][2]string{{"1", "1"}, {"30", "4"}} {
		p.tmux("resize-window", "-x", size[0], "-y", size[1])
	}
	p.await(`^utrace top.*\n.*work_often.*\n.*hits.*\nq quit.*\n$`)
	p.tmux("resize-window", "-x", "150", "-y", "60")
	p.press("Left")
	p.await(`HISTORY(.*\n){58}q quit  Enter open`)

	p.press("q")
	p.await(`(?s)steady is running.*count +rate.*work_often.*status 0 same=yes`)
	p.awaitRestored()
}

func TestTopAlwaysRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	program, p := steadyProgram(t), newPane(t)
	target := startCommand(t, exec.Command(program))
	signal := func(number syscall.Signal) func() {
		return func() {
			shell := strings.TrimSpace(p.tmux("display", "-p", "#{pane_pid}"))
			pid, err := strconv.Atoi(strings.TrimSpace(fixture.Tool(t, "pgrep", "-P", shell)))
			if err != nil || syscall.Kill(pid, number) != nil {
				t.Fatal("utrace is not the shell's only child")
			}
		}
	}
	for _, end := range []func(){
		func() { p.press("C-c") },
		signal(syscall.SIGTERM),
		signal(syscall.SIGQUIT),
		func() { target.signal(syscall.SIGTERM) },
	} {
		p.startTop("-e steady:work_often -p " + target.Pid)
		p.await(`[▁-█] +steady:work_often`)
		end()
		p.await(`(?s)count +rate.*steady:work_often.*status 0 same=yes`)
		p.awaitRestored()
	}

	p.press("clear; "+utracePath(t)+" top -I 100 -e steady:work_often -- "+program, "Enter")
	p.await(`[▁-█] +steady:work_often`)
	p.press("C-z")
	p.await("Stopped")
	p.awaitRestored()
	p.press("fg", "Enter")
	p.await("HISTORY")
	p.press("q")
	p.awaitRestored()
}

func TestTopOffATerminalIsStatByInterval(t *testing.T) {
	t.Parallel()
	program := steadyProgram(t)
	report, rest := runJSON(t, "top", "-I", "10", "-e", program+":work_often", "--", program, "30")
	rest.mustSucceed(t)
	var sum int64
	for _, row := range decodeLines[struct {
		Interval float64
		Count    int64
	}](t, report) {
		if sum += row.Count; row.Interval == 0 {
			t.Errorf("a row has no interval:\n%s", report)
		}
	}
	if sum != 30*9 {
		t.Errorf("the intervals hold %d hits, want %d", sum, 30*9)
	}
}
