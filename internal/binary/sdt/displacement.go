package sdt

import (
	"debug/elf"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"utrace/internal/binary/object"
	"utrace/internal/fetch"
)

var errSyntax = errors.New("not a form that utrace knows")

// displacement is a sum of numbers and at most one symbol: 8+table, x@tpoff-4.
type displacement struct {
	symbol string
	// modifier is the relocation that follows the symbol, in lower case.
	modifier string
	offset   int64
}

func parseDisplacement(text string) (displacement, error) {
	var d displacement
	rest := strings.TrimSpace(text)
	// clang brackets a sum, and a name that starts with a dollar.
	if strings.HasPrefix(rest, "(") && strings.HasSuffix(rest, ")") {
		rest = rest[1 : len(rest)-1]
	}
	for first := true; first || rest != ""; first = false {
		unsigned := strings.TrimLeft(rest, "+- ")
		negative := strings.Count(rest[:len(rest)-len(unsigned)], "-")%2 == 1
		var term string
		term, rest = cutTerm(unsigned)
		if term == "" {
			return d, errSyntax
		}
		if term[0] >= '0' && term[0] <= '9' {
			number, err := strconv.ParseUint(term, 0, 64)
			if err != nil {
				return d, errSyntax
			}
			if negative {
				number = -number
			}
			d.offset += int64(number)
			continue
		}
		if negative || d.symbol != "" {
			return d, errSyntax
		}
		if at := strings.LastIndexByte(term, '@'); at > strings.LastIndexByte(term, '"') {
			term, d.modifier = term[:at], strings.ToLower(term[at+1:])
		}
		d.symbol = strings.Trim(term, `"`)
		if d.symbol == "" {
			return d, errSyntax
		}
	}
	return d, nil
}

// cutTerm cuts before the next sign that is not inside a quoted name.
func cutTerm(text string) (term, rest string) {
	quoted := false
	for i, c := range []byte(text) {
		if c == '"' {
			quoted = !quoted
		} else if (c == '+' || c == '-') && !quoted {
			return strings.TrimSpace(text[:i]), text[i:]
		}
	}
	return text, ""
}

// value gives the displacement as the linker and the loader would fill it in.
func (c *Compiler) value(d displacement) (fetch.Expr, error) {
	if d.symbol == "" {
		return fetch.Constant(d.offset), nil
	}
	symbol, err := c.symbols().find(d.symbol)
	if err != nil {
		return nil, err
	}
	target := symbol.Address + uint64(d.offset)
	threadLocal := symbol.Type == elf.STT_TLS
	switch {
	case d.modifier == "" && !threadLocal:
		return fetch.AtAddress(target), nil
	case d.modifier == "lo12" && !threadLocal:
		return fetch.Constant(int64(target & 0xfff)), nil
	case d.modifier == "dtpoff" && threadLocal:
		return fetch.Constant(int64(target)), nil
	case d.modifier == "tpoff" && threadLocal:
		return fetch.Constant(c.ThreadBlock() + int64(target)), nil
	case (d.modifier == "tprel_lo12" || d.modifier == "tprel_lo12_nc") && threadLocal:
		return fetch.Constant((c.ThreadBlock() + int64(target)) & 0xfff), nil
	}
	return nil, fmt.Errorf("the relocation %q of %s is not supported", d.modifier, d.symbol)
}

// ThreadBlock is the distance from the thread pointer to an executable's own
// thread-locals.
func (c *Compiler) ThreadBlock() int64 {
	for _, p := range c.segments {
		if p.Type != elf.PT_TLS {
			continue
		}
		mask := max(p.Align, 1) - 1
		if c.machine == elf.EM_AARCH64 {
			const controlBlockSize = 16
			return int64(controlBlockSize + (p.Vaddr-controlBlockSize)&mask)
		}
		return -int64(p.Memsz + (-p.Vaddr-p.Memsz)&mask)
	}
	return 0
}

// symbolTable has a nil entry for a name that means several addresses.
type symbolTable map[string]*object.Symbol

func newSymbolTable(symbols []object.Symbol) symbolTable {
	table := make(symbolTable, len(symbols))
	for i := range symbols {
		symbol := &symbols[i]
		if symbol.Imported || symbol.Type == elf.STT_FILE {
			continue
		}
		if other, seen := table[symbol.Name]; !seen {
			table[symbol.Name] = symbol
		} else if other != nil && other.Address != symbol.Address {
			table[symbol.Name] = nil
		}
	}
	return table
}

func (t symbolTable) find(name string) (*object.Symbol, error) {
	symbol, seen := t[name]
	switch {
	case symbol != nil:
		return symbol, nil
	case seen:
		return nil, fmt.Errorf("the symbol %s is ambiguous: the file has several of that name", name)
	case strings.HasPrefix(name, ".L"):
		return nil, fmt.Errorf("%s is a local label, which the assembler does not keep", name)
	}
	return nil, fmt.Errorf("the symbol %s is not in the file, which may be stripped", name)
}
