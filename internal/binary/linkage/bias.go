package linkage

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"utrace/internal/binary/object"
	"utrace/internal/fetch"
)

// Bias is what the loader adds to the addresses of file, in a process that runs
// program, for a probe in another file. inProgram is set if that is the program.
// In any other process it is unavailable.
func Bias(file, program *object.File, inProgram bool) (fetch.Expr, error) {
	programBias := fetch.AtAddress(0)
	if !inProgram {
		code := segment(program, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 })
		if code == nil {
			return nil, fmt.Errorf("%s has no code", program.Path)
		}
		programBias = fetch.Expr{{Op: fetch.ProgramCode}}.Plus(-int64(code.Vaddr))
		address, word := mark(program)
		found := programBias.Then(fetch.Pick, 0).Plus(int64(address)).Deref(wordSize)
		programBias = found.Combine(fetch.Equal, fetch.Constant(int64(word))).Then(fetch.Require, fetch.NotLoaded)
	}
	if file == program {
		return programBias, nil
	}
	slot, hasList := debugSlot(program)
	dynamic := segment(file, isDynamic)
	if !hasList || dynamic == nil {
		return nil, errors.New("the program does not load it as a library")
	}
	// The slot points to struct r_debug, whose second word starts the list.
	first := programBias.Plus(int64(slot)).Deref(wordSize).Plus(wordSize).Deref(wordSize)
	address, word := mark(file)
	bias := fetch.LoadBias(first, dynamic.Vaddr, address, word)
	return bias.Then(fetch.Pick, 0).Then(fetch.Require, fetch.NotLoaded), nil
}

func isDynamic(p *elf.Prog) bool { return p.Type == elf.PT_DYNAMIC }

func segment(file *object.File, wanted func(*elf.Prog) bool) *elf.Prog {
	if i := slices.IndexFunc(file.ELF.Progs, wanted); i >= 0 {
		return file.ELF.Progs[i]
	}
	return nil
}

// mark is a word of the loaded file that tells it from others: the end of its
// build-id, or else where its header says that the section headers are.
func mark(file *object.File) (address, word uint64) {
	const sectionsOffset = 0x28
	if header := segment(file, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD }); header != nil {
		address = header.Vaddr + sectionsOffset
	}
	for _, name := range [...]string{".note.go.buildid", ".note.gnu.build-id"} {
		if note := file.ELF.Section(name); note != nil && note.Flags&elf.SHF_ALLOC != 0 && note.Size >= wordSize {
			address = note.Addr + note.Size - wordSize
		}
	}
	if data := file.BytesAt(address); len(data) >= wordSize {
		word = binary.LittleEndian.Uint64(data)
	}
	return address, word
}

// debugSlot is the address of the word that the loader fills in for debuggers.
func debugSlot(program *object.File) (address uint64, found bool) {
	const entrySize = 2 * wordSize
	dynamic := segment(program, isDynamic)
	if dynamic == nil {
		return 0, false
	}
	entries := program.Slice(dynamic.Off, dynamic.Filesz)
	for at := 0; at+entrySize <= len(entries); at += entrySize {
		if elf.DynTag(binary.LittleEndian.Uint64(entries[at:])) == elf.DT_DEBUG {
			return dynamic.Vaddr + uint64(at) + wordSize, true
		}
	}
	return 0, false
}
