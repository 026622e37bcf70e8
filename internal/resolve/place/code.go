// Package place decides where a probe really goes.
//
// Two instructions are equivalent when each runs exactly once whenever the other
// does: they lie in one straight run of code that nothing branches into and
// nothing can leave. A probe moves to an equivalent instruction when the kernel
// would refuse or mis-execute the named one, or when it emulates the other, which
// costs a quarter as much. Whatever is in doubt keeps the probe where it is.
//
// The package also finds the instructions at which a function's calls end, so
// that they can be timed without touching a return address.
//
// Code decodes one file. On it build CallTargets (where calls lead), Placer (the
// site for a point) and ExitFinder. None of them is safe for concurrent use.
package place

import (
	"debug/elf"
	"fmt"
	"slices"

	"utrace/internal/binary/cfi"
	"utrace/internal/binary/isa"
	"utrace/internal/binary/object"
	"utrace/internal/binary/symname"
)

// Range is a run of link-time addresses, without End.
type Range struct{ Start, End uint64 }

func (r Range) contains(address uint64) bool { return address >= r.Start && address < r.End }

// Function is the code of one symbol. Name is empty if only unwind data knows it.
type Function struct {
	Name       string
	Start, End uint64
	// Go marks code that Go's compiler or assembler made.
	Go bool
	// Cold lists the function's .cold parts, where they are known.
	Cold []Range
}

func (f Function) bounds() Range { return Range{f.Start, f.End} }

func (f Function) label() string {
	if f.Name == "" {
		return fmt.Sprintf("the function at %#x", f.Start)
	}
	return f.Name
}

// Code is the instructions of one file, and the bounds of its functions.
type Code struct {
	file           *object.File
	machine        elf.Machine
	abi            *isa.ABI
	functionAt     func(address uint64) (Function, bool)
	frames         *cfi.Table
	hasLandingPads bool

	bodies      map[Range]*body
	bodiesBytes uint64
	// symbolStarts is sorted.
	symbolStarts []uint64
}

// NewCode reads nothing yet. functionAt gives the symbol that contains an address;
// where it has none, or one without a size, frames gives the bounds.
func NewCode(file *object.File, frames *cfi.Table, functionAt func(address uint64) (Function, bool)) *Code {
	return &Code{
		file: file, machine: file.ELF.Machine, abi: isa.ABIOf(file.ELF.Machine),
		functionAt: functionAt, frames: frames, bodies: map[Range]*body{},
		hasLandingPads: file.ELF.Section(".gcc_except_table") != nil || len(file.ELF.Sections) == 0,
	}
}

// FunctionAt returns the function that contains address.
func (c *Code) FunctionAt(address uint64) (Function, bool) {
	f, named := c.functionAt(address)
	if named && f.bounds().contains(address) {
		return f, true
	}
	start, end, ok := c.frames.Range(address)
	if named && f.Start == start {
		f.End = end
		return f, ok
	}
	return Function{Start: start, End: end}, ok
}

// sized gives f an end if its symbol has none.
func (c *Code) sized(f Function) Function {
	if f.End <= f.Start {
		f.End = f.Start
		if _, end, ok := c.frames.Range(f.Start); ok {
			f.End = end
		}
	}
	return f
}

// nextSymbol bounds code that has neither a size nor unwind data, such as the C
// runtime's _init. It returns start if no section holds that.
func (c *Code) nextSymbol(start uint64) uint64 {
	end := start
	for _, s := range c.file.ELF.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 && start-s.Addr < s.Size {
			end = s.Addr + s.Size
		}
	}
	if c.symbolStarts == nil {
		for _, symbol := range c.file.Symbols() {
			c.symbolStarts = append(c.symbolStarts, symbol.Address)
		}
		slices.Sort(c.symbolStarts)
	}
	if next, _ := slices.BinarySearch(c.symbolStarts, start+1); next < len(c.symbolStarts) {
		end = min(end, c.symbolStarts[next])
	}
	return max(start, end)
}

