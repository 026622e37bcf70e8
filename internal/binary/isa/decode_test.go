package isa_test

import (
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"utrace/internal/binary/isa"
)

const x86, arm = elf.EM_X86_64, elf.EM_AARCH64

func TestKernelTreatment(t *testing.T) {
	for _, c := range []struct {
		machine    elf.Machine
		code, text string
		cost       isa.Cost
		hazard     isa.Hazard
	}{
		{x86, "55", "push %rbp", isa.Emulated, isa.Harmless},
		{x86, "4157", "push %r15", isa.Emulated, isa.Harmless},
		{x86, "4855", "push %rbp", isa.Stepped, isa.Harmless},
		{x86, "90", "nop", isa.Emulated, isa.Harmless},
		{x86, "7402", "je 0x1004", isa.Emulated, isa.Harmless},
		{x86, "e302", "jrcxz 0x1004", isa.Stepped, isa.Harmless},
		{x86, "f30f1efa", "endbr64", isa.Stepped, isa.Harmless},
		{x86, "e800000000", "", isa.Emulated, isa.PushesReturnAddress},
		{x86, "666648e800000000", "", isa.Emulated, isa.SizePrefix},
		{x86, "6690", "", isa.Emulated, isa.SizePrefix},
		{x86, "4990", "", isa.Stepped, isa.MistakenForNop},
		{x86, "0f1f440000", "", isa.Stepped, isa.FiveByteNop},
		{x86, "662e0f1f840000000000", "", isa.Stepped, isa.TenByteNop},
		{x86, "f00fc107", "", isa.Stepped, isa.LockPrefix},
		{x86, "3effe0", "", isa.Stepped, isa.SegmentPrefix},
		{x86, "f348ab", "", isa.Stepped, isa.Repeats},
		{x86, "9c", "", isa.Stepped, isa.SeesTrapFlag},
		{x86, "f4", "hlt", isa.Stepped, isa.Privileged},
		{x86, "0f05", "syscall", isa.Stepped, isa.SystemCall},
		{x86, "c5fdebc1", ".byte c5 fd eb c1", isa.Stepped, isa.VectorEncoding},
		// APX, which this objdump lacks: add, movabs and imul on r16, and a three-operand add.
		{x86, "d51801c0", "", isa.Stepped, isa.VectorEncoding},
		{x86, "d518b80102030405060708", "", isa.Stepped, isa.VectorEncoding},
		{x86, "d5c8afc0", "", isa.Stepped, isa.VectorEncoding},
		{x86, "62f4fc1081c001020304", "", isa.Stepped, isa.VectorEncoding},
		{arm, "c0035fd6", "ret", isa.Emulated, isa.Harmless},
		{arm, "02000014", "b 0x1008", isa.Emulated, isa.Harmless},
		{arm, "00000090", "", isa.Emulated, isa.Harmless},
		{arm, "3f2303d5", "paciasp", isa.Stepped, isa.Harmless},
		{arm, "ff0b5fd6", "", isa.Stepped, isa.NotSteppable}, // retaa
		{arm, "bf2303d5", "", isa.Stepped, isa.NotSteppable}, // autiasp
		{arm, "40000058", "", isa.Stepped, isa.NotSteppable}, // ldr of a literal
		{arm, "00fcdf88", "ldar w0, [x0]", isa.Stepped, isa.NotSteppable},
		{arm, "207c5f88", "ldxr w0, [x1]", isa.Stepped, isa.Exclusive},
		{arm, "010000d4", "", isa.Stepped, isa.SystemCall},
	} {
		code, _ := hex.DecodeString(c.code)
		var inst isa.Inst
		if !inst.Decode(c.machine, append(code, 0, 0, 0, 0), 0x1000) || int(inst.Length) != len(code) {
			t.Errorf("%s: length %d", c.code, inst.Length)
		}
		if inst.Is(isa.Emulable) != (c.cost == isa.Emulated) || inst.Hazard != c.hazard {
			t.Errorf("%s is emulable: %t, and %v; want %v and %v", c.code, inst.Is(isa.Emulable), inst.Hazard, c.cost, c.hazard)
		}
		if text := isa.Text(c.machine, code, 0x1000); c.text != "" && text != c.text {
			t.Errorf("%s reads %q, want %q", c.code, text, c.text)
		}
	}
}

