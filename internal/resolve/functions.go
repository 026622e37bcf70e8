package resolve

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strings"

	"utrace/internal/binary/gotable"
	"utrace/internal/binary/object"
	"utrace/internal/binary/symname"
	"utrace/internal/resolve/place"
)

// function is code with a name, from a symbol table or from Go's function table.
type function struct {
	// name is symbol without the suffixes that piece stands for.
	symbol, name        string
	version, sourceFile string
	// end is start if the size is not known.
	start, end uint64
	piece      symname.Piece
	local      bool
	// resolver marks an IFUNC: code that only chooses the function.
	resolver bool
	// untyped is a bare assembler label, which may as well mark data.
	untyped          bool
	isGo, goAssembly bool
	// hasNamesake is set once another static of this name is in the same event.
	hasNamesake bool
}

// worthAnIndex is the number of searches that cost as much as building one.
const worthAnIndex = 8

// functionTable builds each of its indexes when it is first needed.
type functionTable struct {
	all       []function
	byName    map[string][]*function
	byAddress []*function
	cold      map[string][]*function
	// thunks are filed under the symbol of their method.
	thunks map[string][]*function
	// lookups and searches count the symbols and the readable names that were asked for.
	lookups    int
	searches   int
	bySpelling map[string][]*function
}

func newFunctionTable(file *object.File, goTable *gotable.Table, own, stripped []object.Symbol) *functionTable {
	t := &functionTable{all: make([]function, 0, len(own)+len(stripped)), cold: map[string][]*function{}, thunks: map[string][]*function{}}
	if goTable != nil {
		for _, f := range goTable.Functions() {
			t.all = append(t.all, function{symbol: f.Name, name: f.Name, start: f.Start, end: f.End, isGo: true, goAssembly: f.Asm})
		}
	}
	goFunctions := t.all
	t.addSymbols(file, own, goFunctions)
	t.addSymbols(file, stripped, goFunctions)
	for i := range t.all {
		if f := &t.all[i]; f.piece == symname.Cold {
			owner, _, _ := strings.Cut(f.symbol, ".cold")
			t.cold[owner] = append(t.cold[owner], f)
		} else if method := symname.ThunkTarget(f.name); method != "" {
			t.thunks[method] = append(t.thunks[method], f)
		}
	}
	return t
}

// addSymbols leaves out Go's functions, whose symbols have other names than Go prints.
func (t *functionTable) addSymbols(file *object.File, symbols []object.Symbol, goFunctions []function) {
	for i := range symbols {
		symbol := &symbols[i]
		if !isCode(file, symbol) {
			continue
		}
		if _, isGo := slices.BinarySearchFunc(goFunctions, symbol.Address, func(f function, address uint64) int {
			return cmp.Compare(f.start, address)
		}); isGo {
			continue
		}
		f := function{
			symbol: symbol.Name, version: symbol.Version, sourceFile: symbol.SourceFile,
			start: symbol.Address, end: max(symbol.Address, symbol.Address+symbol.Size), local: symbol.Local,
			resolver: symbol.Type == elf.STT_GNU_IFUNC, untyped: symbol.Type == elf.STT_NOTYPE,
		}
		f.name, f.piece = symname.Split(f.symbol)
		t.all = append(t.all, f)
	}
}

func isCode(file *object.File, symbol *object.Symbol) bool {
	if symbol.Imported || !file.IsCode(symbol.Address) {
		return false
	}
	switch symbol.Type {
	case elf.STT_FUNC, elf.STT_GNU_IFUNC:
		return inCodeSection(file, symbol.Address)
	case elf.STT_NOTYPE:
		// arm64 marks stretches of code and data with $x and $d.
		return symbol.Name[0] != '$' && !strings.HasPrefix(symbol.Name, ".L") && inCodeSection(file, symbol.Address)
	}
	return false
}

// inCodeSection tells code from the headers and constants that may share its segment.
func inCodeSection(file *object.File, address uint64) bool {
	for _, section := range file.ELF.Sections {
		if section.Flags&elf.SHF_EXECINSTR != 0 && address-section.Addr < section.Size {
			return true
		}
	}
	return len(file.ELF.Sections) == 0 && file.IsCode(address)
}

// named returns the functions whose symbol is name, with or without suffixes.
func (t *functionTable) named(name string) []*function {
	if t.lookups++; t.lookups < worthAnIndex {
		var found []*function
		for i := range t.all {
			if f := &t.all[i]; f.name == name || f.symbol == name {
				found = append(found, f)
			}
		}
		return found
	}
	if t.byName == nil {
		t.byName = make(map[string][]*function, len(t.all))
		for i := range t.all {
			f := &t.all[i]
			t.byName[f.name] = append(t.byName[f.name], f)
			if f.symbol != f.name {
				t.byName[f.symbol] = append(t.byName[f.symbol], f)
			}
		}
	}
	return t.byName[name]
}

// spelt returns the functions with a readable name that the matcher spells, but
// none for the first few: a search is cheaper than demangling every symbol.
func (t *functionTable) spelt(matcher *symname.Matcher) []*function {
	if t.searches++; t.searches == worthAnIndex {
		t.bySpelling = map[string][]*function{}
		for i := range t.all {
			for _, key := range symname.Keys(t.all[i].name) {
				t.bySpelling[key] = append(t.bySpelling[key], &t.all[i])
			}
		}
	}
	return t.bySpelling[matcher.Key()]
}

// at returns the function that holds address, under the best of its names.
func (t *functionTable) at(address uint64) *function {
	if t.byAddress == nil {
		t.sortByAddress()
	}
	after := sort.Search(len(t.byAddress), func(i int) bool { return t.byAddress[i].start > address })
	// A function may hold a few others: assembly has second entry points.
	const lookBack = 8
	for _, f := range slices.Backward(t.byAddress[max(0, after-lookBack):after]) {
		if address < f.end || address == f.start {
			return f
		}
	}
	return nil
}

func (t *functionTable) sortByAddress() {
	t.byAddress = make([]*function, 0, len(t.all))
	for i := range t.all {
		if f := &t.all[i]; !f.untyped || f.end > f.start || !f.local {
			t.byAddress = append(t.byAddress, f)
		}
	}
	slices.SortFunc(t.byAddress, func(a, b *function) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return cmp.Or(cmp.Compare(b.end, a.end), symname.CompareAliases(a.symbol, a.local, b.symbol, b.local))
	})
	t.byAddress = slices.CompactFunc(t.byAddress, func(a, b *function) bool { return a.start == b.start })
}

// coldParts returns the blocks that the compiler moved out of f.
func (t *functionTable) coldParts(f *function) []place.Range {
	var parts []place.Range
	for _, part := range t.cold[f.symbol] {
		// A part belongs to the static of its own source file, else to the function that has none.
		if part.sourceFile == f.sourceFile || f.sourceFile == "" && !t.hasStatic(f.symbol, part.sourceFile) {
			parts = append(parts, place.Range{Start: part.start, End: part.end})
		}
	}
	return parts
}

func (t *functionTable) hasStatic(symbol, sourceFile string) bool {
	return slices.ContainsFunc(t.named(symbol), func(f *function) bool {
		return f.local && f.symbol == symbol && f.sourceFile == sourceFile
	})
}
