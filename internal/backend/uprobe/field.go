package uprobe

import (
	"cmp"
	"encoding/binary"
	"unsafe"

	"utrace/internal/backend/gowalk"
	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/result"
)

const (
	fieldHeaderSize = int(unsafe.Offsetof(sampleField{}.Data))
	wordSize        = 8
	scalarFieldSize = fieldHeaderSize + wordSize
	commSize        = len(sampleEnvelope{}.Comm)
)

// field is a value's place in a record. A leaf has its data there, an array its
// length and a choice its index; other values only have members.
type field struct {
	source  fetch.Value
	offset  int
	members []field
	// decoded is the room for the members' values.
	decoded []result.Value
	// walk is set for a Packed.
	walk *gowalk.Walk
}

func newFields(values []fetch.Value, grouped bool) []field {
	fields := make([]field, 0, len(values))
	for _, v := range values {
		if v.Incidental && grouped {
			continue
		}
		f := field{source: v}
		if !v.Unavailable.IsSet() {
			f.members = newFields(v.Members, grouped)
		}
		f.decoded = make([]result.Value, len(f.members))
		if v.Kind == fetch.Choice {
			f.decoded = []result.Value{{Name: "variant", Kind: fetch.String}, {}}
		}
		fields = append(fields, f)
	}
	return fields
}

func (f *field) isLeaf() bool { return f.source.IsScalar() || f.source.IsText() || f.source.Walked }

func (f *field) takesRoom() bool {
	v := &f.source
	return !v.Unavailable.IsSet() && (f.isLeaf() || v.Kind == fetch.Choice || v.Kind == fetch.Array && v.Length != nil)
}

// textLimit is the most bytes of a string that are kept.
func textLimit(v fetch.Value, stringLength int) int {
	switch {
	case v.Kind == fetch.CommandName:
		return commSize
	case v.Size > 0:
		return min(v.Size, stringLength)
	}
	return stringLength
}

func fieldSize(v fetch.Value, stringLength int) int {
	switch {
	case v.Walked:
		// A walk writes whole words, and so may reach past its room.
		return fieldHeaderSize + roundUp(cmp.Or(v.Size, stringLength), wordSize) + wordSize
	case v.IsText():
		const overRead = 2 // a byte to see whether the text goes on, and a NUL
		return fieldHeaderSize + roundUp(textLimit(v, stringLength)+overRead, wordSize)
	case v.Format.NamesAddress():
		return 2 * scalarFieldSize // the address and its process
	}
	return scalarFieldSize
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

func contentAt(data []byte, offset int) (sampleOutcome, []byte) {
	outcome, length := binary.LittleEndian.Uint32(data[offset:]), binary.LittleEndian.Uint32(data[offset+4:])
	return sampleOutcome(outcome), data[offset+fieldHeaderSize:][:length]
}

// decode overwrites v with what a record has in the field.
func (f *field) decode(v *result.Value, data []byte, reasons *outcomeReasons) {
	s := &f.source
	*v = result.Value{Name: s.Name, Kind: s.Kind, Format: s.Format, Size: s.Size, Truncated: s.Cut}
	if !f.takesRoom() {
		v.Unavailable, v.Members = s.Unavailable, f.decodeMembers(len(f.members), data, reasons)
		return
	}
	outcome, content := contentAt(data, f.offset)
	v.Unavailable, v.Truncated = reasons[outcome], outcome == sampleOutcomeOUTCOME_CUT
	switch {
	case v.Unavailable.IsSet():
	case f.walk != nil:
		*v = f.walk.Decode(content)
		v.Name = s.Name
	case s.IsText():
		v.Text = content
	case s.Kind == fetch.Array:
		length, room := binary.LittleEndian.Uint64(content), uint64(len(f.members))
		v.Members, v.Truncated = f.decodeMembers(int(min(length, room)), data, reasons), length > room
	case s.Kind == fetch.Choice:
		chosen := &f.members[binary.LittleEndian.Uint64(content)]
		if chosen.source.Name == "" {
			chosen.decode(v, data, reasons)
			v.Name = s.Name
			break
		}
		v.Kind, v.Format, v.Members = fetch.Struct, fetch.Variant, f.decodeVariant(chosen, data, reasons)
	default:
		v.Bits = binary.LittleEndian.Uint64(content)
		v.Enumerator = s.Enumerators[int64(v.Bits)]
		if s.Format.NamesAddress() {
			if outcome, process := contentAt(data, f.offset+scalarFieldSize); outcome == sampleOutcomeOUTCOME_WHOLE {
				v.Process = binary.LittleEndian.Uint32(process)
			}
		}
	}
}

func (f *field) decodeMembers(count int, data []byte, reasons *outcomeReasons) []result.Value {
	for i := range count {
		f.members[i].decode(&f.decoded[i], data, reasons)
	}
	return f.decoded[:count]
}

func (f *field) decodeVariant(chosen *field, data []byte, reasons *outcomeReasons) []result.Value {
	name, value := &f.decoded[0], &f.decoded[1]
	name.Text = append(name.Text[:0], chosen.source.Name...)
	if chosen.source.Kind == fetch.Nothing {
		return f.decoded[:1]
	}
	chosen.decode(value, data, reasons)
	value.Name = "value"
	return f.decoded
}

// outcomeReasons says why a value is missing, for each outcome that means so.
type outcomeReasons [int(sampleOutcomeOUTCOME_REQUIRED) + len(fetch.Failures)]reason.Reason

func newOutcomeReasons(maySleep bool) *outcomeReasons {
	reasons := &outcomeReasons{
		sampleOutcomeOUTCOME_NULL:              reason.NullPointer.Because("null pointer"),
		sampleOutcomeOUTCOME_UNREADABLE:        reason.UnreadableMemory.Because("unreadable memory"),
		sampleOutcomeOUTCOME_WITHHELD:          reason.PageNotSupplied.Because("not supplied yet by userfaultfd or FUSE"),
		sampleOutcomeOUTCOME_DIVISION:          reason.DivisionByZero.Because("division by zero"),
		sampleOutcomeOUTCOME_FOREIGN_NAMESPACE: reason.OtherPIDNamespace.Because("in another pid namespace"),
	}
	copy(reasons[sampleOutcomeOUTCOME_REQUIRED:], fetch.Failures[:])
	if !maySleep {
		reasons[sampleOutcomeOUTCOME_UNREADABLE].Text += ", or a page that this kernel cannot bring in"
	}
	return reasons
}
