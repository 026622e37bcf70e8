package e2e

import (
	"strconv"
	"syscall"
	"testing"

	"utrace/internal/host/procfs"
	"utrace/internal/run/process"
)

func TestStoppedChildrenOfUtraceHoldNothingUp(t *testing.T) {
	t.Parallel()
	const script = `trap 'go=1' USR1; echo ready; until [ "$go" ]; do sleep 0.01; done; echo signalled; read line; "$0" tick 3`
	program := buildFamily(t)
	tracer := start(t, "stat", "-e", program+":tick", "--", "sh", "-c", script, program)
	tracer.waitFor("ready\n")
	pid, _ := strconv.Atoi(tracer.Pid)
	stop := func(name string) {
		for _, child := range process.Children(pid) {
			if procfs.Status(child)["Name"] != name {
				continue
			}
			_ = syscall.Kill(child, syscall.SIGSTOP)
			// utrace soon continues the agent, but the witness only when it needs it.
			if name == "signal-witness" {
				eventually(t, "the stop", func() bool { return procfs.TaskOf(child).State == 'T' })
			}
		}
	}
	stop("ptrace-agent")
	stop("signal-witness")
	tracer.signal(syscall.SIGUSR1)
	tracer.waitFor("signalled\n")
	stop("signal-witness")
	tracer.finish().mustSucceed(t)
}
