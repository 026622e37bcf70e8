// Package linkage finds variables whose addresses the dynamic loader decides:
// exported globals and thread-locals.
package linkage

import (
	"debug/elf"
	"errors"
	"slices"
	"strings"
	"sync"

	"utrace/internal/binary/object"
	"utrace/internal/fetch"
)

const wordSize = 8

var errNoThreadLocal = errors.New("not among the file's thread-locals")

// Table answers for one file, from the slots that the loader fills in it.
type Table struct {
	file  *object.File
	slots func() []object.Slot
	// threadBlock is how far a program's own thread-locals are from the thread pointer.
	threadBlock int64
}

// New reads nothing yet.
func New(file *object.File, threadBlock int64) *Table {
	return &Table{file, sync.OnceValue(func() []object.Slot { return slices.Collect(file.Slots()) }), threadBlock}
}

// Global is the copy that the file's code uses of the variable that it defines at
// address. A program that uses a library's variable holds the only live one.
func (t *Table) Global(address uint64) fetch.Expr {
	for _, slot := range t.slots() {
		if slot.Kind == object.AddressSlot && slot.Defined && slot.Target == address {
			return contents(slot, 0)
		}
	}
	return fetch.AtAddress(address)
}

// Imported is the address of another file's variable, if this file's code uses it.
func (t *Table) Imported(name string) (fetch.Expr, bool) {
	for _, slot := range t.slots() {
		if slot.Defined || slot.Symbol != name {
			continue
		}
		if slot.Kind == object.AddressSlot {
			return contents(slot, 0), true
		}
		if address := t.threadLocalOf(slot); address != nil {
			return address, true
		}
	}
	return nil, false
}

// ThreadLocal is the address of what lies at offset in the file's block.
func (t *Table) ThreadLocal(offset uint64) (fetch.Expr, error) {
	i := slices.IndexFunc(t.file.ELF.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_TLS })
	if i < 0 {
		return nil, errNoThreadLocal
	}
	// In split DWARF, gcc writes the address in the block's template instead.
	switch block := t.file.ELF.Progs[i]; {
	case offset < block.Memsz:
	case offset-block.Vaddr < block.Memsz:
		offset -= block.Vaddr
	default:
		return nil, errNoThreadLocal
	}
	if t.file.IsProgram() {
		return threadPointer().Plus(t.threadBlock + int64(offset)), nil
	}
	// Any slot leads to the block, but another file may have taken over its symbol.
	for _, serves := range []func(object.Slot) bool{
		func(slot object.Slot) bool { return slot.Symbol != "" && slot.Target == offset },
		func(slot object.Slot) bool { return slot.Symbol == "" },
		func(object.Slot) bool { return true },
	} {
		for _, slot := range t.slots() {
			if !slot.Defined || !serves(slot) {
				continue
			}
			if address := t.threadLocalOf(slot); address != nil {
				return address.Plus(int64(offset - slot.Target)), nil
			}
		}
	}
	return nil, errors.New("a library's thread-local whose place only the loader knows")
}

func threadPointer() fetch.Expr { return fetch.Expr{{Op: fetch.ThreadPointer}} }

func contents(slot object.Slot, word uint64) fetch.Expr {
	return fetch.AtAddress(slot.Address + word*wordSize).Deref(wordSize)
}

// threadLocalOf is the address of the slot's Target, or nil if it is no thread-local.
func (t *Table) threadLocalOf(slot object.Slot) fetch.Expr {
	switch slot.Kind {
	case object.ThreadOffsetSlot:
		return threadPointer().Combine(fetch.Add, contents(slot, 0))
	case object.DescriptorSlot:
		// For a library that was there from the start, the second word is a small
		// offset. For others it is a pointer, and none is so small.
		const reach = 1 << 21
		isOffset := contents(slot, 1).Plus(reach).Combine(fetch.LessUnsigned, fetch.Constant(2*reach))
		return threadPointer().Combine(fetch.Add, contents(slot, 1)).Provided(isOffset, fetch.NotAllocated)
	case object.ModuleSlot:
		if !slices.ContainsFunc(t.file.DynamicStrings(elf.DT_NEEDED), isGlibc) {
			return nil
		}
		block := t.moduleBlock(contents(slot, 0))
		if slot.Symbol != "" {
			return block.Combine(fetch.Add, contents(slot, 1))
		}
		return block
	}
	return nil
}

func isGlibc(library string) bool {
	return library == "libc.so.6" || strings.HasPrefix(library, "ld-linux-")
}

// moduleBlock looks in glibc's vector of a thread's blocks. Its length comes
// before it, and a block that the thread has not used yet is 0 or -1.
func (t *Table) moduleBlock(module fetch.Expr) fetch.Expr {
	const entrySize = 16
	vector := threadPointer()
	if t.file.ELF.Machine == elf.EM_X86_64 {
		vector = vector.Plus(wordSize)
	}
	vector = vector.Deref(wordSize)
	inVector := module.Combine(fetch.LessUnsigned, vector.Plus(-entrySize).Deref(wordSize).Plus(1))
	entry := vector.Combine(fetch.Add, module.Combine(fetch.Multiply, fetch.Constant(entrySize)))
	block := entry.Provided(inVector, fetch.NotAllocated).Deref(wordSize)
	return block.Provided(fetch.Constant(0).Combine(fetch.LessSigned, block), fetch.NotAllocated)
}
