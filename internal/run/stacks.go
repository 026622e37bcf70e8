package run

import (
	"utrace/internal/backend"
	"utrace/internal/host/procfs"
	"utrace/internal/result"
	"utrace/internal/stacks/addrspace"
)

// watchMappings follows the code of the processes whose stacks may be taken.
func (s *Session) watchMappings() error {
	scope := addrspace.Scope{Running: s.Target.Processes, Open: s.Target.All || s.Target.cgroup != nil}
	switch {
	case s.Options.Stacks == backend.NoStacks:
		return nil
	case s.Target.TracesCommand():
		scope.Running = s.ownPIDs
	case s.Target.All && s.Target.cgroup == nil:
		scope.Running = procfs.Processes
	}
	return s.tracer.WatchMappings(scope)
}

// RequestStacks collects the stacks of one event from now on, or of none for -1.
func (s *Session) RequestStacks(event int) error { return s.tracer.RequestStacks(event) }

// StacksOf returns an event's hits by stack, over the times that they were requested.
func (s *Session) StacksOf(event int) *result.Event { return s.tracer.StacksOf(event) }
