package gowalk

import (
	"cmp"
	"reflect"
	"slices"

	"utrace/internal/binary/cursor"
	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/result"
)

var reasons = map[Status]reason.Reason{
	Unreadable:   reason.UnreadableMemory.Because("unreadable memory"),
	TooDeep:      reason.NotRead.Because("nested too deep"),
	UnknownType:  reason.UnknownDynamicType.Because("its type is not one of this file's"),
	BeingWritten: fetch.Failures[fetch.BeingWritten],
	Inconsistent: fetch.Failures[fetch.Inconsistent],
	Unfinished:   reason.NotRead.Because("past the limit on one value"),
}

var notInGroups = reason.NotRead.Because("differs within a group")

// Decode turns a walk's output into a value, whose texts point into output.
func (w *Walk) Decode(output []byte) result.Value {
	d := decoder{cursor.At(output, 0), w.types}
	if w.plan.Kind == fetch.GoInterface {
		return d.wholeInterface(w.plan.Type, w.grouped)
	}
	return d.value(w.plan.Type)
}

// decoder mirrors the ops that Programs writes.
type decoder struct {
	cursor.Cursor
	types []*fetch.GoType
}

// status is Unfinished once the output has ended.
func (d *decoder) status() Status {
	if status := Status(d.U8()); !d.Failed() {
		return status
	}
	return Unfinished
}

// word reads what PutScalar and PutCount write.
func (d *decoder) word(size int) (uint64, Status) {
	status := d.status()
	if status != OK {
		return 0, status
	}
	if word := d.Unsigned(size); !d.Failed() {
		return word, OK
	}
	return 0, Unfinished
}

func unavailable(status Status) result.Value {
	if status == Nil {
		return result.Value{Kind: fetch.Nothing}
	}
	return result.Value{Unavailable: cmp.Or(reasons[status], reasons[Inconsistent])}
}

func named(name string, v result.Value) result.Value {
	v.Name = name
	return v
}

// called reads what an op that calls t's program writes.
func (d *decoder) called(t *fetch.GoType) result.Value {
	if status := d.status(); status != OK {
		return unavailable(status)
	}
	return d.value(t)
}

func (d *decoder) value(t *fetch.GoType) result.Value {
	switch {
	case t.Kind == reflect.Invalid:
		return result.Value{Unavailable: reason.UnknownGoLayout.Because("its type cannot be decoded")}
	case t.Kind == reflect.Struct:
		return d.fields(t)
	case t.Kind == reflect.Array, t.Kind == reflect.Slice:
		return d.elements(t.Elem)
	case t.Map != nil:
		return d.entries(t)
	case t.Kind == reflect.String:
		text, _ := d.text()
		return text
	case t.Kind == reflect.Interface:
		return d.dynamic(nil, false, false)
	case t.Kind == reflect.Complex64, t.Kind == reflect.Complex128:
		half := fetch.Value{Kind: fetch.Float, Size: int(t.Size / 2)}
		parts := []result.Value{named("real", d.scalar(half)), named("imag", d.scalar(half))}
		return result.Value{Kind: fetch.Struct, Members: parts}
	}
	return d.scalar(t.Scalar())
}

func (d *decoder) scalar(form fetch.Value) result.Value {
	word, status := d.word(form.Size)
	if status != OK {
		return unavailable(status)
	}
	if unused := 64 - 8*form.Size; form.Kind == fetch.Signed {
		word = uint64(int64(word<<unused) >> unused)
	}
	return result.Value{Kind: form.Kind, Format: form.Format, Size: form.Size, Bits: word}
}

// text reads a header of a status and a length, and the bytes after it.
func (d *decoder) text() (result.Value, Status) {
	status, length := d.status(), d.Unsigned(3)
	if status == Unfinished && !d.Failed() {
		status, length = Cut, uint64(len(d.Rest()))
	}
	text := d.Bytes(length)
	switch {
	case d.Failed():
		return unavailable(Unfinished), Unfinished
	case status > Cut:
		return unavailable(status), status
	}
	return result.Value{Kind: fetch.String, Text: text, Truncated: status == Cut}, status
}

