// Package stacks turns the copies of stacks that a back end takes into named
// frames, and counts hits by them. Its folders hold the steps: capture is the
// copy, addrspace knows what code was where, and unwind walks and names.
package stacks

import (
	"sync/atomic"

	"github.com/cilium/ebpf"

	"utrace/internal/backend"
	"utrace/internal/binary/isa"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/plan"
	"utrace/internal/result"
	"utrace/internal/stacks/addrspace"
	"utrace/internal/stacks/unwind"
)

// Config says whose stacks to expect, and how to name their frames.
type Config struct {
	Plan    *plan.Plan
	Options backend.Options
	// Processes are those whose stacks may be taken.
	Processes addrspace.Scope
}

// Collector is a back end whose hits and snapshots have stacks.
type Collector struct {
	backend.Backend
	options backend.Options

	history  *addrspace.History
	finder   debugfile.Finder
	unwinder *unwind.Unwinder
	origins  origins
	// groups is nil if stacks are streamed, and not counted.
	groups  *groups
	stopped atomic.Bool
}

// Collect takes over a back end that is not attached yet. If it fails, the back
// end stays the caller's to close.
func Collect(source backend.Backend, config Config) (*Collector, error) {
	cpus, err := ebpf.PossibleCPU()
	if err != nil {
		return nil, err
	}
	history, err := addrspace.Watch(config.Processes, cpus)
	if err != nil {
		return nil, err
	}
	c := &Collector{Backend: source, options: config.Options, history: history}
	c.finder.Dirs = c.options.DebugDirs
	c.unwinder = unwind.New(isa.Host, history, &c.finder)
	c.unwinder.KeepMangled = c.options.NoDemangle
	c.origins = origins{plan: config.Plan, unwinder: c.unwinder, known: map[[2]*plan.Site]*unwind.Origin{}}
	if !c.options.Stream {
		c.groups = startGroups(c, len(config.Plan.Events))
	}
	return c, nil
}

// read passes on the hits that are waiting, while each returns true.
func (c *Collector) read(each func(*backend.StackedHit) bool) {
	if c.ReadStacks(each) {
		c.history.Idle()
	}
}

// unwind returns nil if there is no room for another stack.
func (c *Collector) unwind(hit *backend.StackedHit) (stack *unwind.Stack) {
	stack, hit.Reach = c.unwinder.Unwind(hit.Sample, c.origins.of(hit))
	return stack
}

// ReadHits gives each hit its stack.
func (c *Collector) ReadHits(each func(*result.Hit) bool) {
	c.read(func(hit *backend.StackedHit) bool {
		if hit.Sample != nil {
			stack := c.unwind(hit)
			if stack == nil {
				// A hit is printed and then forgotten, so its stack may be too.
				c.unwinder.Forget()
				stack = c.unwind(hit)
			}
			hit.Hit.Stack = c.unwinder.Describe(stack)
		}
		return each(hit.Hit)
	})
}

// Snapshot adds the groups of GroupedStacks.
func (c *Collector) Snapshot() (*result.Snapshot, error) {
	if c.options.Stacks != backend.GroupedStacks {
		return c.Backend.Snapshot()
	}
	final := c.stopped.Load()
	grouped := c.groups.events()
	snapshot, err := c.Backend.Snapshot()
	if err != nil {
		return nil, err
	}
	for i := range snapshot.Events {
		e := &snapshot.Events[i]
		e.Groups, e.Notes = grouped[i].Groups, append(e.Notes, grouped[i].Notes...)
		e.Overflow += grouped[i].Overflow
		if !final {
			// Hits whose stacks are on their way count once those have arrived.
			e.Count = e.Overflow
			for _, group := range e.Groups {
				e.Count += group.Count
			}
		}
	}
	return snapshot, nil
}

// StacksOf returns an event's hits by stack, over the times that they were requested.
func (c *Collector) StacksOf(event int) *result.Event { return &c.groups.events()[event] }

// Stop stops the back end.
func (c *Collector) Stop() error {
	defer c.stopped.Store(true)
	return c.Backend.Stop()
}

// Close closes the back end too.
func (c *Collector) Close(progress func(closed, total int)) {
	c.stopped.Store(true)
	if c.groups != nil {
		<-c.groups.done
	}
	c.Backend.Close(progress)
	c.finder.Close()
	c.history.Close()
}
