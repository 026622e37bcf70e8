package run

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"utrace/internal/backend"
	"utrace/internal/backend/uprobe"
	"utrace/internal/reason"
	"utrace/internal/run/follow"
	"utrace/internal/run/process"
)

func (t *target) whyNoPtrace(link backend.LinkKind) string {
	switch {
	case link == backend.PerfLinks:
		return "to follow children on perf links (-i leaves them out)"
	case t.NoPtrace:
		return "for --no-ptrace"
	case process.IsSetID(t.commandPath) && !uprobe.HasCapability(unix.CAP_SYS_PTRACE):
		return "since a set-id program would lose its privilege under ptrace"
	}
	return ""
}

// followChildren says why not, if it does not.
func (s *scope) followChildren() (whyNot string) {
	if why := s.target.whyNoPtrace(s.link); why != "" {
		return why
	}
	if err := s.startFollower(false); err != nil {
		return fmt.Sprintf("since ptrace is refused (%v)", err)
	}
	s.followsChildren = true
	return ""
}

// followForSemaphores is for a command that is not followed to give its children
// links. If ptrace is refused, the events' notes say what that means.
func (s *scope) followForSemaphores() {
	mayTrace := !s.target.NoPtrace && !process.IsSetID(s.target.commandPath)
	if s.follower == nil && mayTrace && follow.HasMiscountedSemaphores(s.plan) {
		_ = s.startFollower(true)
	}
}

func (s *scope) startFollower(onlySemaphores bool) (err error) {
	s.follower, err = follow.Start(follow.Config{
		Plan: s.plan, PID: s.command.PID, Program: s.target.commandPath,
		OnlySemaphores: onlySemaphores, OnlyTotals: s.onlyTotals,
		CheckFiles: s.files.check, Warn: s.notes.warn, GoingFileWide: s.goFileWide,
	})
	if err == nil {
		s.command.StoppedByOutsider = s.follower.StoppedByOutsider
	}
	return err
}

// meter is the back end's, and knows the cost of following too.
func (s *scope) meter() backend.Meter {
	if s.follower == nil {
		return s.tracer
	}
	return followingMeter{s.tracer, s.follower}
}

// followingMeter treats following as the last set of probes that can be detached.
type followingMeter struct {
	backend.Meter
	follower *follow.Follower
}

func (m followingMeter) Overhead() backend.Overhead {
	return append(m.Meter.Overhead(), m.follower.Overhead())
}

// Shed gives up following only if it takes most of the budget, since that makes every event partial.
func (m followingMeter) Shed(recent backend.Overhead, budget time.Duration, why reason.Reason) (shed []string) {
	probes, following := recent[:len(recent)-1], recent[len(recent)-1]
	switch {
	case following <= budget*3/4:
		budget -= following
	case m.follower.Shed(why):
		shed = []string{"following children"}
	}
	return append(shed, m.Meter.Shed(probes, budget, why)...)
}