// checkAnyBytes holds for every input: an instruction depends on its own bytes
// alone, and needs them all.
func checkAnyBytes(t interface{ Fatalf(string, ...any) }, code []byte) {
	for _, machine := range []elf.Machine{x86, arm} {
		isa.ScanBranches(machine, code, 0x1000, func(_, _ uint64) {})
		var inst, again isa.Inst
		if isa.Text(machine, code, 0x1000); !inst.Decode(machine, code, 0x1000) {
			continue
		}
		if !again.Decode(machine, code[:inst.Length], 0x1000) || again != inst || inst.Length > 15 {
			t.Fatalf("% x gives %+v, and alone %+v", code, inst, again)
		}
		if again.Decode(machine, code[:inst.Length-1], 0x1000) {
			t.Fatalf("% x decodes without its last byte", code[:inst.Length])
		}
	}
}

func TestAnyBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		code := rapid.SliceOfN(rapid.Byte(), 0, 80).Draw(t, "code")
		for i := range code {
			checkAnyBytes(t, code[i:])
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x62\xf4\xfc\x10\x81\x84"))
	f.Add([]byte("\xc4\xe3\x7d\x39\x07\x01"))
	f.Fuzz(func(t *testing.T, code []byte) { checkAnyBytes(t, code) })
}

func TestScanFindsWhatAPlainLoopFinds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		likely := rapid.OneOf(rapid.Byte(), rapid.SampledFrom([]byte{0x0f, 0x80, 0x8f, 0xe8, 0xe9}))
		code := rapid.SliceOfN(likely, 0, 300).Draw(t, "code")
		want, got := map[uint64]uint64{}, map[uint64]uint64{}
		for at := range code {
			end := at + 5
			if code[at] == 0x0f && end < len(code) && code[at+1]>>4 == 8 {
				end++
			} else if code[at] != 0xe8 && code[at] != 0xe9 || end > len(code) {
				continue
			}
			want[uint64(at)] = uint64(end) + uint64(int32(binary.LittleEndian.Uint32(code[end-4:])))
		}
		isa.ScanBranches(x86, code, 0, func(source, target uint64) { got[source] = target })
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestParseRegister(t *testing.T) {
	for machine, registers := range map[elf.Machine]map[string]isa.Register{
		x86: {
			"%rax": {Size: 8}, "%ah": {Size: 1, Shift: 8}, "ECX": {Number: 2, Size: 4}, "di": {Number: 5, Size: 2},
			"sil": {Number: 4, Size: 1}, "bl": {Number: 3, Size: 1}, "r8d": {Number: 8, Size: 4}, "r15b": {Number: 15, Size: 1},
			"rip": {Number: 16, Size: 8},
		},
		arm: {
			"x3": {Number: 3, Size: 8}, "w30": {Number: 30, Size: 4}, "sp": {Number: 31, Size: 8}, "lr": {Number: 30, Size: 8},
			"wzr": {Size: 4, Zero: true},
		},
	} {
		for name, want := range registers {
			if got, err := isa.ParseRegister(machine, name); err != nil || got != want {
				t.Errorf("%s: %+v, %v; want %+v", name, got, err, want)
			}
		}
	}
	for machine, isVector := range map[elf.Machine]map[string]bool{
		x86: {"%xmm0": true, "st(1)": true, "": false, "sih": false, "r16": false, "r08": false, "x0": false},
		arm: {"d0": true, "v31": true, "x31": false, "x+1": false, "rax": false},
	} {
		for name, want := range isVector {
			if _, err := isa.ParseRegister(machine, name); err == nil || errors.Is(err, isa.ErrVectorRegister) != want {
				t.Errorf("%q: %v", name, err)
			}
		}
	}
}
