package gowalk

import (
	"encoding/binary"
	"reflect"

	"utrace/internal/fetch"
)

// searchSteps allows for four ops on each entry, and one for each of many empty groups.
const searchSteps = 5 * fetch.MaxGoMapSearch

func bit(truth bool) uint32 {
	if truth {
		return 1
	}
	return 0
}

func (p *Programs) openMap(layout *fetch.GoMapLayout, most uint32) {
	p.emit(Op{Code: OpenMap, Offset: bit(layout.Swiss), Size: most})
}

func (p *Programs) nextEntry(layout *fetch.GoMapLayout, most uint32) uint32 {
	return p.emit(Op{Code: NextEntry, Offset: bit(layout.Swiss), Size: most, Arg: layout.GroupSize})
}

func (p *Programs) entryPart(slots fetch.GoMapSlots) {
	p.emit(Op{Code: EntryPart, Offset: uint32(slots.Offset), Size: uint32(slots.Stride), Arg: uint64(bit(slots.Indirect))})
}

// entries reads the first of a map's, in the order of memory.
func (p *Programs) entries(t *fetch.GoType) {
	p.openMap(t.Map, MaxEntries)
	none := p.emit(Op{Code: PutCount})
	next := p.nextEntry(t.Map, MaxEntries)
	p.entryPart(t.Map.Keys)
	p.call(Op{Code: CallPart}, t.Key)
	p.entryPart(t.Map.Elems)
	p.call(Op{Code: CallPart}, t.Elem)
	p.emit(Op{Code: Jump, Target: next})
	p.land(next)
	p.emit(Op{Code: PutStatus})
	p.land(none)
}

// search compares one key after another: Go hashes with AES instructions, which BPF lacks.
func (p *Programs) search(plan fetch.GoWalkPlan, outcomes Outcomes) {
	t := plan.Type
	p.openMap(t.Map, fetch.MaxGoMapSearch)
	next := p.nextEntry(t.Map, fetch.MaxGoMapSearch)
	p.entryPart(t.Map.Keys)
	if t.Key.Kind == reflect.String {
		p.emit(Op{Code: MatchLength, Target: next, Arg: uint64(len(plan.TextKey))})
		p.inWords(Op{Code: MatchBytes, Target: next}, plan.TextKey)
	} else {
		match := Op{Code: MatchInteger, Target: next, Size: uint32(t.Key.Size)}
		if t.Key.Kind >= reflect.Int && t.Key.Kind <= reflect.Int64 {
			match.Offset = 64 - 8*match.Size
		}
		p.emit(match)
	}
	p.entryPart(t.Map.Elems)
	p.emit(Op{Code: YieldPart})
	p.land(next)
	p.failIf(OK, outcomes.Required+fetch.NoSuchKey)
	p.failIf(Nil, outcomes.Required+fetch.NoSuchKey)
	p.failIf(Cut, outcomes.Required+fetch.MapTooLarge)
	p.failIf(BeingWritten, outcomes.Required+fetch.BeingWritten)
	p.failIf(Inconsistent, outcomes.Required+fetch.Inconsistent)
	p.failIf(Unreadable, outcomes.Unreadable)
}

// inWords repeats op for each eight bytes of text.
func (p *Programs) inWords(op Op, text string) {
	for at := 0; at < len(text); at += wordSize {
		var word [wordSize]byte
		op.Offset, op.Size = uint32(at), uint32(copy(word[:], text[at:]))
		op.Arg = binary.LittleEndian.Uint64(word[:])
		p.emit(op)
	}
}
