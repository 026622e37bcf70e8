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

type segment struct {
	start uint64
	bytes []byte
}

// loaded returns the file's segments that have all the flags.
func (c *Code) loaded(flags elf.ProgFlag) (segments []segment) {
	for _, p := range c.file.ELF.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&flags == flags {
			segments = append(segments, segment{p.Vaddr, c.file.Slice(p.Off, p.Filesz)})
		}
	}
	if len(segments) > maxSegments {
		return nil
	}
	return segments
}

// instructions returns the executable segments, less the data that some linkers
// put in them before and after the code.
func (c *Code) instructions() []segment {
	if c.loaded(0) == nil {
		return nil
	}
	segments := c.loaded(elf.PF_X)
	for i, s := range segments {
		size := uint64(len(s.bytes))
		first, end := size, uint64(0)
		for _, section := range c.file.ELF.Sections {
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
func (c *Code) fileTargets() *targets {
	if c.targets != nil {
		return c.targets
	}
	t := &targets{code: c.instructions()}
	c.targets = t
	for _, s := range t.code {
		t.marks = append(t.marks, newBitmap(uint64(len(s.bytes))))
	}
	for _, s := range t.code {
		isa.ScanBranches(c.machine, s.bytes, s.start, func(_, target uint64) { t.mark(target) })
		isa.ScanAddresses(c.machine, s.bytes, s.start, t.mark)
	}
	for _, kind := range []elf.SectionType{elf.SHT_SYMTAB, elf.SHT_DYNSYM} {
		for table := c.file.Stored(c.file.ELF.SectionByType(kind)); len(table) >= elf.Sym64Size; table = table[elf.Sym64Size:] {
			t.mark(binary.LittleEndian.Uint64(table[8:]))
		}
	}
	// Relocations are loaded too, so this finds the pointers of a PIE.
	for _, s := range c.loaded(0) {
		t.markPointers(s.bytes[min(-s.start%8, uint64(len(s.bytes))):])
	}
	return t
}

// isEntered reports whether control may arrive after first and up to last in
// another way than by running on from first.
func (c *Code) isEntered(f Function, first, last uint64) bool {
	b := c.body(f.bounds())
	if c.complete(f, b); b.opaque || last >= b.End {
		return true
	}
	for address := first + 1; address <= last; address++ {
		if b.entered.has(address - b.Start) {
			return true
		}
	}
	t := c.fileTargets()
	for address := first + 1; address <= last; address++ {
		// A mark inside an instruction comes from bytes that only look like a branch.
		if t.has(address) && (!b.sound || b.startsInstruction(address)) {
			return true
		}
	}
	return c.hasShortJumpFromOutside(b, Range{first + 1, last + 1})
}

// complete adds the ways into b that are not direct branches.
func (c *Code) complete(f Function, b *body) {
	if b.completed {
		return
	}
	b.completed = true
	pads, ok := c.landingPads(b.Start)
	b.opaque = !ok
	for _, pad := range pads {
		b.enter(pad)
	}
	c.enterSwitchCases(b, b)
	for _, bounds := range c.coldParts(f, b) {
		c.enterSwitchCases(b, c.body(bounds))
	}
}

func (c *Code) landingPads(address uint64) ([]uint64, bool) {
	if !c.hasLandingPads {
		return nil, true
	}
	return c.frames.LandingPads(address)
}

// coldParts adds to those with a name the code that b jumps to with its frame
// still on the stack.
func (c *Code) coldParts(f Function, b *body) []Range {
	parts := slices.Clone(f.Cold)
	for _, target := range b.leaves {
		if slices.ContainsFunc(parts, func(part Range) bool { return part.contains(target) }) {
			continue
		}
		if start, end, ok := c.frames.Range(target); ok && (start != target || c.hasFrame(target)) {
			parts = append(parts, Range{start, end})
		}
	}
	return parts
}

// enterSwitchCases marks in b the targets of the indirect jumps of part. Every
// address that part forms is taken for a table of offsets from itself, for as
// long as its entries lead to code. Tables of pointers are left to fileTargets.
func (c *Code) enterSwitchCases(b, part *body) {
	if !part.jumpsIndirectly {
		return
	}
	// An offset from a label can lead anywhere.
	b.opaque = b.opaque || part.takesLabels || !part.sound
	const maxCases = 1 << 16
	slices.Sort(part.tables)
	part.tables = slices.Compact(part.tables)
	for _, table := range part.tables {
		entries := c.file.BytesAt(table)
		for entries = entries[:min(len(entries), 4*maxCases)]; len(entries) >= 4; entries = entries[4:] {
			target := table + uint64(int32(binary.LittleEndian.Uint32(entries)))
			if b.startsInstruction(target) {
				b.enter(target)
			} else if !c.fileTargets().covers(target) {
				break
			}
		}
	}
}

// shortJumpsFromOutside yields the opcode and target of what may be a two-byte
// jump from a neighbour of b into window.
func (c *Code) shortJumpsFromOutside(b *body, window Range) iter.Seq2[uint64, uint64] {
	return func(yield func(opcode, target uint64) bool) {
		if c.machine != elf.EM_X86_64 {
			return
		}
		first, end := window.Start-min(window.Start, isa.ShortReach), window.End+isa.ShortReach
		for first < window.Start && !c.file.IsCode(first) {
			first++
		}
		code := c.file.BytesAt(first)
		for source := first; source < min(end, first+uint64(len(code))); source++ {
			if b.sound && b.contains(source) {
				source = b.End - 1
				continue
			}
			if target, ok := isa.ShortTarget(code[source-first:], source); ok && window.contains(target) && !yield(source, target) {
				return
			}
		}
	}
}

func (c *Code) hasShortJumpFromOutside(b *body, window Range) bool {
	for opcode, target := range c.shortJumpsFromOutside(b, window) {
		if b.sound && !b.startsInstruction(target) {
			continue
		}
		if _, verdict := c.confirmBranch(opcode, target); verdict != refuted {
			return true
		}
	}
	return false
}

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
func (c *Code) confirmBranch(opcode, target uint64) (branch, confirmation) {
	bounds, ok := c.boundsAt(opcode)
	if !ok || !c.body(bounds).sound {
		return branch{}, undecided
	}
	address, inst := c.instructionAround(c.body(bounds), opcode)
	if inst.Flow == isa.Next || inst.Target != target {
		return branch{}, refuted
	}
	return branch{address, inst, bounds}, confirmed
}

func (c *Code) instructionAround(b *body, address uint64) (uint64, isa.Inst) {
	start, _ := b.previous(address + 1)
	inst, _ := c.decode(start)
	return start, inst
}
