package cfi

import (
	"math"
	"strings"

	"utrace/internal/binary/cursor"
)

// A pointer encoding (DW_EH_PE_*) is a format in the low four bits and a base above.
const (
	formatNative = 0x00
	formatULEB   = 0x01
	formatU16    = 0x02
	formatU32    = 0x03
	formatU64    = 0x04
	formatSLEB   = 0x09
	formatS16    = 0x0a
	formatS32    = 0x0b
	formatS64    = 0x0c
	formatMask   = 0x0f

	relativeToField = 0x10
	relativeToData  = 0x30
	baseMask        = 0x70

	omitted = 0xff
)

// readPointer decodes a pointer in data that lies at address. Zero stays zero,
// whatever its base: it means that there is none.
func readPointer(c *cursor.Cursor, encoding uint8, address uint64) uint64 {
	if encoding == omitted {
		return 0
	}
	var base, value uint64
	switch encoding & baseMask {
	case 0:
	case relativeToField:
		base = address + c.Offset()
	case relativeToData:
		base = address
	default:
		c.Fail()
	}
	switch encoding & formatMask {
	case formatNative, formatU64, formatS64:
		value = c.U64()
	case formatULEB:
		value = c.ULEB()
	case formatU16:
		value = uint64(c.U16())
	case formatU32:
		value = uint64(c.U32())
	case formatSLEB:
		value = uint64(c.SLEB())
	case formatS16:
		value = uint64(c.Signed(2))
	case formatS32:
		value = uint64(c.Signed(4))
	default:
		c.Fail()
	}
	if value == 0 {
		return 0
	}
	return base + value
}

// common is what descriptions share: a CIE.
type common struct {
	codeScale                     uint64
	dataScale                     int64
	returnRegister                uint64
	pointerEncoding, lsdaEncoding uint8
	augmented, signalFrame        bool
	initialProgram                cursor.Cursor
}

// description covers one stretch of code: an FDE.
type description struct {
	Range
	common
	section *section
	// lsda is the address of the language-specific data, or 0.
	lsda    uint64
	program cursor.Cursor
}

// entry reads what both kinds of entry start with. For a description, parent is
// the offset of its common entry.
func (s *section) entry(offset uint64) (body cursor.Cursor, parent uint64, isCommon bool) {
	c := cursor.At(s.data, offset)
	body, wide := c.Unit()
	if s.isDebug {
		id := body.SectionOffset(wide)
		return body, id, id == math.MaxUint64 || !wide && id == math.MaxUint32
	}
	here := body.Offset()
	distance := uint64(body.U32())
	return body, here - distance, distance == 0
}

func (s *section) description(offset uint64) (description, bool) {
	c, parent, isCommon := s.entry(offset)
	if isCommon {
		return description{}, false
	}
	shared, ok := s.common(parent)
	d := description{common: shared, section: s}
	d.Start = readPointer(&c, d.pointerEncoding, s.address)
	d.End = d.Start + readPointer(&c, d.pointerEncoding&formatMask, 0)
	if d.augmented {
		extra := c.Take(c.ULEB())
		d.lsda = readPointer(&extra, d.lsdaEncoding, s.address)
		ok = ok && !extra.Failed()
	}
	d.program = c
	return d, ok && !c.Failed()
}

func (s *section) common(offset uint64) (common, bool) {
	const longestAugmentation = 8
	c, _, isCommon := s.entry(offset)
	version := c.U8()
	letters := c.CString()
	if version >= 4 {
		c.Skip(2) // The sizes of an address and of a segment selector.
	}
	shared := common{codeScale: c.ULEB(), dataScale: c.SLEB(), lsdaEncoding: omitted}
	if version == 1 {
		shared.returnRegister = uint64(c.U8())
	} else {
		shared.returnRegister = c.ULEB()
	}
	var extra cursor.Cursor
	letters, shared.augmented = strings.CutPrefix(letters, "z")
	if shared.augmented {
		extra = c.Take(c.ULEB())
	}
	if !isCommon || len(letters) > longestAugmentation {
		return common{}, false
	}
	for _, letter := range letters {
		switch letter {
		case 'R':
			shared.pointerEncoding = extra.U8()
		case 'L':
			shared.lsdaEncoding = extra.U8()
		case 'P':
			readPointer(&extra, extra.U8(), s.address)
		case 'S':
			shared.signalFrame = true
		case 'B', 'G': // arm64's second signing key and tagged stacks.
		default:
			extra.Fail()
		}
	}
	shared.initialProgram = c
	return shared, !c.Failed() && !extra.Failed()
}
