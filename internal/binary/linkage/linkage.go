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

const (
	wordSize = 8
	// vectorEntrySize is that of an entry in glibc's vector of a thread's blocks.
	vectorEntrySize = 16
)

var errNoThreadLocal = errors.New("not among the file's thread-locals")

// Table answers for one file, from the slots that the loader fills in it.
type Table struct {
	// Program, if set, returns the traced program, or nil if there is no single one.
	Program func() *object.File

	interposable func() map[uint64][]string
	file         *object.File
	slots        func() []object.Slot
	// threadBlock is how far a program's own thread-locals are from the thread pointer.
	threadBlock int64
}

// New reads nothing yet.
func New(file *object.File, threadBlock int64) *Table {
	t := &Table{file: file, threadBlock: threadBlock}
	t.slots = sync.OnceValue(func() []object.Slot { return slices.Collect(file.Slots()) })
	t.interposable = sync.OnceValue(t.readInterposable)
	return t
}

// Global is the copy that the file's code uses of the variable that it defines at
// address. A program that uses a library's variable holds the only live one.
func (t *Table) Global(address uint64) fetch.Expr {
	for _, slot := range t.slots() {
		if slot.Kind == object.AddressSlot && slot.Defined && slot.Target == address {
			return contents(slot, 0)
		}
	}
	return t.unreferenced(address)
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
		return t.described(slot)
	case object.ModuleSlot:
		if !t.usesGlibc() {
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

func (t *Table) usesGlibc() bool {
	return slices.ContainsFunc(t.file.DynamicStrings(elf.DT_NEEDED), func(library string) bool {
		return library == "libc.so.6" || strings.HasPrefix(library, "ld-linux-")
	})
}

// described follows a TLS descriptor. If the loader found room for the block
// beside the thread pointer, its second word is a small offset. Otherwise it
// points to the module's number and the offset in its block, and no pointer is
// so small. Both ways are evaluated, so the one not taken must not fail.
func (t *Table) described(slot object.Slot) fetch.Expr {
	const reach = 1 << 21
	readable := fetch.AtAddress(slot.Address)
	return fetch.Sharing(contents(slot, 1), func(argument fetch.Expr) fetch.Expr {
		isSmall := argument.Plus(reach).Combine(fetch.LessUnsigned, fetch.Constant(2*reach))
		return fetch.Sharing(isSmall, func(isOffset fetch.Expr) fetch.Expr {
			record := fetch.Choose(isOffset, readable, argument)
			vector := fetch.Choose(isOffset, readable, t.blockVector())
			block := fetch.Sharing(vector, func(vector fetch.Expr) fetch.Expr {
				return describedBlock(vector, record, isOffset)
			})
			block = requireAllocated(fetch.Choose(isOffset, threadPointer(), block))
			return block.Combine(fetch.Add, fetch.Choose(isOffset, argument, record.Plus(wordSize).Deref(wordSize)))
		})
	})
}

// describedBlock looks up the module that a descriptor's record names, unless skip is set.
//
// A library with descriptors need not name its C library, so the vector has to
// tell. musl's is an array of blocks, all allocated. glibc's has entries of two
// words. The first entry is a generation and 0, and a vector that is older than
// the record's generation knows nothing of the module yet.
func describedBlock(vector, record, skip fetch.Expr) fetch.Expr {
	zero := fetch.Constant(0)
	second := vector.Plus(wordSize).Deref(wordSize)
	return fetch.Sharing(second.Combine(fetch.Equal, zero), func(isGlibc fetch.Expr) fetch.Expr {
		isOld := vector.Deref(wordSize).Combine(fetch.LessUnsigned, record.Plus(2*wordSize).Deref(wordSize))
		isKnown := isOld.Combine(fetch.And, isGlibc).Combine(fetch.Equal, zero).Combine(fetch.Or, skip)
		entrySize := fetch.Choose(isGlibc, fetch.Constant(vectorEntrySize), fetch.Constant(wordSize))
		module := fetch.Choose(skip, zero, record.Deref(wordSize))
		entry := vector.Combine(fetch.Add, module.Combine(fetch.Multiply, entrySize))
		return entry.Provided(isKnown, fetch.NotAllocated).Deref(wordSize)
	})
}

// blockVector is the loader's vector of a thread's blocks.
func (t *Table) blockVector() fetch.Expr {
	if t.file.ELF.Machine == elf.EM_X86_64 {
		return threadPointer().Plus(wordSize).Deref(wordSize)
	}
	return threadPointer().Deref(wordSize)
}

// moduleBlock looks in glibc's vector, whose length comes before it.
func (t *Table) moduleBlock(module fetch.Expr) fetch.Expr {
	vector := t.blockVector()
	inVector := module.Combine(fetch.LessUnsigned, vector.Plus(-vectorEntrySize).Deref(wordSize).Plus(1))
	entry := vector.Combine(fetch.Add, module.Combine(fetch.Multiply, fetch.Constant(vectorEntrySize)))
	return requireAllocated(entry.Provided(inVector, fetch.NotAllocated).Deref(wordSize))
}

// requireAllocated fails for a block that the thread has not used yet, which is 0 or -1.
func requireAllocated(block fetch.Expr) fetch.Expr {
	return fetch.Sharing(block, func(block fetch.Expr) fetch.Expr {
		return block.Provided(fetch.Constant(0).Combine(fetch.LessSigned, block), fetch.NotAllocated)
	})
}