func isPastEnd(v result.Value) bool { return v.Unavailable == reasons[Unfinished] }

func (d *decoder) fields(t *fetch.GoType) result.Value {
	v := result.Value{Kind: fetch.Struct, Members: make([]result.Value, 0, len(t.Fields))}
	for _, field := range t.Fields {
		read := d.value
		if hasProgram(field.Type) {
			read = d.called
		}
		member := named(field.Name, read(field.Type))
		if isPastEnd(member) {
			v.Truncated = true
			return v
		}
		v.Members = append(v.Members, member)
	}
	v.Format = fetch.GoFormat(t.Path)
	return v
}

func (d *decoder) elements(element *fetch.GoType) result.Value {
	count, status := d.word(wordSize)
	if status != OK {
		return unavailable(status)
	}
	v := result.Value{Kind: fetch.Array}
	for range min(count, MaxElements) {
		member := d.called(element)
		if isPastEnd(member) {
			break
		}
		v.Members = append(v.Members, member)
	}
	v.Truncated = uint64(len(v.Members)) < count
	return v
}

func (d *decoder) entries(t *fetch.GoType) result.Value {
	count, status := d.word(wordSize)
	if status != OK {
		return unavailable(status)
	}
	entries := result.Value{Name: "entries", Kind: fetch.Array}
	for range min(count, MaxEntries) {
		// The status of the visit comes in place of an entry that was not found.
		if next := d.Cursor; !slices.Contains([]Status{OK, TooDeep}, Status(next.U8())) {
			break
		}
		key, value := named("key", d.called(t.Key)), named("value", d.called(t.Elem))
		if isPastEnd(value) {
			break
		}
		entries.Members = append(entries.Members, result.Value{Kind: fetch.Struct, Members: []result.Value{key, value}})
	}
	d.status()
	entries.Truncated = uint64(len(entries.Members)) < count
	size := result.Value{Name: "size", Kind: fetch.Unsigned, Size: wordSize, Bits: count}
	return result.Value{Kind: fetch.Struct, Format: fetch.Map, Members: []result.Value{size, entries}}
}

// wholeInterface names the raw words as Go's debug info does.
func (d *decoder) wholeInterface(t *fetch.GoType, grouped bool) result.Value {
	words := make([]result.Value, 2, 5)
	words[0] = result.Value{Name: "tab", Kind: fetch.Hex, Size: wordSize, Bits: d.U64()}
	words[1] = result.Value{Name: "data", Kind: fetch.Hex, Size: wordSize, Bits: d.U64()}
	if t != nil && !t.HasMethods {
		words[0].Name = "_type"
	}
	if grouped && words[0].Bits != 0 {
		words[1].Unavailable = notInGroups
	}
	return d.dynamic(words, true, grouped)
}

// dynamic adds an interface's type, value and text to members.
func (d *decoder) dynamic(members []result.Value, withText, grouped bool) result.Value {
	whole := func(t, value result.Value, text ...result.Value) result.Value {
		members = append(append(members, named("type", t), named("value", value)), text...)
		return result.Value{Kind: fetch.Struct, Format: fetch.Interface, Members: members}
	}
	status, number := d.status(), uint32(0)
	if status == OK || status == NilPointer {
		number = d.U32()
	}
	switch {
	case d.Failed() || int(number) >= len(d.types):
		return unavailable(Unfinished)
	case status != OK && status != NilPointer:
		return whole(unavailable(status), unavailable(status))
	}
	t := d.types[number]
	name, value := result.Value{Kind: fetch.String, Text: []byte(t.Name)}, unavailable(Nil)
	text, textStatus := result.Value{}, NoText
	withText = withText && t.IsError
	if withText && status == OK {
		text, textStatus = d.text()
	}
	switch {
	case status == NilPointer:
	case grouped && textStatus <= Cut:
		value = result.Value{Unavailable: notInGroups}
	default:
		value = d.called(shownFor(t))
	}
	if !withText {
		return whole(name, value)
	}
	if textStatus > Cut {
		text = result.Value{Kind: fetch.String, Format: fetch.Described, Text: result.AppendTyped(nil, name.Text, &value)}
	}
	return whole(name, value, named("text", text))
}
