package uprobe

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"unsafe"

	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/result"
)

const (
	fieldHeaderSize = int(unsafe.Offsetof(sampleField{}.Data))
	wordSize        = 8
	commSize        = len(sampleEnvelope{}.Comm)
)

// layout says where the values of a site lie in its records.
type layout struct {
	event int
	// values is filled in by each decode.
	values []result.Value
	fields []field
	end    int
	// constants are shown before the values, and take no room in a record.
	constants []result.Value
}

// field is a scalar, a string or the length of an array, in a record.
type field struct {
	source fetch.Value
	offset int
	target *result.Value
}

// newLayout puts values from offset start on. Strings come last, so that a
// record in the ring can end where its text does.
func newLayout(event int, values []fetch.Value, start, stringLength int) *layout {
	l := &layout{event: event, end: start}
	l.values = l.mirror(values)
	for _, scalars := range []bool{true, false} {
		for i := range l.fields {
			if f := &l.fields[i]; f.source.IsScalar() == scalars {
				f.offset = l.end
				l.end += fieldSize(f.source, stringLength)
			}
		}
	}
	return l
}

func (l *layout) mirror(sources []fetch.Value) []result.Value {
	values := make([]result.Value, len(sources))
	for i, source := range sources {
		values[i] = result.Value{Name: source.Name, Kind: source.Kind, Size: source.Size, Truncated: source.Cut, Unavailable: source.Unavailable}
		switch {
		case source.Unavailable.IsSet():
		case source.Kind == fetch.Struct || source.Kind == fetch.Array:
			values[i].Members = l.mirror(source.Members)
			if source.Length != nil {
				length := fetch.Value{Kind: fetch.Unsigned, Size: wordSize, Expr: source.Length}
				l.fields = append(l.fields, field{source: length, target: &values[i]})
			}
		default:
			l.fields = append(l.fields, field{source: source, target: &values[i]})
		}
	}
	return values
}

// textLimit is the most bytes of a string that are kept.
func textLimit(v fetch.Value, stringLength int) int {
	switch {
	case v.Kind == fetch.CommandName:
		return commSize
	case v.Size > 0 && v.Length == nil:
		return min(v.Size, stringLength)
	}
	return stringLength
}

func fieldSize(v fetch.Value, stringLength int) int {
	if v.IsScalar() {
		return fieldHeaderSize + wordSize
	}
	const overRead = 2 // a byte to see whether the text goes on, and a NUL
	return fieldHeaderSize + roundUp(textLimit(v, stringLength)+overRead, wordSize)
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// signature is equal for layouts that decode alike, so that sites share groups.
func (l *layout) signature() string {
	if len(l.constants)+len(l.values) == 0 {
		return strconv.Itoa(l.event)
	}
	var text strings.Builder
	fmt.Fprintln(&text, l.event, l.end, l.constants, l.values)
	for _, f := range l.fields {
		fmt.Fprintln(&text, f.offset, f.source.Enumerators)
	}
	return text.String()
}

// decode's result points into data, and is overwritten by the next call.
func (l *layout) decode(data []byte, reasons *outcomeReasons) []result.Value {
	for i := range l.fields {
		f := &l.fields[i]
		outcome := sampleOutcome(binary.LittleEndian.Uint32(data[f.offset:]))
		content := data[f.offset+fieldHeaderSize:][:binary.LittleEndian.Uint32(data[f.offset+4:])]
		v := f.target
		v.Unavailable = reasons[outcome]
		v.Truncated = outcome == sampleOutcomeOUTCOME_CUT
		switch {
		case !f.source.IsScalar():
			v.Text = content
		case v.Unavailable.IsSet():
		case v.Kind == fetch.Array:
			length, room := binary.LittleEndian.Uint64(content), uint64(cap(v.Members))
			v.Members, v.Truncated = v.Members[:min(length, room)], length > room
		default:
			v.Bits = binary.LittleEndian.Uint64(content)
			v.Enumerator = f.source.Enumerators[int64(v.Bits)]
		}
	}
	return l.values
}

// outcomeReasons says why a value is missing, for each outcome that means so.
type outcomeReasons [sampleOutcomeOUTCOME_REQUIRED + fetch.BeganUnseen + 1]reason.Reason

func newOutcomeReasons(maySleep bool) *outcomeReasons {
	reasons := &outcomeReasons{
		sampleOutcomeOUTCOME_NULL:              reason.NullPointer.Because("null pointer"),
		sampleOutcomeOUTCOME_UNREADABLE:        reason.UnreadableMemory.Because("unreadable memory"),
		sampleOutcomeOUTCOME_DIVISION:          reason.DivisionByZero.Because("division by zero"),
		sampleOutcomeOUTCOME_FOREIGN_NAMESPACE: reason.OtherPIDNamespace.Because("in another pid namespace"),

		sampleOutcomeOUTCOME_REQUIRED + fetch.OutOfRange:   reason.IndexOutOfRange.Because("index out of range"),
		sampleOutcomeOUTCOME_REQUIRED + fetch.OptimizedOut: reason.OptimizedOut.Because("optimized out"),
		sampleOutcomeOUTCOME_REQUIRED + fetch.NotAllocated: reason.TLSNotAllocated.Because("thread-local storage is not allocated yet"),
		sampleOutcomeOUTCOME_REQUIRED + fetch.BeganUnseen:  reason.Overwritten.Because("overwritten, and the start of this call is not on record"),
	}
	if !maySleep {
		reasons[sampleOutcomeOUTCOME_UNREADABLE].Text = "unreadable memory, or a page that this kernel cannot bring in"
	}
	return reasons
}
