package run

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"utrace/internal/backend"
	"utrace/internal/backend/uprobe"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/run/process"
)

// children follows a command's descendants with ptrace, and gives each links of its own.
type children struct {
	target  *target
	plan    *plan.Plan
	command *process.Command
	links   *processLinks
	files   *fileWatch
	faults  *faultCounter
	notes   *notes
	// ended is closed when the session is over.
	ended <-chan struct{}
}

func (t *target) whyNoPtrace(link backend.LinkKind) string {
	switch {
	case link == backend.PerfLinks:
		return "to follow children on perf links (-i leaves them out)"
	case t.NoPtrace:
		return "for --no-ptrace"
	case t.ptraceUse == process.ChecksLeaks:
		return "since LeakSanitizer fails under ptrace (-i leaves children out)"
	case process.IsSetID(t.commandPath) && !uprobe.HasCapability(unix.CAP_SYS_PTRACE):
		return "since a set-id program would lose its privilege under ptrace"
	}
	return ""
}

// follow says why not, if it does not.
func (c *children) follow(link backend.LinkKind) (whyNot string) {
	if why := c.target.whyNoPtrace(link); why != "" {
		return why
	}
	c.faults.findExposedSites(c.plan)
	err := c.command.Follow(process.Follower{
		Born: c.born, Execed: c.execed, Ended: c.exited, Faulted: c.faults.faulted, Semaphores: missedSemaphores(c.plan),
	})
	if err != nil {
		return fmt.Sprintf("since ptrace is refused (%v)", err)
	}
	return ""
}

func (c *children) born(pid int) {
	if isClosed(c.ended) {
		return
	}
	c.files.check()
	if err := c.links.attach(pid); err != nil && !errors.Is(err, unix.ESRCH) {
		c.notes.gap(reason.ChildNotProbed.Becausef("a child was not probed (%v); --no-ptrace needs no link per child", err))
	}
}

func (c *children) exited(pid int) {
	// The command's links go last, when they close fastest.
	if pid != c.command.PID {
		c.links.release(pid)
	}
	if !isClosed(c.ended) {
		c.files.check()
	}
}

func (c *children) execed(pid int, newLeader bool) {
	if newLeader {
		// The old links would set no probes in the new program, but would count
		// the hits of the new links a second time.
		c.links.release(pid)
		c.links.attacher.AwaitReleased()
		c.born(pid)
	}
	program := fmt.Sprintf("/proc/%d/exe", pid)
	if os.Geteuid() != 0 && process.IsSetID(program) && !uprobe.HasCapability(unix.CAP_SYS_PTRACE) {
		c.notes.warn(fmt.Sprintf(
			"process %d runs a set-id program without its privilege, since it is followed with ptrace; use --no-ptrace", pid))
	}
}

// notePtraceConflict runs when the command has exited.
func (c *children) notePtraceConflict() {
	if c.command.IsFollowed() && c.target.ptraceUse == process.MayPtrace && c.command.Wait() != 0 {
		c.notes.note("the command cannot use ptrace while utrace follows it that way; " +
			"if that is why it failed, use --no-ptrace")
	}
}
