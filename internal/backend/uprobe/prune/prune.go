// Package prune takes the code that a run's settings rule out from a BPF program.
//
// The kernel would drop it too, but only after several passes over all of it, so
// every feature of the program would slow the start of every run.
package prune

import (
	"encoding/binary"
	"slices"

	"github.com/cilium/ebpf/asm"
)

// Section is where a program's settings are.
const Section = ".rodata"

// Settings holds the bytes of each setting, by its offset in the Section.
type Settings map[uint64][]byte

// fact is what is known of a register at an instruction, on every path to it.
type fact struct {
	kind   factKind
	number uint64
}

type factKind uint8

const (
	unknown factKind = iota
	constant
	settingAddress // number is an offset in the Section
)

// registers has a fact for each of r0 to r10.
type registers [asm.R10 + 1]fact

// flow propagates constants through a program, along the branches that they allow.
type flow struct {
	code     asm.Instructions
	settings Settings
	// targets has the index that each jump leads to, and functions each one's first.
	targets   []int
	functions map[string]int
	// before is nil for an instruction that nothing reaches.
	before  []*registers
	pending []int
}

// Program returns code without the branches that the settings decide, and without
// what only those led to.
func Program(code asm.Instructions, settings Settings) asm.Instructions {
	f := &flow{code: code, settings: settings, functions: map[string]int{}, before: make([]*registers, len(code))}
	f.findTargets()
	f.reach(0, registers{})
	for len(f.pending) > 0 {
		last := len(f.pending) - 1
		index := f.pending[last]
		f.pending = f.pending[:last]
		f.step(index)
	}
	return f.reached()
}

func isJump(ins *asm.Instruction) bool {
	op := ins.OpCode.JumpOp()
	return ins.OpCode.Class().IsJump() && op != asm.Call && op != asm.Exit
}

func slotsOf(ins *asm.Instruction) int { return int(ins.Size() / asm.InstructionSize) }

func (f *flow) findTargets() {
	// A jump counts slots, and a 64-bit load takes two.
	starts := make([]int, len(f.code)+1)
	for i := range f.code {
		starts[i+1] = starts[i] + slotsOf(&f.code[i])
		if name := f.code[i].Symbol(); name != "" {
			f.functions[name] = i
		}
	}
	f.targets = make([]int, len(f.code))
	for i := range f.code {
		if isJump(&f.code[i]) {
			f.targets[i], _ = slices.BinarySearch(starts, starts[i+1]+int(f.code[i].Offset))
		}
	}
}

// reach notes a path to an instruction, and revisits it if less is now known there.
func (f *flow) reach(index int, state registers) {
	known := f.before[index]
	if known == nil {
		f.before[index], f.pending = &state, append(f.pending, index)
		return
	}
	changed := false
	for r := range known {
		if known[r].kind != unknown && known[r] != state[r] {
			known[r], changed = fact{}, true
		}
	}
	if changed {
		f.pending = append(f.pending, index)
	}
}

func (f *flow) step(index int) {
	ins, state := &f.code[index], *f.before[index]
	if ins.IsFunctionReference() {
		f.reach(f.functions[ins.Reference()], registers{})
	}
	switch class := ins.OpCode.Class(); {
	case isJump(ins):
		taken, decided := decide(ins, &state)
		if taken || !decided {
			f.reach(f.targets[index], state)
		}
		if taken {
			return
		}
	case class.IsJump() && ins.OpCode.JumpOp() == asm.Exit:
		return
	case class.IsJump():
		clear(state[:asm.R6])
	case class.IsStore() && ins.OpCode.Mode() == asm.AtomicMode:
		state[asm.R0], state[ins.Src] = fact{}, fact{}
	case !class.IsStore():
		state[ins.Dst] = f.result(ins, &state)
	}
	f.reach(index+1, state)
}

// result is what a load or a calculation leaves in its register.
func (f *flow) result(ins *asm.Instruction, state *registers) fact {
	switch op := ins.OpCode; {
	case ins.IsLoadFromMap() && ins.Src == asm.PseudoMapValue && ins.Reference() == Section:
		return fact{settingAddress, uint64(ins.Constant) >> 32}
	case op.Class() == asm.LdXClass && op.Mode() == asm.MemMode && state[ins.Src].kind == settingAddress:
		if setting := f.settings[state[ins.Src].number+uint64(ins.Offset)]; len(setting) == op.Size().Sizeof() {
			var word [8]byte
			copy(word[:], setting)
			return fact{constant, binary.LittleEndian.Uint64(word[:])}
		}
	case op == asm.Mov.Op(asm.RegSource) && ins.Offset == 0:
		return state[ins.Src]
	}
	return fact{}
}

// decide knows only tests for equality, which is how features are switched.
func decide(ins *asm.Instruction, state *registers) (taken, decided bool) {
	switch left := state[ins.Dst]; {
	case ins.OpCode.JumpOp() == asm.Ja:
		return true, true
	case left.kind != constant:
	case ins.OpCode == asm.JEq.Op(asm.ImmSource):
		return left.number == uint64(ins.Constant), true
	case ins.OpCode == asm.JNE.Op(asm.ImmSource):
		return left.number != uint64(ins.Constant), true
	}
	return false, false
}

// reached copies the instructions that are reached, with jumps that fit.
func (f *flow) reached() (kept asm.Instructions) {
	// starts has the new slot of each instruction, or of the next that is kept.
	starts := make([]int, len(f.code)+1)
	var origins []int
	for i, ins := range f.code {
		starts[i+1] = starts[i]
		if f.before[i] == nil {
			continue
		}
		if isJump(&ins) {
			taken, decided := decide(&ins, f.before[i])
			if decided && !taken {
				continue
			}
			if taken {
				ins = asm.Instruction{OpCode: asm.Ja.Op(asm.ImmSource), Metadata: ins.Metadata}
			}
		}
		kept, origins = append(kept, ins), append(origins, i)
		starts[i+1] += slotsOf(&ins)
	}
	for i, origin := range origins {
		if isJump(&kept[i]) {
			kept[i].Offset = int16(starts[f.targets[origin]] - starts[origin+1])
		}
	}
	return kept
}
