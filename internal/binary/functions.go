package binary

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strings"

	"utrace/internal/binary/gotable"
	"utrace/internal/binary/object"
	"utrace/internal/binary/symname"
)

// Function is code with a name, from a symbol table or from Go's function table.
type Function struct {
	// Name is Symbol without the suffixes that Piece stands for.
	Symbol, Name        string
	Version, SourceFile string
	// End is Start if the size is not known.
	Start, End      uint64
	Piece           symname.Piece
	Local, Obsolete bool
	// IFunc marks the resolver of an IFUNC: code that only chooses the function.
	IFunc bool
	// Untyped marks a bare assembler label, which may as well stand for data.
	Untyped        bool
	Go, GoAssembly bool
}

// worthAnIndex is the number of searches that cost as much as building one.
const worthAnIndex = 8

// FunctionTable finds a file's functions by name and by address. It builds each of
// its indexes when that is first needed.
type FunctionTable struct {
	all       []Function
	byName    map[string][]*Function
	byAddress []*Function
	shared    map[uint64][]*Function
	// sharingLookups counts the calls of Sharing.
	sharingLookups int
	pieces
	// lookups and searches count the symbols and the readable names that were asked for.
	lookups    int
	searches   int
	bySpelling map[string][]*Function
}

func newFunctionTable(file *object.File, goTable *gotable.Table, own, stripped []object.Symbol) *FunctionTable {
	t := &FunctionTable{pieces: newPieces()}
	if goTable != nil {
		listed := goTable.Functions()
		t.all = make([]Function, 0, len(listed)+len(own)+len(stripped))
		for _, f := range listed {
			t.all = append(t.all, Function{
				Symbol: f.Name, Name: f.Name, Start: f.Start, End: f.End, Go: true, GoAssembly: f.Asm,
			})
		}
	}
	// The pieces point into all, so it must not move while it grows.
	t.all = slices.Grow(t.all, len(own)+len(stripped))
	goFunctions := t.all
	t.addSymbols(file, own, goFunctions)
	t.addSymbols(file, stripped, goFunctions)
	return t
}

// addSymbols leaves out Go's functions, whose symbols have other names than Go prints.
func (t *FunctionTable) addSymbols(file *object.File, symbols []object.Symbol, goFunctions []Function) {
	for i := range symbols {
		symbol := &symbols[i]
		if !IsFunction(file, symbol) {
			continue
		}
		if _, isGo := slices.BinarySearchFunc(goFunctions, symbol.Address, func(f Function, address uint64) int {
			return cmp.Compare(f.Start, address)
		}); isGo {
			continue
		}
		f := Function{
			Symbol: symbol.Name, Version: symbol.Version, SourceFile: symbol.SourceFile,
			Start: symbol.Address, End: max(symbol.Address, symbol.Address+symbol.Size),
			Local: symbol.Local, Obsolete: symbol.Obsolete,
			IFunc: symbol.Type == elf.STT_GNU_IFUNC, Untyped: symbol.Type == elf.STT_NOTYPE,
		}
		f.Name, f.Piece = symname.Split(f.Symbol)
		t.all = append(t.all, f)
		// A pass of its own would fetch megabytes of names from memory again.
		t.pieces.add(&t.all[len(t.all)-1])
	}
}

// IsFunction reports whether symbol names code of file.
func IsFunction(file *object.File, symbol *object.Symbol) bool {
	if symbol.Imported || !file.IsCode(symbol.Address) {
		return false
	}
	switch symbol.Type {
	case elf.STT_FUNC, elf.STT_GNU_IFUNC:
		return InCodeSection(file, symbol.Address)
	case elf.STT_NOTYPE:
		// arm64 marks stretches of code and data with $x and $d.
		return symbol.Name[0] != '$' && !strings.HasPrefix(symbol.Name, ".L") && InCodeSection(file, symbol.Address)
	}
	return false
}

// InCodeSection tells code from the headers and constants that may share its segment.
func InCodeSection(file *object.File, address uint64) bool {
	for _, section := range file.ELF.Sections {
		if section.Flags&elf.SHF_EXECINSTR != 0 && address-section.Addr < section.Size {
			return true
		}
	}
	return len(file.ELF.Sections) == 0 && file.IsCode(address)
}

