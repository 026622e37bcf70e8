package run

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"utrace/internal/backend/uprobe"
	"utrace/internal/reason"
	"utrace/internal/run/process"
)

func (s *Session) attachTo(pid int) error {
	attachment, err := s.tracer.Attach(pid)
	if err == nil {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.attachments[pid] = attachment
	}
	return err
}

func (s *Session) detachFrom(pid int) {
	s.mutex.Lock()
	attachment := s.attachments[pid]
	delete(s.attachments, pid)
	s.mutex.Unlock()
	if attachment != nil {
		attachment.Release()
	}
}

func (s *Session) childBorn(pid int) {
	if isClosed(s.ended) {
		return
	}
	s.checkFiles()
	if err := s.attachTo(pid); err != nil && !errors.Is(err, unix.ESRCH) {
		s.gap(reason.ChildNotProbed.Becausef("a child was not probed (%v); --no-ptrace needs no link per child", err))
	}
}

func (s *Session) childEnded(pid int) {
	// The command's links go last, when they close fastest.
	if pid != s.command.PID {
		s.detachFrom(pid)
	}
	if !isClosed(s.ended) {
		s.checkFiles()
	}
}

func (s *Session) childExeced(pid int, newLeader bool) {
	if newLeader {
		// The old links would set no probes in the new program, but would count
		// the hits of the new links a second time.
		s.detachFrom(pid)
		s.tracer.AwaitReleased()
		s.childBorn(pid)
	}
	if os.Geteuid() != 0 && process.IsSetID(fmt.Sprintf("/proc/%d/exe", pid)) && !uprobe.HasCapability(unix.CAP_SYS_PTRACE) {
		s.Warn(fmt.Sprintf("process %d runs a set-id program without its privilege, since it is followed with ptrace; use --no-ptrace", pid))
	}
}

// noteSurvivors runs when the command has exited.
func (s *Session) noteSurvivors() {
	if s.command.HasTracees() || s.Options.Scope.Follow && s.tracer.HasDescendants() {
		s.note("descendants were still running when the command exited; what they do from then on is not counted")
	}
}

// notePtraceConflict runs when the command has exited.
func (s *Session) notePtraceConflict() {
	if s.command.IsFollowed() && s.Target.ptraceUse == process.MayPtrace && s.command.Wait() != 0 {
		s.note("the command cannot use ptrace while utrace follows it that way; if that is why it failed, use --no-ptrace")
	}
}
