package sdt

import (
	"debug/elf"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"utrace/internal/binary/object"
	"utrace/internal/fetch"
)

func testCompiler(machine elf.Machine) *Compiler {
	table := newSymbolTable([]object.Symbol{
		{Name: "table", Address: 0x4010}, {Name: "table", Address: 0x4010},
		{Name: "a-b c", Address: 0x5000}, {Name: "count.0", Address: 0x6000}, {Name: "si", Address: 0x7000},
		{Name: "twin", Address: 1}, {Name: "twin", Address: 2},
		{Name: "imported", Imported: true},
		{Name: "local", Address: 4, Type: elf.STT_TLS},
	})
	return &Compiler{
		machine:  machine,
		segments: []*elf.Prog{{ProgHeader: elf.ProgHeader{Type: elf.PT_TLS, Vaddr: 0x3000, Memsz: 20, Align: 32}}},
		symbols:  func() symbolTable { return table },
	}
}

const (
	loadBias      = 0x7000_0000
	threadPointer = 0x9000_0000
)

// registerValue differs for each register, and is negative in every narrow width.
func registerValue(number int64) int64 { return number<<32 | 0x8182_8384 }

// evaluate runs an expression in a machine whose every word of memory holds its
// own address, so a result shows where it was read.
func evaluate(expr fetch.Expr) int64 {
	var stack []int64
	pop := func() int64 {
		top := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		return top
	}
	for _, step := range expr {
		var result int64
		switch step.Op {
		case fetch.Const:
			result = step.Arg
		case fetch.Register:
			result = registerValue(step.Arg)
		case fetch.Address:
			result = loadBias + step.Arg
		case fetch.ThreadPointer:
			result = threadPointer
		case fetch.Load:
			result = pop() & (1<<(8*step.Arg) - 1)
		case fetch.ZeroExtend:
			result = pop() & (1<<step.Arg - 1)
		case fetch.SignExtend:
			result = pop() << (64 - step.Arg) >> (64 - step.Arg)
		case fetch.Add:
			result = pop() + pop()
		case fetch.Multiply:
			result = pop() * pop()
		case fetch.ShiftLeft:
			bits := pop()
			result = pop() << bits
		case fetch.ShiftRight:
			bits := pop()
			result = pop() >> bits
		default:
			panic(step)
		}
		stack = append(stack, result)
	}
	if len(stack) != 1 {
		panic(expr)
	}
	return stack[0]
}

func TestOperands(t *testing.T) {
	r := registerValue
	for machine, cases := range map[elf.Machine]map[string]int64{
		elf.EM_X86_64: {
			"-4@$-5": -5, "4@$-1": 0xffff_ffff, "8@$table+8": loadBias + 0x4018, "8f@$1.5": 0x3ff8 << 48,
			"8@%rdi": r(5), "1@%ah": 0x83, "-1@%ah": 0x83 - 256, "8@%r8d": 0x8182_8384, "%ax": 0x8384 - 0x1_0000, "8@rdi": r(5),
			"8@-24(%rbp)": r(6) - 24, "8@16(%rax,%rbx,4)": r(0) + 4*r(3) + 16, "8@(,%rbx,8)": 8 * r(3), "8@(%eax)": 0x8182_8384,
			"8@table(%rip)": loadBias + 0x4010, "8@8+table(%rip)": loadBias + 0x4018, "8@table-8(%rip)": loadBias + 0x4008,
			"8@(table+4)(%rip)": loadBias + 0x4014, `8@"a-b c"(%rip)`: loadBias + 0x5000, "8@count.0": loadBias + 0x6000,
			"8@si": loadBias + 0x7000, "8@%fs:40": threadPointer + 40, "8@%fs:local@tpoff": threadPointer - 32 + 4,
			"%fs:local@tpoff": threadPointer - 32 + 4, "8@4+local@dtpoff(%rax)": r(0) + 8,
		},
		elf.EM_AARCH64: {
			"-4@-5": -5, "8@#0x10": 16, "8@x30": r(30), "-4@w1": 0x8182_8384 - 1<<32, "8@xzr": 0, "8@sp": r(31),
			"8@[sp]": r(31), "8@[sp, 16]": r(31) + 16, "8@[x29,#-8]": r(29) - 8, "8@[x0, x1, lsl 3]": r(0) + 8*r(1),
			"8@[x0, w1, sxtw]": r(0) + 0x8182_8384 - 1<<32, "8@[x0, w1, uxtw #2]": r(0) + 4*0x8182_8384,
			"8@[x2, #:lo12:table+4]": r(2) + 0x14, "8@[x2, :tprel_lo12_nc:local]": r(2) + 32 + 4,
		},
	} {
		for operand, want := range cases {
			values := testCompiler(machine).Arguments(Site{Operands: operand})
			if len(values) != 1 || values[0].Unavailable.IsSet() {
				t.Errorf("%s: %+v", operand, values)
			} else if got := evaluate(values[0].Expr); got != want {
				t.Errorf("%s gives %#x, want %#x", operand, got, want)
			}
		}
	}
}

