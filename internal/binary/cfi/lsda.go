package cfi

import (
	"slices"

	"utrace/internal/binary/cursor"
)

// LandingPads returns, in order, the addresses at which an exception can enter
// the function around pc. It is not ok if the function has a table of them that
// cannot be read.
func (t *Table) LandingPads(pc uint64) (pads []uint64, ok bool) {
	d, found := t.find(pc)
	if !found || d.lsda == 0 || d.section.isDebug {
		return nil, true
	}
	return readLandingPads(d.section.bytesAt(d.lsda), d.lsda, d.Start)
}

func readLandingPads(data []byte, address, base uint64) (pads []uint64, ok bool) {
	c := cursor.At(data, 0)
	if encoding := c.U8(); encoding != omitted {
		base = readPointer(&c, encoding, address)
	}
	if typeEncoding := c.U8(); typeEncoding != omitted {
		c.ULEB()
	}
	encoding := c.U8()
	calls := c.Take(c.ULEB())
	for calls.More() {
		readPointer(&calls, encoding, address) // The start and length of the calls covered.
		readPointer(&calls, encoding, address)
		if pad := readPointer(&calls, encoding, address); pad != 0 {
			pads = append(pads, base+pad)
		}
		calls.ULEB() // The action.
	}
	if calls.Failed() {
		return nil, false
	}
	slices.Sort(pads)
	return slices.Compact(pads), true
}
