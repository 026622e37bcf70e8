package gotype

import (
	"encoding/binary"
	"reflect"
	"strings"

	"utrace/internal/binary/cursor"
	"utrace/internal/fetch"
)

const wordSize = 8

// The header of every descriptor. What follows depends on its kind.
const (
	offsetSize           = 0
	offsetPointerBytes   = 8
	offsetFlags          = 20
	offsetAlignment      = 21
	offsetFieldAlignment = 22
	offsetKind           = 23
	offsetName           = 40
	headerSize           = 48

	flagUncommon  = 1 << 0
	flagExtraStar = 1 << 1
	flagNamed     = 1 << 2
	// flagDirect is in the kind's byte, and from Go 1.26 among the flags.
	flagDirect = 1 << 5
	kindMask   = 1<<5 - 1
)

// descriptor is a header that makes sense.
type descriptor struct {
	address, size uint64
	kind          reflect.Kind
	flags         uint8
	direct        bool
	name          []byte
}

// fixedSizes is 0 for arrays and structs.
var fixedSizes = [...]uint64{
	reflect.Bool: 1, reflect.Int: 8, reflect.Int8: 1, reflect.Int16: 2, reflect.Int32: 4, reflect.Int64: 8,
	reflect.Uint: 8, reflect.Uint8: 1, reflect.Uint16: 2, reflect.Uint32: 4, reflect.Uint64: 8, reflect.Uintptr: 8,
	reflect.Float32: 4, reflect.Float64: 8, reflect.Complex64: 8, reflect.Complex128: 16,
	reflect.Chan: 8, reflect.Func: 8, reflect.Interface: 16, reflect.Map: 8, reflect.Pointer: 8,
	reflect.Slice: 24, reflect.String: 16, reflect.UnsafePointer: 8,
}

// looksLikeHeader is asked of every word of the program's constants.
func looksLikeHeader(header []byte) bool {
	const maxSize = 1 << 40
	alignment, kind := header[offsetAlignment], int(header[offsetKind]&kindMask)
	if alignment != header[offsetFieldAlignment] || alignment == 0 || alignment > wordSize ||
		kind == 0 || kind >= len(fixedSizes) {
		return false
	}
	size := binary.LittleEndian.Uint64(header[offsetSize:])
	return (fixedSizes[kind] == 0 || size == fixedSizes[kind]) && size < maxSize && size%uint64(alignment) == 0 &&
		binary.LittleEndian.Uint64(header[offsetPointerBytes:]) <= size
}

func (s *Set) at(address uint64) cursor.Cursor { return cursor.At(s.data, address-s.base) }

func (s *Set) descriptorAt(address uint64) (descriptor, bool) {
	c := s.at(address)
	header := c.Bytes(headerSize)
	if header == nil || address%wordSize != 0 || !looksLikeHeader(header) {
		return descriptor{}, false
	}
	d := descriptor{
		address: address, size: binary.LittleEndian.Uint64(header[offsetSize:]),
		kind: reflect.Kind(header[offsetKind] & kindMask), flags: header[offsetFlags],
		direct: (header[offsetFlags]|header[offsetKind])&flagDirect != 0,
	}
	d.name, _ = s.nameAt(s.base + uint64(binary.LittleEndian.Uint32(header[offsetName:])))
	// Every type is named by a pointer type's name, with or without the star.
	if len(d.name) < 2 || d.name[0] != '*' {
		return d, false
	}
	if d.flags&flagExtraStar != 0 {
		d.name = d.name[1:]
	}
	return d, true
}

// nameAt returns bytes of the mapped file.
func (s *Set) nameAt(address uint64) (name []byte, flags uint8) {
	c := s.at(address)
	flags = c.U8()
	return c.Bytes(c.ULEB()), flags
}

// word returns the nth word after a descriptor's header.
func (s *Set) word(address uint64, n uint64) uint64 {
	return s.image.Word(address + headerSize + wordSize*n)
}

// rawField is a field whose type has not been decoded.
type rawField struct {
	name                []byte
	typeAddress, offset uint64
	embedded            bool
}

func (s *Set) fields(address uint64) []rawField {
	const fieldSize, flagEmbedded = 3 * wordSize, 1 << 3
	start, count := s.word(address, 1), s.word(address, 2)
	if c := s.at(start); count > uint64(len(c.Rest()))/fieldSize {
		return nil
	}
	fields := make([]rawField, count)
	for i := range fields {
		at := start + fieldSize*uint64(i)
		name, flags := s.nameAt(s.image.Word(at))
		f := rawField{name, s.image.Word(at + wordSize), s.image.Word(at + 2*wordSize), flags&flagEmbedded != 0}
		if s.shiftsOffsets {
			f.offset, f.embedded = f.offset>>1, f.offset&1 != 0
		}
		fields[i] = f
	}
	return fields
}

