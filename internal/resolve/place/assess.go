package place

import (
	"debug/elf"
	"encoding/binary"

	"utrace/internal/binary/isa"
	"utrace/internal/binary/object"
)

// assess adds to the back end's judgement what only the code around inst shows.
func (p *Placer) assess(inst *isa.Inst, address uint64) (isa.Cost, isa.Hazard) {
	cost, hazard := p.options.Costs(inst, address)
	switch {
	case hazard == isa.PushesReturnAddress && !p.allowsShadowStacks():
		hazard = isa.Harmless
	case hazard != isa.Harmless || p.machine != elf.EM_AARCH64:
	case p.leadsToExclusiveStore(address):
		hazard = isa.Exclusive
	case p.restartsAfterPreemption(inst, address):
		hazard = isa.Restarts
	}
	return cost, hazard
}

// restartsAfterPreemption reports whether inst sets the scratch register of Go's
// arm64 assembler. Preemption destroys that, so the runtime resumes at the start
// of the sequence that needs it, and only the last instruction runs once.
func (p *Placer) restartsAfterPreemption(inst *isa.Inst, address uint64) bool {
	const scratch = 27
	if inst.Writes != isa.SetOf(scratch) {
		return false
	}
	f, _ := p.functionAt(address)
	return f.Go
}

// allowsShadowStacks reports whether the file is marked as working with them.
// The loader turns them off in a process with a file that is not.
func (p *Placer) allowsShadowStacks() bool {
	const x86Features, shadowStack = 0xc0000002, 2
	for _, segment := range p.file.ELF.Progs {
		if segment.Type != elf.PT_NOTE && segment.Type != elf.PT_GNU_PROPERTY {
			continue
		}
		for note := range object.Notes(p.file.Slice(segment.Off, segment.Filesz)) {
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
func (p *Placer) leadsToExclusiveStore(address uint64) bool {
	// The architecture promises progress only within 32 instructions.
	const budget = 48
	pending := append(make([]uint64, 0, budget), address)
	for i := 0; i < len(pending) && i < budget; i++ {
		inst, ok := p.decode(pending[i])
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

// exactSite reports whether a probe may go on the instruction at address.
func (p *Placer) exactSite(address uint64) (Site, bool) {
	inst, ok := p.decode(address)
	cost, hazard := p.assess(&inst, address)
	site := Site{Address: address, Point: address, Cost: cost}
	return site, ok && hazard == isa.Harmless && p.whyForbidden(address) == nil
}
