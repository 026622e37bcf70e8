package result

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
)

// Keys say which events, groups and stacks are the same. They are made from what
// a report shows and never from addresses or positions, so they hold between
// intervals, runs and hosts.

// EventKey identifies an event.
type EventKey struct {
	Name string
	// Repeat counts the earlier events of that name: probes that differ only in
	// their values or condition are named alike.
	Repeat int
}

// Keys returns the key of each event, in the events' order.
func (s *Snapshot) Keys() []EventKey {
	keys := make([]EventKey, len(s.Events))
	seen := make(map[string]int, len(s.Events))
	for i := range s.Events {
		name := s.Events[i].Name
		keys[i] = EventKey{name, seen[name]}
		seen[name]++
	}
	return keys
}

// ByKey indexes the events.
func (s *Snapshot) ByKey() map[EventKey]*Event {
	events := make(map[EventKey]*Event, len(s.Events))
	for i, key := range s.Keys() {
		events[key] = &s.Events[i]
	}
	return events
}

// GroupKey identifies a group within its event. Groups of equal counts are
// listed in the order of their keys.
type GroupKey string

// Key is the text of the group's values, then the key of its stack. Values that
// read the same are one, even if two sites give them different types.
func (g *Group) Key() GroupKey {
	key := AppendValues(nil, g.Values)
	if g.Stack != nil {
		key = binary.BigEndian.AppendUint64(key, uint64(g.Stack.Key()))
	}
	return GroupKey(key)
}

// StackKey identifies a stack.
type StackKey uint64

// Key is a hash of the frames' names and places, and of why the stack is cut.
func (s *Stack) Key() StackKey {
	const odd = 0x9e3779b97f4a7c15
	sum := hashText(s.Cut)
	for _, f := range s.Frames {
		if f.hash == 0 {
			f.hash = hashText(fmt.Sprintf("%q %q %q %d %v", f.Function, f.Object, f.File, f.Line, f.Inlined))
		}
		sum = (sum ^ sum>>32 ^ f.hash) * odd
	}
	return StackKey(sum)
}

func hashText(text string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text))
	return hash.Sum64()
}
