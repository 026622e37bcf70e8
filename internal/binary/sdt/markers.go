// Package sdt reads statically defined tracing markers.
//
// A marker site is a nop, described by a note in .note.stapsdt: its address, the
// address of an optional semaphore that the program tests before it computes the
// arguments, and the arguments as the assembler operands that the compiler chose.
// Markers groups the notes, and a Compiler turns operands into fetch values.
package sdt

import (
	"bytes"
	"cmp"
	"debug/elf"
	"os"
	"slices"

	"utrace/internal/binary/cursor"
	"utrace/internal/binary/object"
)

// SectionName is the section that holds the notes.
const SectionName = ".note.stapsdt"

// Marker is all the sites of one name in one file.
type Marker struct {
	Provider, Name string
	Sites          []Site
}

// Site is one copy of a marker.
type Site struct {
	// Address is the link-time address of the nop at Offset.
	Address, Offset uint64
	// Semaphore is a file offset, or 0.
	Semaphore uint64
	Operands  string
	// Problem, if set, is why the site cannot be probed.
	Problem string
	// Caveat is set if the kernel miscounts the semaphore while the file is loaded.
	Caveat string
}

// note is the description of one note, as the linker left it.
type note struct {
	address, base, semaphore uint64
	provider, name, operands string
}

func parseNote(description []byte) (note, bool) {
	c := cursor.At(description, 0)
	n := note{c.U64(), c.U64(), c.U64(), c.CString(), c.CString(), ""}
	if c.More() {
		n.operands = c.CString()
	}
	return n, !c.Failed() && n.name != ""
}

// Markers returns the file's markers by provider and name, each with its sites
// by address.
func Markers(file *object.File) []Marker {
	notes := readNotes(file)
	identity := func(a, b note) int {
		return cmp.Or(cmp.Compare(a.provider, b.provider), cmp.Compare(a.name, b.name),
			cmp.Compare(a.address, b.address))
	}
	slices.SortStableFunc(notes, identity)
	// Identical code folding leaves several notes for one nop.
	notes = slices.CompactFunc(notes, func(a, b note) bool { return identity(a, b) == 0 })

	var markers []Marker
	for _, n := range notes {
		site, live := locate(file, n)
		if !live {
			continue
		}
		if last := len(markers) - 1; last < 0 || markers[last].Provider != n.provider || markers[last].Name != n.name {
			markers = append(markers, Marker{Provider: n.provider, Name: n.name})
		}
		marker := &markers[len(markers)-1]
		marker.Sites = append(marker.Sites, site)
	}
	return markers
}

func readNotes(file *object.File) []note {
	const noteType = 3
	base := file.ELF.Section(".stapsdt.base")
	var notes []note
	for entry := range object.Notes(file.Stored(file.ELF.Section(SectionName))) {
		n, ok := parseNote(entry.Description)
		if !ok || entry.Owner != "stapsdt" || entry.Type != noteType {
			continue
		}
		// prelink moves sections and leaves the notes alone. A linker that
		// collects garbage may drop the base section, and write 0 for it.
		if base != nil && n.base != 0 {
			n.address += base.Addr - n.base
			if n.semaphore != 0 {
				n.semaphore += base.Addr - n.base
			}
		}
		notes = append(notes, n)
	}
	return notes
}

// locate reports false for the note of a function that the linker discarded,
// whose address is what is left of it: an offset into that function.
func locate(file *object.File, n note) (site Site, live bool) {
	offset, mapped := file.Offset(n.address)
	if !mapped || !file.IsCode(n.address) || !inCodeSection(file, n.address) {
		return Site{}, false
	}
	site = Site{Address: n.address, Offset: offset, Operands: n.operands}
	if !startsWithNop(file.ELF.Machine, file.BytesAt(n.address)) {
		site.Problem = "its note does not point at a nop, and may be that of a function that the linker discarded"
	} else if n.semaphore != 0 {
		site.locateSemaphore(file, n.semaphore)
	}
	return site, true
}

// inCodeSection is stricter than the segments, which may take in the ELF header.
func inCodeSection(file *object.File, address uint64) bool {
	return slices.ContainsFunc(file.ELF.Sections, func(s *elf.Section) bool {
		return s.Type == elf.SHT_PROGBITS && s.Flags&elf.SHF_EXECINSTR != 0 && address-s.Addr < s.Size
	})
}

func startsWithNop(machine elf.Machine, code []byte) bool {
	if machine == elf.EM_AARCH64 {
		return bytes.HasPrefix(code, []byte{0x1f, 0x20, 0x03, 0xd5})
	}
	const longestInstruction = 15
	code = bytes.TrimLeft(code[:min(len(code), longestInstruction)], "\x66\x2e")
	return bytes.HasPrefix(code, []byte{0x90}) || bytes.HasPrefix(code, []byte{0x0f, 0x1f})
}

func (s *Site) locateSemaphore(file *object.File, address uint64) {
	const size = 2
	i := slices.IndexFunc(file.ELF.Progs, func(p *elf.Prog) bool {
		return p.Type == elf.PT_LOAD && p.Flags&elf.PF_W != 0 &&
			address >= p.Vaddr && p.Filesz >= size && address-p.Vaddr <= p.Filesz-size
	})
	if i < 0 {
		s.Problem = `its semaphore is not in the file's writable data, so the kernel cannot raise it; ` +
			`define it with section(".probes")`
		return
	}
	if address%size != 0 {
		s.Problem = "its semaphore is misaligned, so the kernel will not raise it"
		return
	}
	s.Semaphore = file.ELF.Progs[i].Off + address - file.ELF.Progs[i].Vaddr
	if timesMapped(file, s.Semaphore, elf.PF_W) > 1 || timesMapped(file, s.Offset, 0) > 1 {
		s.Caveat = "a page that holds it or its semaphore is mapped twice, " +
			"so it may not fire in a process that loads the file by dlopen, " +
			"or starts and is not followed with ptrace, during the run; " +
			"linking with -z separate-loadable-segments avoids this"
	}
}

// timesMapped counts the segments with flags that take in the page of an offset.
func timesMapped(file *object.File, offset uint64, flags elf.ProgFlag) (times int) {
	page := uint64(os.Getpagesize())
	for _, p := range file.ELF.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&flags == flags && p.Filesz > 0 &&
			p.Off/page <= offset/page && offset/page <= (p.Off+p.Filesz-1)/page {
			times++
		}
	}
	return times
}
