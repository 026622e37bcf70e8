package uprobe

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"utrace/internal/backend"
	"utrace/internal/result"
	"utrace/internal/stacks/unwind"
)

const (
	// defaultStackGroups is the room for pairs of values and stack.
	defaultStackGroups = 1 << 18
	// maxStackKeysMemory bounds the values of all those groups.
	maxStackKeysMemory = 64 << 20
	stackPollInterval  = 20 * time.Millisecond
	// readerNiceness keeps the reader ahead of a target that has many busy threads.
	readerNiceness = -15
)

// stackGroups counts hits by values and stack. The kernel cannot, since it does
// not unwind; it still keeps the totals, so a hit lost on the way is overflow.
type stackGroups struct {
	// done is closed when the goroutine that reads the ring has ended.
	done chan struct{}

	// mutex guards the ring, the stack reader and the rest of these fields.
	mutex  sync.Mutex
	groups map[stackGroupKey]*stackGroup
	// dropped counts, by event, the hits that found no room for their group.
	dropped  map[int]uint64
	keyBytes int
}

type stackGroupKey struct {
	event int
	stack *unwind.Stack
	// values is a key as the kernel's table of groups has them, up to its last
	// value. It is empty for RequestedStacks.
	values string
}

type stackGroup struct {
	count   uint64
	weight  int64
	latency *result.Latency
	buckets result.Histogram
}

func (t *Tracer) startStackGroups() *stackGroups {
	g := &stackGroups{
		done:   make(chan struct{}),
		groups: map[stackGroupKey]*stackGroup{}, dropped: map[int]uint64{},
	}
	go func() {
		defer close(g.done)
		// The thread is never unlocked, so that its priority ends with it.
		runtime.LockOSThread()
		_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), readerNiceness)
		for !t.stopped.Load() && t.WaitForHits(stackPollInterval) == nil {
			g.mutex.Lock()
			t.countStacks(g)
			g.mutex.Unlock()
		}
	}()
	return g
}

// countStacks empties the ring.
func (t *Tracer) countStacks(g *stackGroups) {
	t.readRing(func(record []byte) bool {
		envelope := (*sampleEnvelope)(unsafe.Pointer(&record[0]))
		event := t.sites[envelope.Site].event
		stack, state := t.stackOf(envelope)
		key := stackGroupKey{event: event, stack: stack}
		if t.options.Stacks == backend.GroupedStacks {
			key.values = unsafe.String(&record[envelopeSize], len(record)-envelopeSize)
		}
		group := g.find(key, cmp.Or(t.options.Groups, defaultStackGroups))
		if group == nil {
			g.dropped[event]++
			return true
		}
		group.count++
		group.weight += int64(state.Weight)
		if isTimed(t.events[event]) {
			if group.latency == nil {
				group.latency = &result.Latency{}
			}
			group.latency.Add(envelope.Duration)
			group.latency.Self += state.SelfNs
			group.latency.Correction += envelope.End - envelope.Time - envelope.Duration
		}
		if t.tables.flags[event]&sampleActionFlagACTION_MEASURE != 0 {
			if group.buckets == nil {
				group.buckets = result.Histogram{}
			}
			group.buckets[state.Bucket]++
		}
		return true
	})
}

// find returns nil if the group is new and there is no room. It copies what it keeps of key.
func (g *stackGroups) find(key stackGroupKey, room int) *stackGroup {
	group := g.groups[key]
	if group == nil && key.stack != nil && len(g.groups) < room && g.keyBytes < maxStackKeysMemory {
		group, key.values = &stackGroup{}, strings.Clone(key.values)
		g.groups[key] = group
		g.keyBytes += len(key.values)
	}
	return group
}

// readStackGroups adds the groups to events, and the hits that found no room to
// their overflow.
func (t *Tracer) readStackGroups(events []result.Event) {
	type undescribed struct {
		stackGroupKey
		result.Group
	}
	g := t.stackGroups
	g.mutex.Lock()
	t.countStacks(g)
	copies := make([]undescribed, 0, len(g.groups))
	for key, group := range g.groups {
		copies = append(copies, undescribed{key, group.copy(t.options.Histogram)})
	}
	dropped, gaps := maps.Clone(g.dropped), t.stacks.history.Gaps
	g.mutex.Unlock()

	if t.stopped.Load() {
		t.stacks.unwinder.DescribeLast()
	}
	key := make([]byte, keySize+t.tables.shownSize)
	for _, c := range copies {
		if c.values != "" {
			clear(key[copy(key, c.values):])
			_, c.Values = t.decodeKey(key)
		}
		c.Stack = t.stacks.unwinder.Describe(c.stack)
		events[c.event].Groups = append(events[c.event].Groups, c.Group)
	}
	for number := range events {
		e := &events[number]
		e.Groups = result.MergeGroups(e.Groups)
		e.AddOverflow(dropped[number], "the table of stacks is full; --groups makes it larger")
		e.AddOverflow(t.tallyOf(number).Lost, "hits came faster than their stacks could be read; --buffer makes more room")
		if gaps > 0 {
			e.Notes = append(e.Notes, "memory mappings changed faster than they could be followed, so some stacks may be cut")
		}
	}
}

func (g *stackGroup) copy(histogramName string) result.Group {
	group := result.Group{Count: g.count, Weight: g.weight}
	if g.latency != nil {
		group.Latency = &result.Latency{}
		group.Latency.Merge(g.latency)
	}
	if g.buckets != nil {
		group.Histogram = valueHistogram(maps.Clone(g.buckets), histogramName)
	}
	return group
}

// RequestStacks collects the stacks of one event from now on, in place of those
// of another; -1 stands for none. It serves RequestedStacks.
func (t *Tracer) RequestStacks(event int) error {
	if err := t.objects.Variables[sampleVarRequestedEvent].Set(uint32(event + 1)); err != nil {
		return fmt.Errorf("cannot switch stacks on or off: %w", err)
	}
	return nil
}

// StacksOf returns an event's hits by stack, over the times that they were requested.
func (t *Tracer) StacksOf(event int) *result.Event {
	events := make([]result.Event, t.planEvents)
	t.readStackGroups(events)
	return &events[event]
}
