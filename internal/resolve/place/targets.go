package place

import (
	"debug/elf"
	"encoding/binary"
	"iter"
	"slices"

	"utrace/internal/binary/isa"
)

// maxSegments is far above what linkers make. A file with more is taken to have
// branches into all its code, so that a damaged one is not scanned without end.
const maxSegments = 64

// branchIndex knows the ways in which control can reach an instruction, from its own
// function or from anywhere else in the file.
type branchIndex struct {
	*Code
	// Each table is built when it is first needed.
	targets *targets
	callers *callers
}

// segment is bytes of the file at their link-time address.
type segment struct {
	start uint64
	bytes []byte
}

// loaded returns the file's segments that have all the flags.
func (x *branchIndex) loaded(flags elf.ProgFlag) (segments []segment) {
	for _, p := range x.file.ELF.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&flags == flags {
			segments = append(segments, segment{p.Vaddr, x.file.Slice(p.Off, p.Filesz)})
		}
	}
	if len(segments) > maxSegments {
		return nil
	}
	return segments
}

// instructions returns the executable segments, less the data that some linkers
// put in them before and after the code.
func (x *branchIndex) instructions() []segment {
	if x.loaded(0) == nil {
		return nil
	}
	segments := x.loaded(elf.PF_X)
	for i, s := range segments {
		size := uint64(len(s.bytes))
		first, end := size, uint64(0)
		for _, section := range x.file.ELF.Sections {
			if offset := section.Addr - s.start; section.Flags&elf.SHF_EXECINSTR != 0 && offset < size {
				first, end = min(first, offset), max(end, offset+min(section.Size, size-offset))
			}
		}
		if first < end {
			segments[i] = segment{s.start + first, s.bytes[first:end]}
		}
	}
	return segments
}

// targets marks the addresses to which anything in the file may lead.
type targets struct {
	code  []segment
	marks []bitmap
}

func (t *targets) mark(address uint64) {
	for i := range t.code {
		if offset := address - t.code[i].start; offset < uint64(len(t.code[i].bytes)) {
			t.marks[i].set(offset)
		}
	}
}

func (t *targets) has(address uint64) bool {
	for i := range t.code {
		if offset := address - t.code[i].start; offset < uint64(len(t.code[i].bytes)) {
			return t.marks[i].has(offset)
		}
	}
	return true
}

func (t *targets) covers(address uint64) bool {
	return slices.ContainsFunc(t.code, func(s segment) bool { return address-s.start < uint64(len(s.bytes)) })
}

// markPointers takes every aligned word for an address.
func (t *targets) markPointers(data []byte) {
	for ; len(data) >= 8; data = data[8:] {
		t.mark(binary.LittleEndian.Uint64(data))
	}
}

// fileTargets knows the long branches, the symbols, and the addresses that code
// forms or data holds.
func (x *branchIndex) fileTargets() *targets {
	if x.targets != nil {
		return x.targets
	}
	t := &targets{code: x.instructions()}
	x.targets = t
	for _, s := range t.code {
		t.marks = append(t.marks, newBitmap(uint64(len(s.bytes))))
	}
	for _, s := range t.code {
		isa.ScanBranches(x.machine, s.bytes, s.start, func(_, target uint64) { t.mark(target) })
		isa.ScanAddresses(x.machine, s.bytes, s.start, t.mark)
	}
	for _, kind := range []elf.SectionType{elf.SHT_SYMTAB, elf.SHT_DYNSYM} {
		table := x.file.Stored(x.file.ELF.SectionByType(kind))
		for ; len(table) >= elf.Sym64Size; table = table[elf.Sym64Size:] {
			t.mark(binary.LittleEndian.Uint64(table[8:]))
		}
	}
	// Relocations are loaded too, so this finds the pointers of a PIE.
	for _, s := range x.loaded(0) {
		t.markPointers(s.bytes[min(-s.start%8, uint64(len(s.bytes))):])
	}
	return t
}

