package unwind

import "encoding/binary"

// Memory is what was copied from a thread.
type Memory struct {
	// Window holds the stack from Start to End: each byte at its address modulo
	// the length, which is a power of two. Pages that could not be read are zero.
	Window     []byte
	Start, End uint64
	// Links continue a chain of frame pointers beyond the window.
	Links []Link
	// CalledFromGo is the stack pointer at which Go called C, if Links start there.
	CalledFromGo uint64
}

// Link is the record that a frame pointer points to.
type Link struct{ Address, FramePointer, ReturnAddress uint64 }

// word reads eight aligned bytes.
func (m *Memory) word(address uint64) (uint64, bool) {
	if value, ok := m.copied(address); ok {
		return value, true
	}
	for _, link := range m.Links {
		switch address {
		case link.Address:
			return link.FramePointer, true
		case link.Address + 8:
			return link.ReturnAddress, true
		}
	}
	return 0, false
}

func (m *Memory) copied(address uint64) (uint64, bool) {
	if address < m.Start || address >= m.End || address%8 != 0 {
		return 0, false
	}
	return binary.LittleEndian.Uint64(m.Window[address&uint64(len(m.Window)-1):]), true
}

// isFull reports whether the copy stopped for want of room.
func (m *Memory) isFull() bool {
	const pageSize = 4096
	return m.End-m.Start > uint64(len(m.Window))-pageSize
}
