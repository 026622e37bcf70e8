package symbols

import (
	"cmp"
	"debug/elf"
	"fmt"
	"path/filepath"
	"slices"
	"sort"

	"utrace/internal/binary"
	"utrace/internal/binary/object"
	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/stacks/addrspace"
)

// files holds the symbols of each file that an address has led to.
type files struct {
	finder      *debugfile.Finder
	keepMangled bool
	tables      map[*object.File]*table
}

func newFiles(debugDirs []string, keepMangled bool) files {
	return files{&debugfile.Finder{Dirs: debugDirs}, keepMangled, map[*object.File]*table{}}
}

// name is NAME, NAME+OFFSET or FILE+0xADDRESS, or "" if address lies outside the
// file that has the mapping of code.
func (f files) name(image *addrspace.Image, code *addrspace.Mapping, address uint64) (name string) {
	file := image.File()
	if file == nil {
		return ""
	}
	address, inside := linkTimeAddress(file, code, address)
	if !inside {
		return ""
	}
	name = fmt.Sprintf("%s+%#x", filepath.Base(image.Path), address)
	// A file that shrinks meanwhile leaves that name.
	_ = object.Reading(func() error {
		if f.tables[file] == nil {
			f.tables[file] = &table{file: binary.New(file, f.finder)}
		}
		symbol, start := f.tables[file].at(address)
		if symbol != "" && !f.keepMangled {
			symbol = symname.Readable(symbol)
		}
		if symbol != "" && address > start {
			symbol = fmt.Sprintf("%s+%d", symbol, address-start)
		}
		name = cmp.Or(symbol, name)
		return nil
	})
	return name
}

func linkTimeAddress(file *object.File, code *addrspace.Mapping, address uint64) (linked uint64, inside bool) {
	for _, p := range file.ELF.Progs {
		isMapped := p.Off < code.Offset+code.End-code.Start && code.Offset < p.Off+p.Filesz
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && isMapped {
			linked = address - code.Start + code.Offset - p.Off + p.Vaddr
			return linked, slices.ContainsFunc(file.ELF.Progs, func(p *elf.Prog) bool {
				return p.Type == elf.PT_LOAD && linked-p.Vaddr < p.Memsz
			})
		}
	}
	return 0, false
}

// table finds the symbols of one file by address.
type table struct {
	file *binary.File
	// others are its variables, and the stubs that stand for functions of other
	// files in a program at a fixed address. They are sorted on first use.
	others []object.Symbol
}

func (t *table) at(address uint64) (name string, start uint64) {
	if function := t.file.Functions().At(address); function != nil {
		return function.Symbol, function.Start
	}
	if t.others == nil {
		t.others = []object.Symbol{}
		for _, s := range t.file.AllSymbols() {
			if s.Address != 0 && (s.Type == elf.STT_OBJECT && !s.Imported || s.Type == elf.STT_FUNC && s.Imported) {
				t.others = append(t.others, s)
			}
		}
		// The best of several names for an address comes last.
		slices.SortFunc(t.others, func(a, b object.Symbol) int {
			return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Size, b.Size),
				symname.CompareAliases(b.Name, b.Local, a.Name, a.Local))
		})
	}
	i := sort.Search(len(t.others), func(i int) bool { return t.others[i].Address > address }) - 1
	if i < 0 || address-t.others[i].Address >= max(t.others[i].Size, 1) {
		return "", 0
	}
	return t.others[i].Name, t.others[i].Address
}
