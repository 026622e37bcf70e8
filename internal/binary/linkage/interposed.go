package linkage

import (
	"debug/elf"
	"slices"

	"utrace/internal/binary/object"
	"utrace/internal/fetch"
)

// unreferenced is Global for a variable that the file's code reaches through no
// slot. If a library exports it, a program that uses it has the only live copy,
// and only the program's symbols say where. It is therefore unavailable in a
// process that runs another program than the one traced.
func (t *Table) unreferenced(address uint64) fetch.Expr {
	own := fetch.AtAddress(address)
	if t.Program == nil || t.file.IsProgram() || !isWritable(t.file, address) {
		return own
	}
	names := t.interposable()[address]
	if len(names) == 0 {
		return own
	}
	program := t.Program()
	if program == nil {
		return own.Provided(fetch.Constant(0), fetch.OtherProgram)
	}
	bias, err := Bias(program, program, false)
	if err != nil {
		return own.Provided(fetch.Constant(0), fetch.OtherProgram)
	}
	for i := range bias {
		if bias[i].Op == fetch.Require {
			bias[i].Arg = fetch.OtherProgram
		}
	}
	for _, symbol := range exportedVariables(program) {
		if slices.Contains(names, symbol.Name) {
			return bias.Plus(int64(symbol.Value))
		}
	}
	return slices.Concat(bias.Then(fetch.Drop, 0), own)
}

// isWritable is false for a constant, whose copies are all equal.
func isWritable(file *object.File, address uint64) bool {
	within := func(p *elf.Prog) bool { return address-p.Vaddr < p.Memsz }
	isData := func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD && p.Flags&elf.PF_W != 0 && within(p) }
	return segment(file, isData) != nil &&
		segment(file, func(p *elf.Prog) bool { return p.Type == elf.PT_GNU_RELRO && within(p) }) == nil
}

// readInterposable returns, by address, the names of the variables that another
// file may stand in for. With -Bsymbolic, the file's code uses its own anyway.
func (t *Table) readInterposable() map[uint64][]string {
	flags, _ := t.file.ELF.DynValue(elf.DT_FLAGS)
	if slices.ContainsFunc(flags, func(flag uint64) bool { return elf.DynFlag(flag)&elf.DF_SYMBOLIC != 0 }) {
		return nil
	}
	names := map[uint64][]string{}
	for _, symbol := range exportedVariables(t.file) {
		if elf.ST_VISIBILITY(symbol.Other) == elf.STV_DEFAULT {
			names[symbol.Value] = append(names[symbol.Value], symbol.Name)
		}
	}
	return names
}

func exportedVariables(file *object.File) []elf.Symbol {
	symbols, _ := file.ELF.DynamicSymbols() // a static program has none
	return slices.DeleteFunc(symbols, func(s elf.Symbol) bool {
		return elf.ST_TYPE(s.Info) != elf.STT_OBJECT || s.Section == elf.SHN_UNDEF ||
			elf.ST_BIND(s.Info) == elf.STB_LOCAL
	})
}
