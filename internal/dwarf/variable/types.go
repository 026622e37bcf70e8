package variable

import (
	"debug/dwarf"
	"iter"
	"strconv"
	"strings"

	"utrace/internal/dwarf/dwarfdata"
)

const (
	wordSize = 8
	// maxTypeDepth ends a cycle of types in damaged debug info.
	maxTypeDepth = 64
	// maxSize keeps sizes in bits far from overflow.
	maxSize = 1 << 40

	attrGoKind dwarf.Attr = 0x2900
)

// The encodings of base types.
const (
	encodingAddress      = 1
	encodingBool         = 2
	encodingComplex      = 3
	encodingFloat        = 4
	encodingSigned       = 5
	encodingSignedChar   = 6
	encodingUnsigned     = 7
	encodingUnsignedChar = 8
	encodingUTF          = 16
)

// dataType is a type, or what is left of an array after indexing some dimensions.
type dataType struct {
	dwarfdata.Entry
	indexed int
}

func typeOf(e dwarfdata.Entry) dataType { return dataType{Entry: e.Type()} }

// bare strips typedefs and qualifiers.
func (t dataType) bare() dataType {
	for range maxTypeDepth {
		switch t.Tag() {
		case dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType,
			dwarf.TagRestrictType, dwarf.TagAtomicType, dwarf.TagImmutableType:
			t = typeOf(t.Entry)
		default:
			return t
		}
	}
	return dataType{}
}

// The methods below are for bare types.

func (t dataType) isReference() bool {
	return t.Tag() == dwarf.TagReferenceType || t.Tag() == dwarf.TagRvalueReferenceType
}

// isPointer includes Go's function values and C++'s nullptr_t.
func (t dataType) isPointer() bool {
	return t.Tag() == dwarf.TagPointerType || t.isReference() ||
		t.Tag() == dwarf.TagUnspecifiedType && t.Name() == "decltype(nullptr)" ||
		t.Tag() == dwarf.TagSubroutineType && t.Attr(attrGoKind).Exists()
}

func (t dataType) isRecord() bool {
	return t.Tag() == dwarf.TagStructType || t.Tag() == dwarf.TagClassType || t.Tag() == dwarf.TagUnionType
}

func (t dataType) isArray() bool { return t.Tag() == dwarf.TagArrayType }

func (t dataType) encoding() uint64 {
	if own := t.Attr(dwarf.AttrEncoding); own.Exists() || t.Tag() != dwarf.TagEnumerationType {
		return own.Number
	}
	if underlying := typeOf(t.Entry).bare(); underlying.Exists() {
		return underlying.Attr(dwarf.AttrEncoding).Number
	}
	return encodingSigned
}

func (t dataType) isSigned() bool {
	return t.encoding() == encodingSigned || t.encoding() == encodingSignedChar
}

// isPlainNumber is false for all that is not a little-endian binary integer or
// float, such as decimal and fixed-point numbers, sets and biased ranges.
func (t dataType) isPlainNumber() bool {
	const bigEndian = 1
	switch t.encoding() {
	case encodingAddress, encodingBool, encodingSigned, encodingSignedChar,
		encodingUnsigned, encodingUnsignedChar, encodingUTF:
	case encodingFloat:
		if t.size() < 4 {
			return false
		}
	default:
		return t.isPointer() || t.Tag() == dwarf.TagPtrToMemberType
	}
	return t.Attr(dwarf.AttrEndianity).Number != bigEndian
}

// isCharacter leaves out signed and unsigned char, which mostly hold numbers.
func (t dataType) isCharacter() bool {
	return t.Tag() == dwarf.TagBaseType && t.size() == 1 && (t.Name() == "char" || t.Name() == "char8_t")
}

// size is in bytes, and -1 if it is unknown or varies.
func (t dataType) size() int64 {
	elements := int64(1)
	for range maxTypeDepth {
		size := t.Attr(dwarf.AttrByteSize)
		switch {
		case t.isArray():
			count := t.count()
			if count < 0 || count > 0 && elements > maxSize/count {
				return -1
			}
			elements, t = elements*count, t.element().bare()
		case size.IsConstant() && size.Number <= maxSize/uint64(max(elements, 1)):
			return elements * int64(size.Number)
		case t.Tag() == dwarf.TagPtrToMemberType && typeOf(t.Entry).Tag() == dwarf.TagSubroutineType:
			return elements * 2 * wordSize
		case t.isPointer() || t.Tag() == dwarf.TagPtrToMemberType:
			return elements * wordSize
		case t.Tag() == dwarf.TagEnumerationType:
			t = typeOf(t.Entry).bare()
		default:
			return -1
		}
	}
	return -1
}

