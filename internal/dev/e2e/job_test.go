package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestStopAndContinueOfUtraceAlone(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		tracer, _, command := startSignalled(t, attach)
		tracer.signal(syscall.SIGTSTP)
		eventually(t, "both to stop", func() bool { return strings.EqualFold(stateOf(command)+stateOf(tracer.Pid), "tt") })
		tracer.signal(syscall.SIGCONT)
		if left := tracer.finish(); left.Status != 7 {
			t.Errorf("%+v", left)
		}
	})
}

func TestJobsInAnInteractiveShell(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		p, program := newPane(t), buildState(t)
		flags := attach
		launch := func(before, command string) {
			p.press(fmt.Sprintf("clear; %s %s stat %s -e %s:main -- %s", before, utracePath(t), flags, program, command), "Enter")
		}
		resume := func(status string) {
			p.await("Stopped")
			p.press("clear; fg; echo status $?", "Enter")
			p.await("status " + status)
		}

		launch("", `sh -c 'kill -TSTP $$; exit 3'`)
		resume("3")

		// The report is a write from the background, after the command is gone.
		launch("set -b; stty tostop;", "false &")
		resume("1")

		// timeout makes a process group of its own.
		launch("stty -tostop;", `timeout 1000 sh -c 'echo ready $$; exec sleep 1000'`)
		p.await(`ready \d`)
		p.press("C-c")
		p.await(`elapsed[^\x00]*prompt>`)

		if attach == "--attach=multi" {
			// Whoever stops only the command will continue only the command.
			report := filepath.Join(t.TempDir(), "report")
			flags += " -j -I 100 -o " + report
			intervals := func() int {
				text, _ := os.ReadFile(report)
				return bytes.Count(text, []byte("\n"))
			}
			launch("", `sh -c 'echo reading $$; read line; exit 4'; echo status $?`)
			command := p.await(`reading (\d+)`)[1]
			pid, _ := strconv.Atoi(command)
			_ = syscall.Kill(pid, syscall.SIGSTOP)
			eventually(t, "the command to stop", func() bool { return stateOf(command) == "t" })
			atStop := intervals()
			eventually(t, "utrace to go on reporting", func() bool { return intervals() > atStop+3 })
			_ = syscall.Kill(pid, syscall.SIGCONT)
			p.press("Enter")
			p.await("status 4")
		}
	})
}