// At returns the type whose descriptor is at a link-time address, or nil.
func (s *Set) At(address uint64) *fetch.GoType {
	if t, known := s.decoded[address]; known {
		return t
	}
	d, ok := s.descriptorAt(address)
	if !ok {
		return nil
	}
	t := &fetch.GoType{Address: address, Name: string(d.name), Kind: d.kind, Size: d.size, Direct: d.direct}
	t.Path = t.Name
	s.decoded[address] = t // before its parts, which may lead back to it
	s.decodeMethods(t, d)
	if !s.decodeParts(t) {
		*t = fetch.GoType{Address: address, Name: t.Name, Path: t.Path, Size: t.Size}
	}
	return t
}

// decodeParts reports whether they make sense. A type for which they do not keeps no kind.
func (s *Set) decodeParts(t *fetch.GoType) bool {
	switch t.Kind {
	case reflect.Pointer, reflect.Slice:
		t.Elem = s.At(s.word(t.Address, 0))
		if t.Elem != nil && t.Name[0] == '*' && t.Name[1:] == t.Elem.Name && t.Elem.Path != t.Elem.Name {
			t.Path = "*" + t.Elem.Path
		}
		return t.Elem != nil
	case reflect.Array:
		t.Elem, t.Length = s.At(s.word(t.Address, 0)), s.word(t.Address, 2)
		return t.Elem != nil && t.Elem.Size*t.Length == t.Size
	case reflect.Map:
		t.Key, t.Elem = s.At(s.word(t.Address, 0)), s.At(s.word(t.Address, 1))
		if t.Key == nil || t.Elem == nil {
			return false
		}
		t.Map = s.mapLayout(t)
	case reflect.Interface:
		t.HasMethods = s.word(t.Address, 2) != 0
	case reflect.Struct:
		fields := s.fields(t.Address)
		t.Fields = make([]fetch.GoField, len(fields))
		for i, f := range fields {
			part := s.At(f.typeAddress)
			if part == nil || f.offset > t.Size || part.Size > t.Size-f.offset {
				return false
			}
			t.Fields[i] = fetch.GoField{Name: string(f.name), Type: part, Offset: f.offset, Embedded: f.embedded}
		}
		return len(fields) > 0 || t.Size == 0
	}
	return true
}

// uncommon returns the address of the part that has a type's package and methods, or 0.
func (s *Set) uncommon(d descriptor) uint64 {
	const uncommonSize, offsetMethods = 16, 8
	if d.flags&flagUncommon == 0 {
		return 0
	}
	words := uint64(0)
	switch d.kind {
	case reflect.Pointer, reflect.Slice, reflect.Func:
		words = 1
	case reflect.Chan:
		words = 2
	case reflect.Array:
		words = 3
	case reflect.Struct, reflect.Interface:
		words = 4
	case reflect.Map:
		// A map's descriptor has grown twice. Its methods come right after this part.
		for _, words = range []uint64{5, 8, 11} {
			if c := s.at(d.address + headerSize + wordSize*words + offsetMethods); c.U64() == uncommonSize {
				break
			}
		}
	}
	return d.address + headerSize + wordSize*words
}

func (s *Set) decodeMethods(t *fetch.GoType, d descriptor) {
	address := s.uncommon(d)
	if address == 0 {
		return
	}
	c := s.at(address)
	packagePath, _, exported, offset := c.U32(), c.U16(), c.U16(), c.U32()
	if _, name, qualified := strings.Cut(t.Name, "."); qualified && packagePath != 0 && d.flags&flagNamed != 0 {
		path, _ := s.nameAt(s.base + uint64(packagePath))
		t.Path = string(path) + "." + name
	}
	for c = s.at(address + uint64(offset)); exported > 0 && !c.Failed() && !t.IsError; exported-- {
		name, _ := s.nameAt(s.base + uint64(c.U32()))
		signature := s.base + uint64(c.U32())
		c.Skip(wordSize) // Where its code is.
		if string(name) == "Error" {
			method, _ := s.descriptorAt(signature)
			t.IsError = string(method.name) == "func() string"
		}
	}
}