// fields yields a record's base classes and the members that take room in it.
func (t dataType) fields() iter.Seq[dwarfdata.Entry] {
	return func(yield func(dwarfdata.Entry) bool) {
		for child := range t.Children() {
			isField := child.Tag() == dwarf.TagInheritance ||
				child.Tag() == dwarf.TagMember && !child.Flag(dwarf.AttrDeclaration)
			if isField && !yield(child) {
				return
			}
		}
	}
}

// typeArgument is the nth type parameter of a template or a generic type, or none.
func (t dataType) typeArgument(n int) dataType {
	for child := range t.Children() {
		if child.Tag() == dwarf.TagTemplateTypeParameter {
			if n == 0 {
				return typeOf(child)
			}
			n--
		}
	}
	return dataType{}
}

// alignment is that of the most demanding scalar in t.
func (t dataType) alignment() int64 {
	alignment := max(1, int64(t.Attr(dwarf.AttrAlignment).Number%maxSize))
	t.eachScalar(func(part dataType, _ int64) bool {
		size := part.size()
		if part.encoding() == encodingComplex {
			size /= 2
		}
		alignment = max(alignment, size)
		return true
	})
	return alignment
}

// eachScalar visits the numbers and pointers in t with their offsets in bytes,
// and of an array only the first few. It reports whether it got to the end.
func (t dataType) eachScalar(visit func(part dataType, offset int64) bool) bool {
	const enoughElements = 16
	budget := 1 << 12
	var walk func(t dataType, offset int64) bool
	walk = func(t dataType, offset int64) bool {
		budget--
		if budget < 0 || t.Flag(dwarf.AttrDeclaration) {
			return false
		}
		switch {
		case t.isArray() && !t.isVector():
			element := t.element().bare()
			for i := range min(t.count(), enoughElements) {
				if !walk(element, offset+i*element.size()) {
					return false
				}
			}
		case t.isRecord():
			for field := range t.fields() {
				part := typeOf(field).bare()
				bits, width := fieldBits(field)
				if width != 0 {
					bits -= bits % (8 * max(part.size(), 1))
				}
				if !walk(part, offset+bits/8) {
					return false
				}
			}
		default:
			return visit(t, offset)
		}
		return true
	}
	return walk(t, 0)
}

func (t dataType) isVector() bool {
	const attrGNUVector dwarf.Attr = 0x2107
	return t.Flag(attrGNUVector)
}

// fieldBits returns a field's offset in bits, and a bit-field's width.
func fieldBits(field dwarfdata.Entry) (offset, width int64) {
	width = int64(field.Attr(dwarf.AttrBitSize).Number % maxSize)
	offset = 8*int64(field.Attr(dwarf.AttrDataMemberLoc).Number%maxSize) +
		int64(field.Attr(dwarf.AttrDataBitOffset).Number%maxSize)
	// Before DWARF 4, bits counted down from the top of a storage unit.
	if fromTop := field.Attr(dwarf.AttrBitOffset); fromTop.Exists() {
		storage := int64(field.Attr(dwarf.AttrByteSize).Number % maxSize)
		if storage == 0 {
			storage = typeOf(field).bare().size()
		}
		offset += 8*storage - int64(fromTop.Number)%maxSize - width
	}
	return offset, width
}

// valueBits is how many bits of a base type count. LLVM makes up types such as
// DW_ATE_unsigned_1 for conversions, and only their names tell.
func (t dataType) valueBits() int64 {
	if bits := t.Attr(dwarf.AttrBitSize); bits.IsConstant() {
		return int64(bits.Number % maxSize)
	}
	if name := t.Name(); strings.HasPrefix(name, "DW_ATE_") {
		if bits, err := strconv.Atoi(name[strings.LastIndexByte(name, '_')+1:]); err == nil {
			return int64(bits)
		}
	}
	return 8 * t.size()
}
