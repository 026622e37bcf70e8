package place

import (
	"iter"
	"math"

	"utrace/internal/binary/isa"
)

// callers is a hash table from the target of each long branch to its source.
type callers struct {
	// heads and next hold an index into links, plus one.
	heads []uint32
	links []link
	base  uint64
}

// link has its addresses relative to base, to keep a large file's table small.
type link struct{ source, target, next uint32 }

func (t *callers) head(target uint32) *uint32 { return &t.heads[int(target>>4)%len(t.heads)] }

func (x *branchIndex) indexCallers() *callers {
	code := x.instructions()
	t, size := &callers{base: math.MaxUint64}, 0
	for _, s := range code {
		t.base, size = min(t.base, s.start), size+len(s.bytes)
	}
	t.heads = make([]uint32, size/128+1)
	add := func(source, target uint64) {
		if source-t.base <= math.MaxUint32 && target-t.base <= math.MaxUint32 {
			head := t.head(uint32(target - t.base))
			t.links = append(t.links, link{uint32(source - t.base), uint32(target - t.base), *head})
			*head = uint32(len(t.links))
		}
	}
	for _, s := range code {
		isa.ScanBranches(x.machine, s.bytes, s.start, add)
		isa.ScanSlotBranches(x.machine, s.bytes, s.start, add)
	}
	return t
}

// branchesTo yields the calls of f and the jumps to it from known functions.
func (x *branchIndex) branchesTo(f Range) iter.Seq[branch] {
	if x.callers == nil {
		x.callers = x.indexCallers()
	}
	t := x.callers
	return func(yield func(branch) bool) {
		report := func(opcode uint64) bool {
			b, verdict := x.confirmBranch(opcode, f.Start)
			return verdict != confirmed || yield(b)
		}
		for i := *t.head(uint32(f.Start - t.base)); i != 0; i = t.links[i-1].next {
			if l := t.links[i-1]; t.base+uint64(l.target) == f.Start && !report(t.base+uint64(l.source)) {
				return
			}
		}
		if !x.file.IsCode(f.Start) {
			return
		}
		for opcode := range x.shortJumpsFromOutside(x.body(f), Range{f.Start, f.Start + 1}) {
			if !report(opcode) {
				return
			}
		}
	}
}
