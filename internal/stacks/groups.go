package stacks

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"utrace/internal/backend"
	"utrace/internal/result"
	"utrace/internal/stacks/unwind"
)

const (
	// defaultGroups is the room for pairs of values and stack.
	defaultGroups = 1 << 18
	// maxKeysMemory bounds the values of all those groups.
	maxKeysMemory = 64 << 20
	pollPeriod    = 20 * time.Millisecond
)

// groups counts hits by values and stack. The back end cannot, since it does not
// unwind; it still keeps the totals, so a hit lost on the way is overflow.
type groups struct {
	collector *Collector
	// done is closed when the goroutine that reads the hits has ended.
	done chan struct{}

	// mutex guards the reading of hits, unwinding, and the fields below.
	mutex sync.Mutex
	byKey map[groupKey]*result.Group
	// dropped counts, by event, the hits that found no room for their group.
	dropped  []uint64
	keyBytes int
}

// groupKey is what the hits of a group share.
type groupKey struct {
	event int
	stack *unwind.Stack
	// values is the back end's key. It is empty for RequestedStacks.
	values string
}

func startGroups(c *Collector, events int) *groups {
	g := &groups{
		collector: c, done: make(chan struct{}),
		byKey: map[groupKey]*result.Group{}, dropped: make([]uint64, events),
	}
	go func() {
		defer close(g.done)
		backend.OutrunTarget()
		for !c.stopped.Load() && c.WaitForHits(pollPeriod) == nil {
			g.mutex.Lock()
			c.read(g.count)
			g.mutex.Unlock()
		}
	}()
	return g
}

func (g *groups) count(hit *backend.StackedHit) (more bool) {
	options := &g.collector.options
	key := groupKey{event: hit.Event, stack: g.collector.unwind(hit)}
	if options.Stacks == backend.GroupedStacks {
		key.values = unsafe.String(unsafe.SliceData(hit.Key), len(hit.Key))
	}
	group := g.find(key, cmp.Or(options.Groups, defaultGroups))
	if group == nil {
		g.dropped[hit.Event]++
		return true
	}
	group.Count++
	group.Weight += hit.Weight
	if hit.Timed {
		if group.Latency == nil {
			group.Latency = &result.Latency{}
		}
		group.Latency.Add(hit.Duration, hit.Uncertainty)
		group.Latency.Self += hit.Self
		group.Latency.Correction += hit.Correction
	}
	if hit.Measured {
		if group.Histogram == nil {
			group.Histogram = &result.ValueHistogram{Name: options.Histogram, Buckets: result.Histogram{}}
		}
		if hit.Unavailable {
			group.Histogram.Unavailable++
		} else {
			group.Histogram.Buckets[hit.Bucket]++
		}
	}
	return true
}

// find returns nil if the group is new and there is no room. It copies what it keeps of key.
func (g *groups) find(key groupKey, room int) *result.Group {
	group := g.byKey[key]
	if group == nil && key.stack != nil && len(g.byKey) < room && g.keyBytes < maxKeysMemory {
		group, key.values = &result.Group{}, strings.Clone(key.values)
		g.byKey[key] = group
		g.keyBytes += len(key.values)
	}
	return group
}

// events returns each event's groups, and as overflow the hits that found no room.
func (g *groups) events() []result.Event {
	// Naming frames takes long, so it works on copies while more hits are read.
	type unnamed struct {
		groupKey
		result.Group
	}
	c := g.collector
	g.mutex.Lock()
	c.read(g.count)
	copies := make([]unnamed, 0, len(g.byKey))
	for key, group := range g.byKey {
		copies = append(copies, unnamed{key, copyMeasures(*group)})
	}
	dropped, gaps := slices.Clone(g.dropped), c.history.Gaps
	g.mutex.Unlock()

	if c.stopped.Load() {
		c.unwinder.DescribeLast()
	}
	events := make([]result.Event, len(dropped))
	for _, group := range copies {
		if group.values != "" {
			group.Values = c.ValuesOf(group.values)
		}
		group.Stack = c.unwinder.Describe(group.stack)
		events[group.event].Groups = append(events[group.event].Groups, group.Group)
	}
	for number := range events {
		e := &events[number]
		e.Groups = result.MergeGroups(e.Groups)
		e.AddOverflow(dropped[number], "the table of stacks is full; --groups makes it larger")
		e.AddOverflow(c.LostStacks(number), "hits came faster than their stacks could be read; --buffer makes more room")
		if gaps > 0 {
			e.Notes = append(e.Notes,
				"memory mappings changed faster than they could be followed, so some stacks may be cut")
		}
	}
	return events
}

func copyMeasures(group result.Group) result.Group {
	if latency := group.Latency; latency != nil {
		group.Latency = &result.Latency{}
		group.Latency.Merge(latency)
	}
	if group.Histogram != nil {
		histogram := *group.Histogram
		histogram.Buckets = maps.Clone(histogram.Buckets)
		group.Histogram = &histogram
	}
	return group
}
