package gotype

import (
	"errors"

	"utrace/internal/binary/gotable"
)

var errGoroutine = errors.New("its runtime does not lay out a goroutine as in " +
	gotable.OldestRelease + " to " + gotable.NewestRelease)

// place is where a struct has a field, and how large that is.
type place struct{ offset, size uint64 }

// places returns the fields of the struct whose descriptor is at address.
func (s *Set) places(address uint64) map[string]place {
	places := map[string]place{}
	for _, f := range s.fields(address) {
		d, _ := s.descriptorAt(f.typeAddress)
		places[string(f.name)] = place{f.offset, d.size}
	}
	return places
}

func (s *Set) hasFields(address uint64, wanted map[string]place) bool {
	places := s.places(address)
	for name, want := range wanted {
		if places[name] != want {
			return false
		}
	}
	return true
}

// CheckGoroutine checks what the kernel reads of runtime.g to pair a call with
// its return: the bounds of the stack.
func (s *Set) CheckGoroutine() error {
	stack := s.fields(s.goroutine)[0]
	if string(stack.name) != "stack" || !s.hasFields(stack.typeAddress, map[string]place{"lo": {0, 8}, "hi": {8, 8}}) {
		return errGoroutine
	}
	return nil
}

// GoroutineID returns where runtime.g has the goroutine's number.
func (s *Set) GoroutineID() (offset uint64, err error) {
	id := s.places(s.goroutine)["goid"]
	if id.size != wordSize {
		return 0, errGoroutine
	}
	return id.offset, nil
}

// hasKnownMapHeader checks the structs that bpf/golang.h reads on its way to a map's entries.
func (s *Set) hasKnownMapHeader(swiss bool) bool {
	known, checked := s.mapHeaders[swiss]
	switch {
	case checked:
	case swiss:
		known = s.hasFields(s.findStruct("maps.Map"), map[string]place{
			"used": {0, 8}, "dirPtr": {16, 8}, "dirLen": {24, 8}, "writing": {34, 1},
		}) && s.hasFields(s.findStruct("maps.table"), map[string]place{
			"index": {8, 8}, "groups": {16, 16},
		}) && s.hasFields(s.findStruct("maps.groupsReference"), map[string]place{
			"data": {0, 8}, "lengthMask": {8, 8},
		})
	default:
		known = s.hasFields(s.findStruct("runtime.hmap"), map[string]place{
			"count": {0, 8}, "flags": {8, 1}, "B": {9, 1}, "buckets": {16, 8}, "oldbuckets": {24, 8},
		})
	}
	s.mapHeaders[swiss] = known
	return known
}
