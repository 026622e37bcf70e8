package uprobe

import (
	"fmt"
	"strconv"
	"strings"

	"utrace/internal/backend"
	"utrace/internal/fetch"
	"utrace/internal/result"
)

// layout says where the values of a site lie in its records.
type layout struct {
	event  int
	fields []field
	end    int
	// values is filled in by each decode.
	values []result.Value
	// constants are shown before the values, and take no room in a record.
	constants []result.Value
}

// newLayout puts values from offset start on. Strings come last, so that a
// record in the ring can end where its text does. Hits that are grouped leave
// out incidental members.
func newLayout(event int, values []fetch.Value, start int, options backend.Options, walks goWalks) *layout {
	l := &layout{event: event, fields: newFields(values, !options.Stream), values: make([]result.Value, len(values))}
	walks.attach(l.fields)
	l.end = place(l.fields, start, false, options.StringLength)
	l.end = place(l.fields, l.end, true, options.StringLength)
	return l
}

// place gives offsets either to the texts among fields, or to all the rest. It
// returns the next one that is free.
func place(fields []field, offset int, texts bool, stringLength int) int {
	for i := range fields {
		f := &fields[i]
		if f.takesRoom() && (f.source.IsText() || f.source.Walked) == texts {
			f.offset = offset
			offset += fieldSize(f.source, stringLength)
		}
		if f.source.Kind != fetch.Choice {
			offset = place(f.members, offset, texts, stringLength)
			continue
		}
		// Alternatives share their room.
		start := offset
		for j := range f.members {
			offset = max(offset, place(f.members[j:j+1], start, texts, stringLength))
		}
	}
	return offset
}

// signature is equal for layouts that decode alike, so that sites share groups.
func (l *layout) signature() string {
	if len(l.constants)+len(l.values) == 0 {
		return strconv.Itoa(l.event)
	}
	var text strings.Builder
	fmt.Fprintln(&text, l.event, l.end, l.constants)
	describe(&text, l.fields)
	return text.String()
}

func describe(text *strings.Builder, fields []field) {
	for i := range fields {
		f, v := &fields[i], &fields[i].source
		fmt.Fprintln(text, v.Name, v.Kind, v.Format, v.Size, v.Cut, v.Unavailable, v.Enumerators,
			f.takesRoom(), f.offset, len(f.members))
		fmt.Fprintf(text, "%p\n", f.walk)
		describe(text, f.members)
	}
}

// decode's result points into data, and is overwritten by the next call.
func (l *layout) decode(data []byte, reasons *outcomeReasons) []result.Value {
	for i := range l.fields {
		l.fields[i].decode(&l.values[i], data, reasons)
	}
	return l.values
}
