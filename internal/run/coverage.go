package run

import (
	"fmt"
	"os"

	"utrace/internal/backend"
	"utrace/internal/run/survey"
)

// coverage checks that the probes go on covering what the user named.
type coverage struct {
	target *target
	files  *fileWatch
	notes  *notes
	survey *survey.Survey
	keep   Keeper
}

// watchCoverage comes after the probes are attached.
func watchCoverage(scope *scope, keep Keeper) *coverage {
	t := scope.target
	config := survey.Config{Plan: scope.plan, FileWide: scope.fileWide.Load, Report: scope.notes}
	config.Patched = func() []int {
		if t.TracesCommand() && scope.command.HasExited() {
			return nil
		}
		return scope.ownPIDs()
	}
	switch {
	case t.All && t.cgroup == nil:
		config.All = true
		scope.notes.warn(allNotice(scope.plan))
	case !t.TracesCommand():
		config.Traced = t.processes
	}
	return &coverage{target: t, files: scope.files, notes: scope.notes, survey: survey.Start(config), keep: keep}
}

// check is quick enough to be made often.
func (c *coverage) check() {
	c.files.checkNames()
	if c.target.cgroup != nil {
		checkCgroup(c.target.cgroup, c.notes)
	}
}

// refresh comes before a snapshot, whose statuses are to be those of its time.
func (c *coverage) refresh() {
	c.check()
	c.survey.Refresh()
}

// end leaves a debugged process its probes, by links that outlast the session.
func (c *coverage) end(attacher backend.Attacher) {
	c.check()
	for _, d := range c.survey.End() {
		how, err := keepProbes(d.PID, attacher, c.keep)
		if err != nil {
			c.notes.warn(fmt.Sprintf("the debugger %s is still attached to process %d, whose probes cannot be "+
				"kept (%v); deleting a breakpoint on a probed instruction may kill the process",
				d.Debugger, d.PID, err))
			continue
		}
		c.notes.warn(fmt.Sprintf("the debugger %s could put our breakpoints back into process %d, and kill it, "+
			"so they stay until it detaches%s", d.Debugger, d.PID, how))
	}
}

// Keeper passes copies of links to another process, which holds them for as long
// as the process of that pid has a debugger. It returns the holder's pid.
type Keeper func(debugged int, links []*os.File) (holder int, err error)

func keepProbes(pid int, attacher backend.Attacher, keep Keeper) (how string, err error) {
	attachment, err := attacher.Attach(pid)
	if err != nil {
		return "", err
	}
	links := attachment.HandOver()
	closeLinks := func() {
		for _, link := range links {
			_ = link.Close()
		}
	}
	if keep == nil {
		go func() {
			survey.AwaitUndebugged(pid)
			closeLinks()
		}()
		return " or utrace exits", nil
	}
	defer closeLinks()
	holder, err := keep(pid, links)
	return fmt.Sprintf("; process %d holds them", holder), err
}
