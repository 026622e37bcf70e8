// Package cursor reads little-endian and LEB128 fields from untrusted bytes.
// A read past the end returns zero and fails the cursor for good, so a parser
// checks once, after a run of reads.
package cursor

import (
	"bytes"
	"encoding/binary"
)

// Cursor is a position in a byte slice. A copy reads on independently.
type Cursor struct {
	data   []byte
	offset int
	failed bool
}

// At returns a cursor at offset in data; it has failed if that is past the end.
func At(data []byte, offset uint64) Cursor {
	c := Cursor{data: data}
	c.Seek(offset)
	return c
}

// Failed reports whether a read or seek went past the end.
func (c *Cursor) Failed() bool { return c.failed }

// Fail marks the data as damaged. Nothing is left to read afterwards.
func (c *Cursor) Fail() { c.failed, c.offset = true, len(c.data) }

// Offset is the distance from the start of the data.
func (c *Cursor) Offset() uint64 { return uint64(c.offset) }

// More reports whether any byte is left.
func (c *Cursor) More() bool { return c.offset < len(c.data) }

// Rest returns the unread bytes without consuming them.
func (c *Cursor) Rest() []byte { return c.data[c.offset:] }

// Seek moves to offset.
func (c *Cursor) Seek(offset uint64) {
	if c.failed || offset > uint64(len(c.data)) {
		c.Fail()
		return
	}
	c.offset = int(offset)
}

// Skip passes over size bytes.
func (c *Cursor) Skip(size uint64) { c.Bytes(size) }

// Bytes returns the next size bytes without copying, or nil.
func (c *Cursor) Bytes(size uint64) []byte {
	if size > uint64(len(c.data)-c.offset) {
		c.Fail()
		return nil
	}
	start := c.offset
	c.offset += int(size)
	return c.data[start:c.offset:c.offset]
}

// Take passes over size bytes and returns a cursor confined to them, whose
// offsets still count from the start of the data.
func (c *Cursor) Take(size uint64) Cursor {
	start := c.offset
	c.Skip(size)
	if c.failed {
		return *c
	}
	return Cursor{data: c.data[:c.offset], offset: start}
}

// U8 reads one byte.
func (c *Cursor) U8() uint8 {
	if c.offset >= len(c.data) {
		c.failed = true
		return 0
	}
	c.offset++
	return c.data[c.offset-1]
}

// U16 reads two bytes.
func (c *Cursor) U16() uint16 {
	if b := c.Bytes(2); b != nil {
		return binary.LittleEndian.Uint16(b)
	}
	return 0
}

// U32 reads four bytes.
func (c *Cursor) U32() uint32 {
	if b := c.Bytes(4); b != nil {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

// U64 reads eight bytes.
func (c *Cursor) U64() uint64 {
	if b := c.Bytes(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Unsigned reads an integer of size bytes, at most eight.
func (c *Cursor) Unsigned(size int) uint64 {
	var value uint64
	for i, b := range c.Bytes(uint64(size)) {
		value |= uint64(b) << (8 * i)
	}
	return value
}

// Signed reads and sign-extends an integer of size bytes, at most eight.
func (c *Cursor) Signed(size int) int64 {
	unused := uint(64 - 8*size)
	return int64(c.Unsigned(size)<<unused) >> unused
}

// ULEB reads an unsigned LEB128 number. Bits beyond 64 are dropped.
func (c *Cursor) ULEB() uint64 {
	value, _ := c.leb()
	return value
}

// SLEB reads a signed LEB128 number.
func (c *Cursor) SLEB() int64 {
	value, bits := c.leb()
	unused := 64 - min(bits, 64)
	return int64(value<<unused) >> unused
}

func (c *Cursor) leb() (value uint64, bits uint) {
	for {
		b := c.U8()
		value |= uint64(b&0x7f) << bits
		bits += 7
		if c.failed {
			return 0, bits
		}
		if b < 0x80 {
			return value, bits
		}
	}
}

// CBytes reads a NUL-terminated string without copying it, and leaves out the NUL.
func (c *Cursor) CBytes() []byte {
	length := bytes.IndexByte(c.Rest(), 0)
	if length < 0 {
		c.Fail()
		return nil
	}
	return c.Bytes(uint64(length) + 1)[:length:length]
}

// CString reads a NUL-terminated string into memory of its own.
func (c *Cursor) CString() string { return string(c.CBytes()) }

// Unit reads DWARF's initial length and takes the unit that it measures. Wide
// is true in the 64-bit format, where section offsets have eight bytes.
func (c *Cursor) Unit() (unit Cursor, wide bool) {
	length := uint64(c.U32())
	wide = length == 0xffffffff
	if wide {
		length = c.U64()
	}
	return c.Take(length), wide
}

// SectionOffset reads an offset in a unit of the given format.
func (c *Cursor) SectionOffset(wide bool) uint64 {
	if wide {
		return c.U64()
	}
	return uint64(c.U32())
}
