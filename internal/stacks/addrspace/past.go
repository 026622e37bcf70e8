package addrspace

import (
	"iter"
	"math"
	"slices"

	"utrace/internal/host/procfs"
)

// maxPast bounds the spaces that are remembered after their time.
const maxPast = 1 << 15

// past holds the spaces that an exit, an exec or an overlapping mapping has ended.
type past struct {
	spaces map[uint32][]*Space
	count  int
}

// KeepPast makes the history remember what EverOf needs.
func (h *History) KeepPast() { h.past = &past{spaces: map[uint32][]*Space{}} }

func (h *History) retire(pid uint32) {
	p := h.processes[pid]
	if h.past == nil || p == nil || h.past.count == maxPast {
		return
	}
	h.past.spaces[pid] = append(h.past.spaces[pid], p.space)
	h.past.count++
}

// EverOf returns all the spaces that a pid has had, for an address whose time is not known.
func (h *History) EverOf(pid uint32) []*Space {
	now := h.At(pid, math.MaxUint64)
	if now.Partial {
		now = h.Reread(pid)
	}
	return append(slices.Clip(h.past.spaces[pid]), now)
}

// Mappings yields the stretches of code, by address.
func (s *Space) Mappings() iter.Seq[*Mapping] {
	return func(yield func(*Mapping) bool) {
		for i := range s.mappings {
			if !yield(&s.mappings[i]) {
				return
			}
		}
	}
}

func (s *Space) overlaps(other procfs.Mapping) bool {
	i := s.firstEndingAfter(other.Start)
	return i < len(s.mappings) && s.mappings[i].Start < other.End
}
