// Package gotype reads the type descriptors that Go's runtime keeps for
// interfaces and reflection. Every Go program has them, stripped or not.
//
// No release lists them all, so they are found by their looks. The runtime's own
// structs are among them, which lets each layout that utrace relies on be checked.
package gotype

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"

	"utrace/internal/binary/gotable"
	"utrace/internal/binary/object"
	"utrace/internal/fetch"
)

// ErrLayout is for a release that has changed its descriptors.
var ErrLayout = errors.New("its type descriptors are not laid out as in " +
	gotable.OldestRelease + " to " + gotable.NewestRelease)

// Set is a program's types, each decoded on first use. What it returns stays
// valid after the file is closed.
type Set struct {
	image gotable.Image
	// data holds the descriptors and their names, from address base on.
	base uint64
	data []byte
	// shiftsOffsets is set for Go 1.18, whose field offsets end in a flag.
	shiftsOffsets bool
	goroutine     uint64
	decoded       map[uint64]*fetch.GoType
	// mapHeaders says, by GoMapLayout.Swiss, whether such maps begin as expected.
	mapHeaders map[bool]bool
}

// Load checks the descriptors on that of runtime.g, which every program has.
func Load(file *object.File, table *gotable.Table) (*Set, error) {
	bounds := table.Types()
	data := file.BytesAt(bounds.Start)
	s := &Set{
		image: gotable.NewImage(file), base: bounds.Start, data: data[:min(uint64(len(data)), bounds.End-bounds.Start)],
		decoded: map[uint64]*fetch.GoType{}, mapHeaders: map[bool]bool{},
	}
	s.goroutine = s.findStruct("runtime.g")
	fields := s.fields(s.goroutine)
	if len(fields) < 2 || fields[0].offset != 0 {
		return nil, ErrLayout
	}
	first, ok := s.descriptorAt(fields[0].typeAddress)
	s.shiftsOffsets = fields[1].offset == 2*first.size
	if !ok || fields[1].offset != first.size && !s.shiftsOffsets {
		return nil, ErrLayout
	}
	return s, nil
}

// All returns every type, in address order.
func (s *Set) All() []*fetch.GoType {
	var all []*fetch.GoType
	for offset := uint64(0); offset+headerSize <= uint64(len(s.data)); offset += wordSize {
		if !looksLikeHeader(s.data[offset:]) {
			continue
		}
		if t := s.At(s.base + offset); t != nil {
			all = append(all, t)
		}
	}
	return all
}

// findStruct returns the address of a named struct's descriptor, or 0, without
// decoding the others.
func (s *Set) findStruct(name string) uint64 {
	// A type shares its name with the pointer to it. A byte of flags comes first.
	encoded := append([]byte{byte(1 + len(name)), '*'}, name...)
	at := bytes.Index(s.data, encoded)
	if at < 1 {
		return 0
	}
	reference := binary.LittleEndian.AppendUint32(nil, uint32(at-1))
	for from := 0; ; from++ {
		next := bytes.Index(s.data[from:], reference)
		if next < 0 {
			return 0
		}
		from += next
		address := s.base + uint64(from) - offsetName
		if d, ok := s.descriptorAt(address); ok && d.kind == reflect.Struct {
			return address
		}
	}
}

// Base is the address that offsets of descriptors count from.
func (s *Set) Base() uint64 { return s.base }
