package gotable

import (
	"math"
	"strings"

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

// Frames returns the calls that are active at pc, innermost first; none if pc
// is not in Go code.
func (t *Table) Frames(pc uint64) []Position {
	const maxInlineDepth = 256
	r, ok := t.recordAt(pc)
	if !ok {
		return nil
	}
	var frames []Position
	for offset := pc - r.Start; ; {
		frame := Position{File: strings.Clone(t.file(&r, offset)), Line: int(max(t.value(r.lines, offset), 0))}
		name, callOffset, inlined := t.inlinedAt(&r, offset)
		if !inlined || len(frames) == maxInlineDepth {
			frame.Function = strings.Clone(r.Name)
			return append(frames, frame)
		}
		frame.Function, frame.Inlined, offset = strings.Clone(name), true, callOffset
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

// inlinedAt returns the innermost function inlined at offset, and the offset of
// an instruction that has the position of its call.
func (t *Table) inlinedAt(r *record, offset uint64) (name string, callOffset uint64, ok bool) {
	const inlineIndexTable, inlineTreeData = 2, 3
	table, _ := element(r.valueTables, inlineIndexTable)
	tree, ok := element(r.data, inlineTreeData)
	index := t.value(table, offset)
	if !ok || tree == math.MaxUint32 || index < 0 {
		return "", 0, false
	}
	size, nameField := uint64(20), uint64(12)
	if t.hasStartLines {
		size, nameField = 16, 4
	}
	c := cursor.At(t.functionData, uint64(tree)+uint64(index)*size+nameField)
	name, callOffset = stringAt(t.names, c.U32()), uint64(c.U32())
	return name, callOffset, !c.Failed()
}

// value looks up an offset into a function in a run-length table, or gives -1.
func (t *Table) value(table uint32, offset uint64) int32 {
	if table == 0 {
		return -1
	}
	c := cursor.At(t.values, uint64(table))
	value, end := int32(-1), uint64(0)
	for {
		zigzag := uint32(c.ULEB())
		if zigzag == 0 && end != 0 || c.Failed() {
			return -1
		}
		value += int32(zigzag>>1) ^ -int32(zigzag&1)
		end += c.ULEB() * t.quantum
		if offset < end {
			return value
		}
	}
}