// isEntered reports whether control may arrive after first and up to last in
// another way than by running on from first.
func (x *branchIndex) isEntered(f Function, first, last uint64) bool {
	b := x.body(f.bounds())
	x.complete(f, b)
	if b.opaque || last >= b.End {
		return true
	}
	for address := first + 1; address <= last; address++ {
		if b.entered.has(address - b.Start) {
			return true
		}
	}
	t := x.fileTargets()
	for address := first + 1; address <= last; address++ {
		// A mark inside an instruction comes from bytes that only look like a branch.
		if t.has(address) && (!b.sound || b.startsInstruction(address)) {
			return true
		}
	}
	return x.hasShortJumpFromOutside(b, Range{first + 1, last + 1})
}

// complete adds the ways into b that are not direct branches.
func (x *branchIndex) complete(f Function, b *body) {
	if b.completed {
		return
	}
	b.completed = true
	pads, ok := x.landingPads(b.Start)
	b.opaque = !ok
	for _, pad := range pads {
		b.enter(pad)
	}
	x.enterSwitchCases(b, b)
	for _, bounds := range x.coldParts(f, b) {
		x.enterSwitchCases(b, x.body(bounds))
	}
}

// coldParts adds to those with a name the code that b jumps to with its frame
// still on the stack.
func (x *branchIndex) coldParts(f Function, b *body) []Range {
	parts := slices.Clone(f.Cold)
	for _, target := range b.leaves {
		if slices.ContainsFunc(parts, func(part Range) bool { return part.contains(target) }) {
			continue
		}
		if start, end, ok := x.frames.Range(target); ok && (start != target || x.hasFrame(target)) {
			parts = append(parts, Range{start, end})
		}
	}
	return parts
}

// shortJumpsFromOutside yields the opcode and target of what may be a two-byte
// jump from a neighbour of b into window.
func (x *branchIndex) shortJumpsFromOutside(b *body, window Range) iter.Seq2[uint64, uint64] {
	return func(yield func(opcode, target uint64) bool) {
		if x.machine != elf.EM_X86_64 {
			return
		}
		first, end := window.Start-min(window.Start, isa.ShortReach), window.End+isa.ShortReach
		for first < window.Start && !x.file.IsCode(first) {
			first++
		}
		code := x.file.BytesAt(first)
		for source := first; source < min(end, first+uint64(len(code))); source++ {
			if b.sound && b.contains(source) {
				source = b.End - 1
				continue
			}
			target, ok := isa.ShortTarget(code[source-first:], source)
			if ok && window.contains(target) && !yield(source, target) {
				return
			}
		}
	}
}

func (x *branchIndex) hasShortJumpFromOutside(b *body, window Range) bool {
	for opcode, target := range x.shortJumpsFromOutside(b, window) {
		if b.sound && !b.startsInstruction(target) {
			continue
		}
		if _, verdict := x.confirmBranch(opcode, target); verdict != refuted {
			return true
		}
	}
	return false
}

// confirmation is what decoding makes of bytes that look like a branch.
type confirmation uint8

const (
	undecided confirmation = iota
	refuted
	confirmed
)

// branch is a call or jump in the function with the bounds from.
type branch struct {
	address uint64
	inst    isa.Inst
	from    Range
}

// confirmBranch decodes the function around an opcode that a scan saw.
func (x *branchIndex) confirmBranch(opcode, target uint64) (branch, confirmation) {
	bounds, ok := x.boundsAt(opcode)
	if !ok || !x.body(bounds).sound {
		return branch{}, undecided
	}
	address, inst := x.instructionAround(x.body(bounds), opcode)
	if inst.Flow == isa.Next || inst.Target != target {
		return branch{}, refuted
	}
	return branch{address, inst, bounds}, confirmed
}

func (x *branchIndex) instructionAround(b *body, address uint64) (uint64, isa.Inst) {
	start, _ := b.previous(address + 1)
	inst, _ := x.decode(start)
	return start, inst
}