// boundsAt tries unwind data first, which needs no sorted symbols.
func (c *Code) boundsAt(address uint64) (Range, bool) {
	if start, end, ok := c.frames.Range(address); ok {
		return Range{start, end}, true
	}
	f, ok := c.FunctionAt(address)
	return f.bounds(), ok
}

// CheckBoundary returns an error unless address is known to start an instruction.
func (c *Code) CheckBoundary(address uint64) error {
	if !c.file.IsCode(address) {
		return fmt.Errorf("%#x is not in the file's code", address)
	}
	f, ok := c.FunctionAt(address)
	if ok {
		return c.checkBoundary(f, address)
	}
	if named, ok := c.functionAt(address); ok && named.Start == address {
		return nil
	}
	if c.machine == elf.EM_AARCH64 && address%4 == 0 {
		return nil
	}
	return fmt.Errorf("%#x is in no known function, so nothing shows that it starts an instruction", address)
}

func (c *Code) checkBoundary(f Function, address uint64) error {
	b := c.body(f.bounds())
	if b.startsInstruction(address) {
		return nil
	}
	if address >= b.decodedEnd {
		return fmt.Errorf("%s cannot be decoded beyond +%d, so nothing shows that %#x starts an instruction",
			f.label(), b.decodedEnd-f.Start, address)
	}
	before, _ := b.previous(address)
	inst, _ := c.decode(before)
	return fmt.Errorf("%#x is inside an instruction of %s; the nearest start at +%d and +%d",
		address, f.label(), before-f.Start, before+uint64(inst.Length)-f.Start)
}

// Text spells the instruction at address. It is slow.
func (c *Code) Text(address uint64) string {
	return isa.Text(c.machine, c.file.BytesAt(address), address)
}

func (c *Code) decode(address uint64) (inst isa.Inst, ok bool) {
	ok = inst.Decode(c.machine, c.file.BytesAt(address), address)
	return inst, ok
}

// hasFrame reports whether unwind data shows that, at address, the stack is no
// longer as the caller left it.
func (c *Code) hasFrame(address uint64) bool {
	row, ok := c.frames.Row(address)
	return ok && !c.isEntryRule(row.CFA)
}

func (c *Code) isEntryRule(cfa cfi.Rule) bool {
	return cfa.Kind == cfi.IsRegister && cfa.Register == c.abi.StackPointer && cfa.Offset == c.abi.ReturnAddressSize
}

// isCold reports whether f is a part of another function.
func (c *Code) isCold(f Function) bool {
	_, piece := symname.Split(f.Name)
	return piece == symname.Cold && !f.Go || c.hasFrame(f.Start)
}

func (c *Code) startsFunction(address uint64) bool {
	if !c.file.IsCode(address) {
		return false
	}
	if start, _, ok := c.frames.Range(address); ok && start == address {
		return true
	}
	f, ok := c.functionAt(address)
	return ok && f.Start == address
}

func (c *Code) landingPads(address uint64) ([]uint64, bool) {
	if !c.hasLandingPads {
		return nil, true
	}
	return c.frames.LandingPads(address)
}

// RunsStraightTo reports whether the code at start reaches target with no jump.
func (c *Code) RunsStraightTo(start, target uint64) bool {
	var inst isa.Inst
	for start < target && inst.Decode(c.machine, c.file.BytesAt(start), start) &&
		(inst.Flow == isa.Next || inst.Flow == isa.Branch) {
		start += uint64(inst.Length)
	}
	return start == target
}

// OnlyMovesData reports whether f runs straight to its return, with no branch or call.
func (c *Code) OnlyMovesData(f Function) bool {
	for address := f.Start; address < f.End; {
		inst, ok := c.decode(address)
		if !ok || inst.Flow != isa.Next {
			return ok && inst.Flow == isa.Return
		}
		address += uint64(inst.Length)
	}
	return false
}

// Formed returns the addresses outside f that its instructions put in registers.
func (c *Code) Formed(f Function) []uint64 { return c.body(c.sized(f).bounds()).tables }
