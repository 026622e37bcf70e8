package gotype

import (
	"reflect"

	"utrace/internal/fetch"
)

// mapLayout follows the struct that the compiler makes for a group of entries.
// It is one of these, with arrays of eight:
//
//	struct { topbits; keys; elems; overflow }       up to Go 1.23
//	struct { ctrl; slots []struct { key; elem } }   from Go 1.24
//	struct { ctrl; keys; elems }                    an experiment of Go 1.27
func (s *Set) mapLayout(t *fetch.GoType) *fetch.GoMapLayout {
	const slots = 8
	group, ok := s.descriptorAt(s.word(t.Address, 2))
	if !ok || group.kind != reflect.Struct {
		return nil
	}
	fields := s.places(group.address)
	layout := &fetch.GoMapLayout{Swiss: fields["ctrl"] == place{0, slots}, GroupSize: group.size}
	isBucket := fields["topbits"] == place{0, slots} && fields["overflow"] == place{group.size - wordSize, wordSize}
	if !layout.Swiss && !isBucket || !s.hasKnownMapHeader(layout.Swiss) {
		return nil
	}
	key, elem := fields["keys"], fields["elems"]
	key.size, elem.size = key.size/slots, elem.size/slots
	layout.Keys.Stride, layout.Elems.Stride = key.size, elem.size
	if pairs, interleaved := fields["slots"]; interleaved {
		pair := s.places(s.word(s.fields(group.address)[1].typeAddress, 0))
		key, elem = pair["key"], pair["elem"]
		key.offset, elem.offset = pairs.offset+key.offset, pairs.offset+elem.offset
		layout.Keys.Stride, layout.Elems.Stride = pairs.size/slots, pairs.size/slots
	}
	layout.Keys.Offset, layout.Keys.Indirect = key.offset, key.size != t.Key.Size
	layout.Elems.Offset, layout.Elems.Indirect = elem.offset, elem.size != t.Elem.Size
	if key.offset < slots || elem.offset < slots ||
		layout.Keys.Indirect && key.size != wordSize || layout.Elems.Indirect && elem.size != wordSize {
		return nil
	}
	return layout
}
