package session

import (
	"utrace/internal/report"
	"utrace/internal/tracer"
)

// watchMappings follows the code of the processes whose stacks may be taken.
func (s *Session) watchMappings() error {
	switch {
	case s.Options.Stacks == tracer.NoStacks:
		return nil
	case s.Target.Follow:
		return s.tracer.WatchMappings(withDescendants(s.ownPIDs(), func(int) {}))
	}
	return s.tracer.WatchMappings(s.ownPIDs())
}

// RequestStacks collects the stacks of one event from now on, or of none for -1.
func (s *Session) RequestStacks(event int) error { return s.tracer.RequestStacks(event) }

// StacksOf returns an event's hits by stack, over the times that they were requested.
func (s *Session) StacksOf(event int) *report.Event { return s.tracer.StacksOf(event) }
