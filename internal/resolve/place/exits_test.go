package place_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"utrace/internal/binary/isa"
	"utrace/internal/dev/fixture"
	"utrace/internal/resolve/place"
)

func build(t testing.TB, compiler, source string, flags ...string) *subject {
	return open(t, fixture.Build(t, fixture.Program{Compiler: compiler, Sources: []string{source}, Flags: flags}))
}

// describe names each exit's kind and the function that holds it, once.
func (s *subject) describe(exits place.Exits) []string {
	var words []string
	for _, exit := range exits.Sites {
		holder, _ := s.functionAt(exit.Address)
		name := strings.TrimSuffix(holder.Name, ".cold")
		switch exit.Kind {
		case place.Return:
			words = append(words, name)
		case place.TailReturn:
			words = append(words, fmt.Sprint(name, " after ", exit.Jumps))
		case place.Landing:
			words = append(words, "landing")
		}
	}
	for _, reason := range exits.Unseen {
		what, _, _ := strings.Cut(reason, ";")
		words = append(words, what)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func TestExits(t *testing.T) {
	for _, s := range []*subject{
		build(t, x86Compiler, "latency/hazards.c", "-O2"),
		build(t, x86Compiler, "latency/hazards.c", "-O2", "-fno-pie", "-no-pie"),
		build(t, "clang-19", "latency/hazards.c", "-Os"),
		build(t, armCompiler, "latency/hazards.c", "-O2"),
	} {
		code := s.code(setting{})
		for name, want := range map[string][]string{
			"has_switch":       {"has_switch"},
			"has_cold_part":    {"has_cold_part"},
			"direct_tail":      {"tail_callee after 1"},
			"chain4":           {"tail_callee after 3"},
			"conditional_tail": {"conditional_tail", "tail_callee after 1"},
			"indirect_tail":    {"landing", "makes an indirect tail call"},
			"hidden_tail":      {"makes an indirect tail call"},
			"library_tail":     {"landing", "makes a tail call through the PLT"},
			"long_chain":       {"landing", "makes more tail calls than are followed"},
			"never_returns":    nil,
			"_start":           nil,
		} {
			if diff := cmp.Diff(want, s.describe(code.Exits(s.function(t, name), place.Needs{}))); diff != "" {
				t.Errorf("%s in %s: %s", name, s.file.Path, diff)
			}
		}
	}
}

func TestTailCallsThroughTheLinkageTable(t *testing.T) {
	for _, s := range []*subject{
		build(t, x86Compiler, "latency/hazards.c", "-O2", "-shared", "-fPIC"),
		build(t, x86Compiler, "latency/hazards.c", "-O2", "-shared", "-fPIC", "-fcf-protection", "-Wl,-z,ibtplt"),
		build(t, x86Compiler, "latency/hazards.c", "-O2", "-shared", "-fPIC", "-fno-plt"),
		build(t, armCompiler, "latency/hazards.c", "-O2", "-shared", "-fPIC"),
	} {
		want := []string{"makes a tail call to an exported function", "tail_callee after 2"}
		if diff := cmp.Diff(want, s.describe(s.code(setting{}).Exits(s.function(t, "chain5"), place.Needs{}))); diff != "" {
			t.Errorf("%s: %s", s.file.Path, diff)
		}
	}
}

func TestDataAmongInstructionsIsNoExit(t *testing.T) {
	s := traps(t, x86Compiler)
	f := s.function(t, "holds_data")
	exits := s.code(setting{}).Exits(f, place.Needs{})
	if len(exits.Sites) != 1 || exits.Sites[0].Address != f.Start+s.symbols["holds_data.exit"].Address {
		t.Errorf("%+v", exits)
	}
}

func TestReturnMovesToACheaperInstruction(t *testing.T) {
	s := traps(t, x86Compiler)
	f := s.function(t, "padded_return")
	code := s.code(setting{})
	exit := code.Exits(f, place.Needs{}).Sites[0]
	if exit.Address != f.Start+s.symbols["padded_return.exit"].Address || exit.Cost != isa.Emulated || exit.EntryStack != 8 {
		t.Errorf("%+v", exit)
	}
	result := place.Needs{Registers: isa.SetOf(isa.ABIOf(s.file.ELF.Machine).Result)}
	if exit := code.Exits(f, result).Sites[0]; exit.Moved() != 0 {
		t.Errorf("moved to before the result is set: %+v", exit)
	}
}

func TestKernelReturns(t *testing.T) {
	s := build(t, x86Compiler, "latency/hazards.c", "-O2")
	for name, want := range map[string]bool{"main": true, "_start": false, "has_cold_part.cold": false} {
		if err := s.code(setting{}).KernelReturnValid(s.function(t, name)); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestImplementations(t *testing.T) {
	for _, s := range []*subject{
		build(t, x86Compiler, "place/ifunc.c", "-O0"),
		build(t, x86Compiler, "place/ifunc.c", "-O2", "-fno-pie", "-no-pie"),
		build(t, "clang-19", "place/ifunc.c", "-O2"),
		build(t, armCompiler, "place/ifunc.c", "-O2"),
		build(t, x86Compiler, "place/ifunc.c", "-O2", "-DFROM_TABLE"),
		build(t, x86Compiler, "place/ifunc.c", "-O2", "-DFROM_TABLE", "-fno-pie", "-no-pie"),
		build(t, "clang-19", "place/ifunc.c", "-O0", "-DFROM_TABLE", "-fuse-ld=lld"),
		build(t, armCompiler, "place/ifunc.c", "-O0", "-DFROM_TABLE"),
		build(t, x86Compiler, "place/ifunc.c", "-O2", "-DEXPORTED", "-shared", "-fPIC"),
		build(t, armCompiler, "place/ifunc.c", "-O2", "-DEXPORTED", "-shared", "-fPIC"),
		build(t, x86Compiler, "place/ifunc.c", "-O2", "-DEXPORTED", "-DFROM_TABLE", "-shared", "-fPIC"),
	} {
		want := []uint64{s.symbols["plain"].Address, s.symbols["wide"].Address, s.symbols["widest"].Address}
		slices.Sort(want)
		if got, complete := s.code(setting{}).calls.Implementations(s.function(t, "chosen")); !slices.Equal(got, want) || !complete {
			t.Errorf("%s: %#x (complete: %t), want %#x", s.file.Path, got, complete, want)
		}
	}
}

func TestImplementationsThatCannotBeListed(t *testing.T) {
	for _, compiler := range []string{x86Compiler, armCompiler} {
		for _, form := range []string{"-DFROM_STRUCTS", "-DFROM_VARIABLE", "-DFROM_LIBC"} {
			s := build(t, compiler, "place/ifunc.c", "-O2", form)
			got, complete := s.code(setting{}).calls.Implementations(s.function(t, "chosen"))
			if complete || !slices.Contains(got, s.symbols["plain"].Address) {
				t.Errorf("%s %s: %#x (complete: %t)", compiler, form, got, complete)
			}
		}
	}
}
