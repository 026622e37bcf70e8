package plan

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"sync"

	"utrace/internal/fetch"
	"utrace/internal/object"
	"utrace/internal/spec"
	"utrace/internal/suggest"
	"utrace/internal/symname"
)

// global is the variable that @name stands for. It is the same at every site,
// and finding it reads all the symbols.
func (b *binary) global(name string) (operand, error) {
	find := b.globals[name]
	if find == nil {
		find = sync.OnceValues(func() (operand, error) { return b.findGlobal(name) })
		b.globals[name] = find
	}
	return find()
}

func (b *binary) findGlobal(name string) (operand, error) {
	symbol, err := b.dataSymbol(name)
	if err != nil {
		return operand{}, err
	}
	address := b.liveAddress(symbol.Address)
	if symbol.Type == elf.STT_TLS {
		if address, err = b.threadLocalAddress(symbol.Address); err != nil {
			return operand{value: unavailable(name, err)}, nil
		}
	}
	if slices.Contains([]uint64{1, 2, 4, 8}, symbol.Size) {
		return operand{scalar(fetch.Signed, int(symbol.Size), address.Deref(int(symbol.Size))), address}, nil
	}
	const largest = 1 << 30
	return operand{fetch.Value{Kind: fetch.Array, Size: int(min(symbol.Size, largest)), TypeName: fmt.Sprintf("%d bytes", symbol.Size)}, address}, nil
}

// liveAddress gives the copy of a global variable that the file's code uses.
func (b *binary) liveAddress(address uint64) fetch.Expr {
	if slot, found := b.file.AddressSlot(address); found {
		return fetch.AtAddress(slot).Deref(wordSize)
	}
	return fetch.AtAddress(address)
}

// threadLocalAddress gives the variable at offset in the file's block.
func (b *binary) threadLocalAddress(offset uint64) (fetch.Expr, error) {
	threadPointer := fetch.Expr{{Op: fetch.ThreadPointer}}
	if b.file.IsProgram() {
		return threadPointer.Plus(b.operands.ThreadBlock() + int64(offset)), nil
	}
	if slot, found := b.file.ThreadOffsetSlot(offset); found {
		return threadPointer.Combine(fetch.Add, fetch.AtAddress(slot).Deref(wordSize)), nil
	}
	return nil, errors.New("a library's thread-local whose place only the loader knows")
}

func (b *binary) dataSymbol(name string) (object.Symbol, error) {
	matcher := symname.NewMatcher(spec.Exactly(name))
	var found []object.Symbol
	var names []string
	imported := false
	for _, symbol := range b.symbols() {
		// A function's static variable has a number after its name.
		plain, _ := symname.Split(symbol.Name)
		named := symbol.Name == name || matcher.Rank(plain) != symname.NoMatch
		if imported = imported || named && symbol.Imported; symbol.Imported {
			continue
		}
		if symbol.Type == elf.STT_OBJECT || symbol.Type == elf.STT_TLS {
			names = append(names, symbol.Name)
		}
		if named && !slices.ContainsFunc(found, func(s object.Symbol) bool { return s.Address == symbol.Address }) {
			found = append(found, symbol)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return object.Symbol{}, fmt.Errorf("%s has %d symbols named %s; with debug info, name the variable without @", b.file.Path, len(found), name)
	case imported:
		return object.Symbol{}, fmt.Errorf("%s only imports %s; a probe reads the symbols of its own target", b.file.Path, name)
	}
	return object.Symbol{}, fmt.Errorf("%s has no symbol %s%s", b.file.Path, name, didYouMean(suggest.Near(name, slices.Values(names))))
}