func TestABadOperandSpoilsOnlyItself(t *testing.T) {
	for operand, reason := range map[string]string{
		"8f@%xmm0": "vector", "4@twin(%rip)": "ambiguous", "4@gone(%rip)": "stripped", "4@imported(%rip)": "not in the file",
		"8f@.LC0(%rip)": "local label", "16@(%rax)": "u128", "2f@%ax": "f16", "8@%gs:8": "%gs", "8@8(%rip)": "names no address",
		"8@table@GOTPCREL(%rip)": "gotpcrel", "8@local(%rip)": "not supported", "8@(%rax,%rbx,3)": "not a form", "8@": "not a form",
		"8@%nothing": "not a register", "8@table-table": "not a form",
	} {
		values := testCompiler(elf.EM_X86_64).Arguments(Site{Operands: "-4@$1 " + operand + " -4@$3"})
		if len(values) != 3 || !strings.Contains(values[1].Unavailable.Text, reason) || evaluate(values[0].Expr) != 1 || evaluate(values[2].Expr) != 3 {
			t.Errorf("%s: got %+v, want the reason %q", operand, values, reason)
		}
	}
}

func TestTypes(t *testing.T) {
	got := Types(elf.EM_AARCH64, "-4@[sp, 16]  1@x0 8f@[x0, x1, lsl 3] -4f@s0 w2 [x1, 8]")
	if diff := cmp.Diff([]string{"s32", "u8", "f64", "f32", "s32", "s64"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnyMemoryOperand(t *testing.T) {
	names := []string{"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"}
	rapid.Check(t, func(t *rapid.T) {
		base, index := rapid.Int64Range(0, 15).Draw(t, "base"), rapid.Int64Range(0, 15).Draw(t, "index")
		offset, scale := rapid.Int32().Draw(t, "offset"), rapid.SampledFrom([]int64{1, 2, 4, 8}).Draw(t, "scale")
		format := rapid.SampledFrom([]string{"%d", "%#x"}).Draw(t, "format")
		address := registerValue(base) + scale*registerValue(index) + int64(offset)
		for size, want := range map[int]int64{
			-1: int64(int8(address)), 1: int64(uint8(address)), -2: int64(int16(address)), 2: int64(uint16(address)),
			-4: int64(int32(address)), 4: int64(uint32(address)), -8: address, 8: address,
		} {
			operand := fmt.Sprintf("%d@"+format+"(%%%s,%%%s,%d)", size, offset, names[base], names[index], scale)
			if got := evaluate(testCompiler(elf.EM_X86_64).Arguments(Site{Operands: operand})[0].Expr); got != want {
				t.Fatalf("%s gives %#x, want %#x", operand, got, want)
			}
		}
	})
}

func FuzzArguments(f *testing.F) {
	f.Add(`-4@$5 1@%ah 8@8+table(,%rbx,8) 8@%fs:local@tpoff 8f@"a-b c"(%rip)`)
	f.Add("-4@[sp, 16] 8@[x0, w1, sxtw #3] 4f@1.5 8@[x0, #:lo12:table]")
	f.Fuzz(func(t *testing.T, operands string) {
		for _, machine := range []elf.Machine{elf.EM_X86_64, elf.EM_AARCH64} {
			for _, value := range testCompiler(machine).Arguments(Site{Operands: operands}) {
				if (value.Expr == nil) != value.Unavailable.IsSet() {
					t.Fatalf("%+v is neither readable nor unavailable", value)
				}
				if value.Expr != nil {
					evaluate(value.Expr)
				}
			}
		}
	})
}
