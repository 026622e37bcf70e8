package values

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"sync"

	"utrace/internal/binary/cursor"
	"utrace/internal/binary/object"
	"utrace/internal/binary/symname"
	"utrace/internal/fetch"
	"utrace/internal/spec"
	"utrace/internal/spec/suggest"
)

// global is the variable that @SYMBOL stands for.
func (c *Compiler) global(wanted spec.Value) (operand, error) {
	find := c.globals[wanted.Identifier]
	if find == nil {
		find = sync.OnceValues(func() (global, error) { return c.findGlobal(wanted.Identifier) })
		c.globals[wanted.Identifier] = find
	}
	g, err := find()
	switch {
	case err != nil:
		return operand{}, err
	case g.unreachable != nil:
		return operand{value: unavailable(wanted.Name, g.unreachable)}, nil
	case g.size == 0:
		return operand{address: g.address}, nil
	case slices.Contains([]int{1, 2, 4, 8}, g.size) && !(g.holdsNoPointer && wanted.Type.Kind == spec.String):
		return operand{scalar(fetch.Signed, g.size, g.address.Deref(g.size)), g.address}, nil
	}
	block := fetch.Value{Kind: fetch.Array, Size: g.size, TypeName: fmt.Sprintf("%d bytes", g.size)}
	return operand{block, g.address}, nil
}

// global is kept because finding it reads all the symbols.
type global struct {
	address fetch.Expr
	size    int
	// holdsNoPointer tells char[8] from char *, where the first value shows it.
	holdsNoPointer bool
	unreachable    error
}

func (c *Compiler) findGlobal(name string) (global, error) {
	const largest = 1 << 30
	symbol, err := c.dataSymbol(name)
	if err != nil {
		return global{}, err
	}
	g := global{size: int(min(symbol.Size, largest))}
	if symbol.Imported {
		var found bool
		g.address, found = c.linkage.Imported(name)
		if !found || symbol.Type == elf.STT_TLS {
			return g, fmt.Errorf("%s only imports %s; probe the library that defines it", c.file.Path, name)
		}
		return g, nil
	}
	if symbol.Type == elf.STT_TLS {
		g.address, g.unreachable = c.linkage.ThreadLocal(symbol.Address)
		return g, nil
	}
	initial := cursor.At(c.file.BytesAt(symbol.Address), 0)
	word := initial.U64()
	g.address = c.linkage.Global(symbol.Address)
	g.holdsNoPointer = word != 0 && !slices.ContainsFunc(c.file.ELF.Progs, func(p *elf.Prog) bool {
		return p.Type == elf.PT_LOAD && word-p.Vaddr <= p.Memsz
	})
	return g, nil
}

var errAmbiguous = errors.New("it is ambiguous")

func (c *Compiler) dataSymbol(name string) (object.Symbol, error) {
	matcher := symname.NewMatcher(spec.Exactly(name))
	var found []object.Symbol
	var names []string
	var imported []object.Symbol
	for _, symbol := range c.file.AllSymbols() {
		// A function's static variable has a number after its name.
		plain, _ := symname.Split(symbol.Name)
		named := symbol.Name == name || matcher.Rank(plain) != symname.NoMatch
		if symbol.Imported {
			if named {
				imported = append(imported, symbol)
			}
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
		return object.Symbol{}, fmt.Errorf("%s has %d symbols named %s, so %w; "+
			"with debug info, name the variable without @", c.file.Path, len(found), name, errAmbiguous)
	case len(imported) > 0:
		return imported[0], nil
	}
	near := suggest.Near(name, slices.Values(names))
	return object.Symbol{}, fmt.Errorf("%s has no symbol %s%s", c.file.Path, name, suggest.DidYouMean(near))
}
