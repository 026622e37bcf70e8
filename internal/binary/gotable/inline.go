package gotable

import (
	"cmp"
	"errors"
	"math"
	"strings"

	"utrace/internal/binary/cursor"
)

// ErrInlineTrees is for a release that has changed how it records inlined calls.
var ErrInlineTrees = errors.New("its table of inlined calls is not laid out as in " +
	OldestRelease + " to " + NewestRelease)

// Which of a record's value tables and data hold its inlined calls.
const (
	inlineIndexTable = 2
	inlineTreeData   = 3
)

// inlinedCall is one node of a function's inline tree.
type inlinedCall struct {
	nameOffset uint32
	// mark is the offset of an instruction that has the position of the call.
	mark uint64
	// startLine is 0 before Go 1.20.
	startLine uint32
}

// inlineTree tells which inlined call each instruction of a function belongs to.
type inlineTree struct {
	*Table
	// indexes is the value table that leads from an instruction to a node.
	indexes uint32
	nodes   []byte
}

func (t *Table) inlineTree(r *record, functionData []byte) (tree inlineTree, exists bool) {
	indexes, _ := element(r.valueTables, inlineIndexTable)
	offset, ok := element(r.data, inlineTreeData)
	nodes := cursor.At(functionData, uint64(offset))
	return inlineTree{t, indexes, nodes.Rest()}, ok && offset != math.MaxUint32 && indexes != 0
}

func (t inlineTree) node(index int32) (inlinedCall, bool) {
	size, nameField := uint64(20), uint64(12)
	if t.hasStartLines {
		size, nameField = 16, 4
	}
	c := cursor.At(t.nodes, uint64(index)*size+nameField)
	call := inlinedCall{nameOffset: c.U32(), mark: uint64(c.U32())}
	if t.hasStartLines {
		call.startLine = c.U32()
	}
	return call, index >= 0 && !c.Failed()
}

// parent is -1 for a call that the function itself makes.
func (t inlineTree) parent(call inlinedCall) int32 { return t.value(t.indexes, call.mark) }

// isSound reports whether each node in use names a function, and was called from
// an earlier node of a function with size bytes of code.
func (t inlineTree) isSound(size uint64) bool {
	for run := range t.runs(t.indexes) {
		if run.value < 0 {
			continue
		}
		call, ok := t.node(run.value)
		if !ok || !t.startsName(call.nameOffset) || call.mark >= size || t.parent(call) >= run.value {
			return false
		}
	}
	return true
}

func (t *Table) startsName(offset uint32) bool {
	return offset == 0 || int(offset) < len(t.names) && t.names[offset-1] == 0
}

// findFunctionData returns what the offsets of inline trees count from, or nil.
// Of the candidate addresses it is the one under which a sample makes sense.
func (t *Table) findFunctionData(image Image, candidates []uint64) []byte {
	const enough = 16
	var samples []record
	for i := 0; i < t.count && len(samples) < enough; i += 1 + t.count/(16*enough) {
		r, _ := t.record(i)
		if _, exists := t.inlineTree(&r, nil); exists {
			samples = append(samples, r)
		}
	}
	fits := func(data []byte) bool {
		allZeros := len(samples) > 0 // which would pass for calls of the first function
		for i := range samples {
			tree, _ := t.inlineTree(&samples[i], data)
			if !tree.isSound(samples[i].End - samples[i].Start) {
				return false
			}
			first, _ := tree.node(0)
			allZeros = allZeros && first.nameOffset == 0
		}
		return !allZeros
	}
	for _, word := range candidates {
		if data := image.BytesAt(word); data != nil && fits(data) {
			return data
		}
	}
	return nil
}

// CheckInlining returns ErrInlineTrees if inlined calls cannot be told.
func (t *Table) CheckInlining() error {
	if t.functionData() == nil {
		return ErrInlineTrees
	}
	return nil
}

// Copy is a function's code as it was inlined at one call.
type Copy struct {
	Name string
	// Within is the function that holds the code.
	Within Range
	// Mark is the instruction that has the position of the call. If it is a no-op,
	// the compiler put it where the call was.
	Mark uint64
	// Code is in address order, and includes what was in turn inlined into the copy.
	Code []Range
	// Depth is 1 for a call that the holding function itself makes.
	Depth int
	// File and Line are where the function begins. Before Go 1.20, Line is only some line of it.
	File string
	Line int
}

// Copies returns the inlined copies of the functions whose names are wanted,
// which is asked once for each name.
func (t *Table) Copies(wanted func(name string) bool) []Copy {
	names := map[uint32]string{}
	offset := 0
	for name := range strings.SplitSeq(string(t.names), "\x00") {
		if name != "" && wanted(name) {
			names[uint32(offset)] = name
		}
		offset += len(name) + 1
	}
	var copies []Copy
	for i := 0; i < t.count && len(names) > 0; i++ {
		r, ok := t.record(i)
		if tree, exists := t.inlineTree(&r, t.functionData()); ok && exists && tree.mentions(names) {
			copies = tree.appendCopies(copies, &r, names)
		}
	}
	return copies
}

// size is the number of nodes: a callee comes after its caller, and has code.
func (t inlineTree) size() int32 {
	last := int32(-1)
	for run := range t.runs(t.indexes) {
		last = max(last, run.value)
	}
	if _, ok := t.node(last); !ok {
		return 0
	}
	return last + 1
}

func (t inlineTree) mentions(names map[uint32]string) bool {
	for index := range t.size() {
		if call, _ := t.node(index); names[call.nameOffset] != "" {
			return true
		}
	}
	return false
}

func (t inlineTree) appendCopies(copies []Copy, r *record, names map[uint32]string) []Copy {
	function := Range{r.Start, r.End}
	all, parents := make([]Copy, t.size()), make([]int32, t.size())
	for index := range int32(len(all)) {
		call, _ := t.node(index)
		all[index] = Copy{
			Name: names[call.nameOffset], Within: function, Mark: r.Start + call.mark, Depth: 1, Line: int(call.startLine),
		}
		parents[index] = min(t.parent(call), index-1)
		if parent := parents[index]; parent >= 0 {
			all[index].Depth += all[parent].Depth
		}
	}
	for run := range t.runs(t.indexes) {
		for index := run.value; index >= 0; index = parents[index] {
			found := &all[index]
			if found.Name == "" {
				continue
			}
			found.Code = appendRange(found.Code, Range{r.Start + run.start, r.Start + run.end})
			if index == run.value && found.File == "" {
				found.File, found.Line = t.file(r, run.start), cmp.Or(found.Line, int(t.value(r.lines, run.start)))
			}
		}
	}
	for _, found := range all {
		if len(found.Code) > 0 {
			copies = append(copies, found)
		}
	}
	return copies
}

// appendRange joins a range to the last one if they touch.
func appendRange(ranges []Range, next Range) []Range {
	if last := len(ranges) - 1; last >= 0 && ranges[last].End == next.Start {
		ranges[last].End = next.End
		return ranges
	}
	return append(ranges, next)
}
