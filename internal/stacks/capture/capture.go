// Package capture is what a back end copies from a thread so that its stack can
// be unwound later, as plain data.
package capture

import "encoding/binary"

// Registers is how many DWARF numbers the general registers of any machine take.
const Registers = 33

// Sample is the state of a thread at a hit.
type Sample struct {
	PID uint32
	// Time is on CLOCK_MONOTONIC.
	Time uint64
	// Registers is indexed by DWARF number.
	Registers [Registers]uint64
	Memory    Memory
}

// Reach says how much memory a stack took, so that later copies can stop there.
type Reach struct {
	// End lies above the outermost frame; it is 0 if that was not reached.
	End uint64
	// FromGo is set if Go called into C at End, from a stack of its own.
	FromGo bool
	// Links is set if frame pointers are worth following beyond the copy.
	Links bool
	// Short is set if a longer copy might have led further.
	Short bool
}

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

// Word reads eight aligned bytes.
func (m *Memory) Word(address uint64) (uint64, bool) {
	if value, ok := m.Copied(address); ok {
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

// Copied is Word for the window alone.
func (m *Memory) Copied(address uint64) (uint64, bool) {
	if address < m.Start || address >= m.End || address%8 != 0 {
		return 0, false
	}
	return binary.LittleEndian.Uint64(m.Window[address&uint64(len(m.Window)-1):]), true
}

// IsFull reports whether the copy stopped for want of room.
func (m *Memory) IsFull() bool {
	const pageSize = 4096
	return m.End-m.Start > uint64(len(m.Window))-pageSize
}
