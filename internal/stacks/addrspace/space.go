// Package addrspace keeps track of which code each traced process has mapped
// where, so that an address can be understood after the process has moved on.
// The kernel reports every mapping, fork and exec through perf's side band;
// what was mapped before comes from /proc.
package addrspace

import (
	"sort"

	"utrace/internal/host/procfs"
)

// Mapping is a stretch of executable memory.
type Mapping struct {
	procfs.Mapping
	// image is set when it is first needed.
	image *Image
}

// Space is the code of a process between two changes. A change makes a new
// one, so whatever is worked out about an address in it can be cached.
type Space struct {
	// mappings are sorted and do not overlap.
	mappings []Mapping
	// Partial is set while only some of the process's mappings are known.
	Partial bool
}

// Find returns the mapping around address, or nil.
func (s *Space) Find(address uint64) *Mapping {
	i := s.firstEndingAfter(address)
	if i == len(s.mappings) || s.mappings[i].Start > address {
		return nil
	}
	return &s.mappings[i]
}

func (s *Space) firstEndingAfter(address uint64) int {
	return sort.Search(len(s.mappings), func(i int) bool { return s.mappings[i].End > address })
}

// with returns the space after added was mapped over it. Unmapping goes
// unreported and needs no report: no stack leads into code that is gone.
func (s *Space) with(added Mapping) *Space {
	first := s.firstEndingAfter(added.Start)
	mappings := append(make([]Mapping, 0, len(s.mappings)+2), s.mappings[:first]...)
	if first < len(s.mappings) && s.mappings[first].Start < added.Start {
		below := s.mappings[first]
		below.End = added.Start
		mappings = append(mappings, below)
	}
	mappings = append(mappings, added)
	above := len(mappings)
	mappings = append(mappings, s.mappings[s.firstEndingAfter(added.End):]...)
	if above < len(mappings) && mappings[above].Start < added.End {
		mappings[above].Offset += added.End - mappings[above].Start
		mappings[above].Start = added.End
	}
	return &Space{mappings, s.Partial}
}

// filledFrom returns the space with its gaps filled from a sorted list.
func (s *Space) filledFrom(others []procfs.Mapping) *Space {
	filled := &Space{}
	for _, other := range others {
		filled.mappings = append(filled.mappings, Mapping{Mapping: other})
	}
	for _, known := range s.mappings {
		filled = filled.with(known)
	}
	return filled
}
