package place

import (
	"debug/elf"
	"encoding/binary"

	"utrace/internal/binary/isa"
	"utrace/internal/binary/object"
)

// assess says how the kernel that the options describe treats a probe on inst.
func (c *Code) assess(inst *isa.Inst, address uint64) (isa.Cost, isa.Hazard) {
	const pageSize = 4096
	hazard := inst.Hazard
	switch {
	case c.machine == elf.EM_AARCH64:
		if hazard == isa.Harmless && c.leadsToExclusiveStore(address) {
			hazard = isa.Exclusive
		}
		if hazard == isa.Harmless && c.restartsAfterPreemption(inst, address) {
			hazard = isa.Restarts
		}
	case hazard == isa.PushesReturnAddress:
		if c.options.NoShadowStacks || !c.allowsShadowStacks() {
			hazard = isa.Harmless
		}
	case !c.options.FastNops:
	case hazard == isa.TenByteNop:
		if address%pageSize+uint64(inst.Length) <= pageSize {
			return isa.Fast, isa.Harmless
		}
	case inst.Is(isa.Nop) && hazard != isa.SegmentPrefix && hazard != isa.LockPrefix:
		// A kernel with the fast path emulates nops of every length.
		return isa.Emulated, isa.Harmless
	}
	return inst.Cost, hazard
}

// restartsAfterPreemption reports whether inst sets the scratch register of Go's
// arm64 assembler. Preemption destroys that, so the runtime resumes at the start
// of the sequence that needs it, and only the last instruction runs once.
func (c *Code) restartsAfterPreemption(inst *isa.Inst, address uint64) bool {
	const scratch = 27
	if inst.Writes != isa.SetOf(scratch) {
		return false
	}
	f, _ := c.functionAt(address)
	return f.Go
}

// allowsShadowStacks reports whether the file is marked as working with them.
// The loader turns them off in a process with a file that is not.
func (c *Code) allowsShadowStacks() bool {
	const x86Features, shadowStack = 0xc0000002, 2
	for _, p := range c.file.ELF.Progs {
		if p.Type != elf.PT_NOTE && p.Type != elf.PT_GNU_PROPERTY {
			continue
		}
		for note := range object.Notes(c.file.Slice(p.Off, p.Filesz)) {
			const gnuProperties = 5
			if note.Owner != "GNU" || note.Type != gnuProperties {
				continue
			}
			// Each property is a type, a size and its data, padded to 8 bytes.
			for rest := note.Description; len(rest) >= 12; {
				if binary.LittleEndian.Uint32(rest) == x86Features {
					return rest[8]&shadowStack != 0
				}
				size := (uint64(binary.LittleEndian.Uint32(rest[4:])) + 7) &^ 7
				rest = rest[min(8+size, uint64(len(rest))):]
			}
		}
	}
	return false
}

// leadsToExclusiveStore reports whether a store-exclusive can follow address
// before a load-exclusive does. A trap in between makes that store fail.
func (c *Code) leadsToExclusiveStore(address uint64) bool {
	// The architecture promises progress only within 32 instructions.
	const budget = 48
	pending := append(make([]uint64, 0, budget), address)
	for i := 0; i < len(pending) && i < budget; i++ {
		inst, ok := c.decode(pending[i])
		switch {
		case inst.Is(isa.StoresExclusive):
			return true
		case !ok, inst.Is(isa.LoadsExclusive), inst.Is(isa.Stores), inst.StackChange != 0:
			continue
		}
		if inst.Flow == isa.Next || inst.Flow == isa.Branch {
			pending = append(pending, pending[i]+uint64(inst.Length))
		}
		if inst.Flow == isa.Jump || inst.Flow == isa.Branch {
			pending = append(pending, inst.Target)
		}
	}
	return false
}
