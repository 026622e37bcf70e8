package e2e

import (
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// debug attaches gdb, which leaves its breakpoints in while the process is stopped.
func debug(t *testing.T, pid string) (tell func(commands string), gdb *running) {
	t.Helper()
	gdb = startCommand(t, exec.Command("gdb", "-nx", "-q", "-readnever", "-iex", "set debuginfod enabled off",
		"-iex", "set auto-solib-add off", "-ex", "set breakpoint always-inserted on", "-p", pid))
	done := 0
	tell = func(commands string) {
		done++
		gdb.send(commands + "\necho <done>\\n\n")
		eventually(t, "gdb", func() bool { return strings.Count(gdb.Stdout.String(), "<done>\n") == done })
	}
	tell("info threads")
	return tell, gdb
}

func TestDebuggerThatOutlastsTheRunHarmsNothing(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		program := buildFamily(t)
		target := serveFamily(t, program)
		// Under -a the process need not have been named.
		for i, scope := range []string{"--pid=" + target.Pid, "-a"} {
			tracer := attachStat(t, attach, "--no-move", "-e", "t="+program+":tick", scope)
			target.order("tick " + strings.Repeat("0", i) + "3")
			tell, gdb := debug(t, target.Pid)
			tell("break *tick")
			rows, messages := finishStat(t, tracer)
			holder := regexp.MustCompile(`debugger gdb \(` + gdb.Pid + `\).* process (\d+) holds them`).FindStringSubmatch(messages)
			if holder == nil || rows["t"].Count != 3 {
				t.Fatalf("%s: %+v\n%s", scope, rows, messages)
			}
			tell("delete 1\ndetach")
			gdb.finish()
			target.order("tick " + strings.Repeat("0", i) + "5")
			eventually(t, "the holder's exit", func() bool { return stateOf(holder[1]) == "" || stateOf(holder[1]) == "Z" })
			eventually(t, "the breakpoint to go", func() bool { i += 10; return !target.isPatched(strconv.Itoa(i)) })
		}
	})
}

func TestDebuggerThatCameFirstMakesEventsPartial(t *testing.T) {
	t.Parallel()
	target := serveFamily(t, buildFamily(t))
	tell, gdb := debug(t, target.Pid)
	tell("break *tick")
	tracer := attachStat(t, "--no-move", "-e", "family:tick", "-p", target.Pid)
	tracer.waitFor("the debugger gdb (" + gdb.Pid + ") is attached to process " + target.Pid)
	tell("delete 1\ndetach")
	target.order("tick 5")
	rows, messages := finishStat(t, tracer)
	wantPartialCount(t, rows["family:tick"], 0, "debugger")
	if strings.Contains(messages, "holds them") {
		t.Error(messages)
	}
}

func TestStraceIsNoDebugger(t *testing.T) {
	t.Parallel()
	target := serveFamily(t, buildFamily(t))
	startCommand(t, exec.Command("strace", "-e", "none", "-p", target.Pid)).waitFor("attached")
	tracer := attachStat(t, "-e", "family:tick", "-p", target.Pid)
	target.order("tick 5")
	rows, messages := finishStat(t, tracer)
	wantCount(t, rows, "family:tick", 5)
	if strings.Contains(messages, "debugger") {
		t.Error(messages)
	}
}
