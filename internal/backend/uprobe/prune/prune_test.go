package prune

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cilium/ebpf/asm"
)

func jump(op asm.JumpOp, register asm.Register, slots int16) asm.Instruction {
	return asm.Instruction{OpCode: op.Op(asm.ImmSource), Dst: register, Offset: slots}
}

func TestOnlyWhatSettingsRuleOutGoes(t *testing.T) {
	address := asm.LoadMapValue(asm.R6, 0, 4).WithReference(Section)
	load := asm.LoadMem(asm.R1, asm.R6, 0, asm.Word)
	wide, call := asm.LoadImm(asm.R2, 1<<40, asm.DWord), asm.Call.Label("feature")
	feature := asm.Instructions{asm.Mov.Imm(asm.R0, 7).WithSymbol("feature"), asm.Return()}
	switched := slices.Concat(asm.Instructions{
		jump(asm.JEq, asm.R2, 7), address, load, jump(asm.JEq, asm.R1, 3), wide, call, asm.Return(),
	}, feature)
	// The second time round, the register no longer holds the setting.
	looping := asm.Instructions{
		address, load, jump(asm.JNE, asm.R1, 2), asm.FnKtimeGetNs.Call(), jump(asm.Ja, 0, -3), asm.Return(),
	}
	for name, c := range map[string]struct {
		code, want asm.Instructions
		settings   Settings
	}{
		"off": {switched, asm.Instructions{
			jump(asm.JEq, asm.R2, 4), address, load, jump(asm.Ja, 0, 0), asm.Return(),
		}, Settings{4: {0, 0, 0, 0}}},
		"on": {switched, slices.Concat(asm.Instructions{
			jump(asm.JEq, asm.R2, 6), address, load, wide, call, asm.Return(),
		}, feature), Settings{4: {0, 1, 0, 0}}},
		"not given":   {switched, switched, Settings{0: {0, 0, 0, 0}}},
		"overwritten": {looping, looping, Settings{4: {0, 0, 0, 0}}},
	} {
		if got := Program(c.code, c.settings); fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("%s: got\n%v\nwant\n%v", name, got, c.want)
		}
	}
}
