package gotable

import (
	"iter"

	"utrace/internal/binary/cursor"
)

// Position is a place in the source.
type Position struct {
	Function, File string
	Line           int
	// Inlined frames were compiled into the frame that follows them.
	Inlined bool
}

// FrameSize returns how far the stack pointer at pc is below its value at the
// function's entry.
func (t *Table) FrameSize(pc uint64) (int64, bool) {
	r, ok := t.recordAt(pc)
	if !ok {
		return 0, false
	}
	size := t.value(r.frameSizes, pc-r.Start)
	return int64(size), size >= 0
}

// UnknownInlined stands for inlined calls where CheckInlining fails.
const UnknownInlined = "[unknown inlined calls]"

// Frames returns the calls that are active at pc, innermost first; none if pc
// is not in Go code.
func (t *Table) Frames(pc uint64) []Position {
	const maxInlineDepth = 256
	r, ok := t.recordAt(pc)
	if !ok {
		return nil
	}
	r.Name = stringAt(t.names, r.nameOffset)
	var frames []Position
	tree, hasTree := t.inlineTree(&r, t.functionData())
	for offset := pc - r.Start; ; {
		frame := Position{Function: r.Name, File: t.file(&r, offset), Line: int(max(t.value(r.lines, offset), 0))}
		index := t.value(tree.indexes, offset)
		if !hasTree || index < 0 || len(frames) == maxInlineDepth {
			return append(frames, frame)
		}
		call, ok := tree.node(index)
		if !ok {
			frame.Function, frame.Inlined = UnknownInlined, true
			return append(frames, frame, Position{Function: r.Name})
		}
		frame.Function, frame.Inlined, offset = stringAt(t.names, call.nameOffset), true, call.mark
		frames = append(frames, frame)
	}
}

func (t *Table) file(r *record, offset uint64) string {
	number := t.value(r.files, offset)
	name, ok := element(t.unitFiles, uint64(r.unit)+uint64(number))
	if number < 0 || !ok {
		return ""
	}
	return stringAt(t.fileNames, name)
}

// run is a stretch of a function, as offsets, over which a value table gives one value.
type run struct {
	start, end uint64
	value      int32
}

// runs decodes a value table.
func (t *Table) runs(table uint32) iter.Seq[run] {
	return func(yield func(run) bool) {
		c := cursor.At(t.values, uint64(table))
		for r := (run{value: -1}); table != 0; r.start = r.end {
			zigzag := uint32(c.ULEB())
			r.value += int32(zigzag>>1) ^ -int32(zigzag&1)
			r.end += c.ULEB() * t.quantum
			if zigzag == 0 && r.start != 0 || c.Failed() || !yield(r) {
				return
			}
		}
	}
}

// value looks up an offset into a function in a value table, or gives -1.
func (t *Table) value(table uint32, offset uint64) int32 {
	for r := range t.runs(table) {
		if offset < r.end {
			return r.value
		}
	}
	return -1
}
