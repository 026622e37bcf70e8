package unwind

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"

	"utrace/internal/binary/object"
	"utrace/internal/binary/symname"
)

// symbolIndex lists a module's functions by address, with one name for each.
type symbolIndex []*object.Symbol

// symbolAt returns the function around a link-time address of a readable module.
func (m *module) symbolAt(address uint64) (*object.Symbol, bool) {
	if m.symbols == nil {
		m.symbols = indexSymbols(m.file.Symbols(), m.file.StrippedSymbols())
	}
	i := sort.Search(len(m.symbols), func(i int) bool { return m.symbols[i].Address > address })
	if i == 0 {
		return nil, false
	}
	symbol := m.symbols[i-1]
	if symbol.Size != 0 {
		return symbol, address-symbol.Address < symbol.Size
	}
	// Assembly often gives no size. The symbol then reaches as far as its unwind
	// info, or without any, a short way.
	const shortWay = 256
	if start, _, described := m.file.Frames().Range(address); described {
		return symbol, start <= symbol.Address
	}
	return symbol, address-symbol.Address < shortWay
}

func indexSymbols(tables ...[]object.Symbol) symbolIndex {
	index := symbolIndex{}
	for _, table := range tables {
		for i := range table {
			symbol := &table[i]
			label := symbol.Type == elf.STT_NOTYPE && symbol.Name[0] != '$' && symbol.Name[0] != '.'
			if !symbol.Imported && (symbol.Type == elf.STT_FUNC || symbol.Type == elf.STT_GNU_IFUNC || label) {
				index = append(index, symbol)
			}
		}
	}
	slices.SortFunc(index, func(a, b *object.Symbol) int {
		if a.Address != b.Address {
			return cmp.Compare(a.Address, b.Address)
		}
		return cmp.Or(cmp.Compare(b.Size, a.Size), symname.CompareAliases(a.Name, a.Local, b.Name, b.Local))
	})
	kept := index[:0]
	for _, symbol := range index {
		if n := len(kept); n > 0 {
			distance := symbol.Address - kept[n-1].Address
			isAlias, isLabelInside := distance == 0, symbol.Size == 0 && distance < kept[n-1].Size
			if isAlias || isLabelInside {
				continue
			}
		}
		kept = append(kept, symbol)
	}
	return kept
}