// All returns every function, Go's first. The caller must not change them.
func (t *FunctionTable) All() []Function { return t.all }

// Named returns the functions whose symbol is name, with or without suffixes.
func (t *FunctionTable) Named(name string) []*Function {
	t.lookups++
	if t.lookups < worthAnIndex {
		var found []*Function
		for i := range t.all {
			if f := &t.all[i]; f.Name == name || f.Symbol == name {
				found = append(found, f)
			}
		}
		return found
	}
	if t.byName == nil {
		t.byName = make(map[string][]*Function, len(t.all))
		for i := range t.all {
			f := &t.all[i]
			t.byName[f.Name] = append(t.byName[f.Name], f)
			if f.Symbol != f.Name {
				t.byName[f.Symbol] = append(t.byName[f.Symbol], f)
			}
		}
	}
	return t.byName[name]
}

// Spelled returns the functions with a readable name that the matcher spells, but
// none for the first few: a search is cheaper than demangling every symbol.
func (t *FunctionTable) Spelled(matcher *symname.Matcher) []*Function {
	t.searches++
	if t.searches == worthAnIndex {
		t.bySpelling = map[string][]*Function{}
		for i := range t.all {
			for _, key := range symname.Keys(t.all[i].Name) {
				t.bySpelling[key] = append(t.bySpelling[key], &t.all[i])
			}
		}
	}
	return t.bySpelling[matcher.Key()]
}

// At returns the function that holds address, under the best of its names.
func (t *FunctionTable) At(address uint64) *Function {
	if t.byAddress == nil {
		t.sortByAddress()
	}
	after := sort.Search(len(t.byAddress), func(i int) bool { return t.byAddress[i].Start > address })
	// A function may hold a few others: assembly has second entry points.
	const lookBack = 8
	for _, f := range slices.Backward(t.byAddress[max(0, after-lookBack):after]) {
		if address < f.End || address == f.Start {
			return f
		}
	}
	return nil
}

// Sharing returns the functions that start at address, if they have several names:
// aliases, or functions with equal code that a compiler or a linker folded into one.
func (t *FunctionTable) Sharing(address uint64) []*Function {
	t.sharingLookups++
	if t.byAddress == nil && t.sharingLookups < worthAnIndex {
		var found []*Function
		for i := range t.all {
			if f := &t.all[i]; f.Start == address && f.namesItsAddress() {
				found = append(found, f)
			}
		}
		slices.SortFunc(found, compareByAddress)
		return ifSeveralNames(found)
	}
	if t.byAddress == nil {
		t.sortByAddress()
	}
	return t.shared[address]
}

// namesItsAddress is false for a local label without a size.
func (f *Function) namesItsAddress() bool { return !f.Untyped || f.End > f.Start || !f.Local }

// compareByAddress puts first, at one address, the longest function and the best name.
func compareByAddress(a, b *Function) int {
	if a.Start != b.Start {
		return cmp.Compare(a.Start, b.Start)
	}
	return cmp.Or(cmp.Compare(b.End, a.End), symname.CompareAliases(a.Symbol, a.Local, b.Symbol, b.Local))
}

func ifSeveralNames(functions []*Function) []*Function {
	isAnother := func(f *Function) bool { return f.Name != functions[0].Name }
	if len(functions) > 1 && slices.ContainsFunc(functions[1:], isAnother) {
		return slices.Clone(functions)
	}
	return nil
}

func (t *FunctionTable) sortByAddress() {
	t.byAddress = make([]*Function, 0, len(t.all))
	for i := range t.all {
		if f := &t.all[i]; f.namesItsAddress() {
			t.byAddress = append(t.byAddress, f)
		}
	}
	slices.SortFunc(t.byAddress, compareByAddress)
	t.shared = map[uint64][]*Function{}
	for rest := t.byAddress; len(rest) > 0; {
		same := 1
		for same < len(rest) && rest[same].Start == rest[0].Start {
			same++
		}
		if shared := ifSeveralNames(rest[:same]); shared != nil {
			t.shared[rest[0].Start] = shared
		}
		rest = rest[same:]
	}
	t.byAddress = slices.CompactFunc(t.byAddress, func(a, b *Function) bool { return a.Start == b.Start })
}
