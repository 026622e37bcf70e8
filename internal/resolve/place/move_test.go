package place_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"utrace/internal/binary/isa"
	"utrace/internal/dev/fixture"
	"utrace/internal/fetch"
	"utrace/internal/resolve/place"
)

const x86Compiler, armCompiler = "x86_64-linux-gnu-gcc", "aarch64-linux-gnu-gcc"

func traps(t testing.TB, compiler string, flags ...string) *subject {
	source := "place/traps_amd64.S"
	if compiler == armCompiler {
		source = "place/traps_arm64.S"
	}
	return open(t, fixture.Build(t, fixture.Program{Compiler: compiler, Sources: []string{"place/traps.c", source}, Flags: flags}))
}

func TestTraps(t *testing.T) {
	for name, s := range map[string]*subject{
		"pie":   traps(t, x86Compiler),
		"fixed": traps(t, x86Compiler, "-no-pie"),
		"lld":   traps(t, "clang-19", "-fuse-ld=lld"),
		"arm64": traps(t, armCompiler),
	} {
		t.Run(name, func(t *testing.T) {
			code, abi := s.code(setting{}), isa.ABIOf(s.file.ELF.Machine)
			checked := 0
			for _, f := range s.functions {
				want, ok := s.symbols[f.Name+".site"]
				if !ok {
					continue
				}
				checked++
				request := entry(f)
				if site := mustPlace(t, code, request); site.Moved() != int64(want.Address) || site.CountsPasses {
					t.Errorf("%s: %+v, want +%d", f.Name, site, want.Address)
				}
				if withValues, ok := s.symbols[f.Name+".values"]; ok {
					want = withValues
				}
				request.Needs = place.Needs{Registers: isa.SetOf(abi.Arguments[:2]...), Memory: true}
				if site := mustPlace(t, code, request); site.Moved() != int64(want.Address) {
					t.Errorf("%s with values: +%d, want +%d", f.Name, site.Moved(), want.Address)
				}
				if moved := mustPlace(t, s.code(setting{NoMove: true}), entry(f)).Moved(); (moved != 0) != strings.HasPrefix(f.Name, "unsafe_") {
					t.Errorf("%s with NoMove: +%d", f.Name, moved)
				}
			}
			if checked < 10 {
				t.Errorf("only %d functions have expectations", checked)
			}
			for _, f := range s.withPrefix("skip_") {
				if site, err := code.Place(entry(f)); err == nil {
					t.Errorf("%s was placed at +%d", f.Name, site.Moved())
				}
			}
			watched := entry(s.function(t, "stay_before_fault"))
			watched.FaultsWatched = true
			if site := mustPlace(t, code, watched); site.Moved() != int64(s.symbols["stay_before_fault.watched"].Address) || !site.PassesFault {
				t.Errorf("with faults watched: %+v", site)
			}
			if site := mustPlace(t, code, entry(s.function(t, "loops_to_entry"))); len(site.Loops) != 1 || site.Loops[0].After == nil {
				t.Errorf("a loop to the entry: %+v", site)
			}
		})
	}
}

// Go resumes a preempted goroutine at the adrp of an access to a global.
func TestGoRestartsSequencesOnArm(t *testing.T) {
	s := traps(t, armCompiler)
	for i := range s.functions {
		s.functions[i].Go = true
	}
	if site := mustPlace(t, s.code(setting{NoMove: true}), entry(s.function(t, "go_global"))); site.Moved() != 4 {
		t.Errorf("%+v, want +4", site)
	}
}

func TestValuesFollowTheProbe(t *testing.T) {
	s := traps(t, x86Compiler)
	code, abi := s.code(setting{}), isa.ABIOf(s.file.ELF.Machine)
	sp := fetch.InRegister(abi.StackPointer)

	f := s.function(t, "move_past_frame")
	value := fetch.Value{Kind: fetch.Struct, Members: []fetch.Value{{Expr: sp.Plus(8).Deref(8)}, {Expr: fetch.InRegister(abi.ProgramCounter)}}}
	request := entry(f)
	request.Needs.Add(value)
	want := []fetch.Value{{Expr: sp.Plus(40).Plus(8).Deref(8)}, {Expr: fetch.AtAddress(f.Start)}}
	if diff := cmp.Diff(want, code.Rebase(mustPlace(t, code, request), value).Members); diff != "" {
		t.Error(diff)
	}

	request = entry(s.function(t, "unsafe_lock"))
	inMemory, inRegister := fetch.Value{Expr: fetch.InRegister(4).Deref(8)}, fetch.Value{Expr: fetch.InRegister(5)}
	request.Needs.Add(inMemory, inRegister)
	site := mustPlace(t, code, request)
	if !code.Rebase(site, inMemory).Unavailable.IsSet() || code.Rebase(site, inRegister).Unavailable.IsSet() {
		t.Error("after a store, memory and only memory must be unavailable")
	}
}

func TestWhatHoldsAProbeBack(t *testing.T) {
	s := traps(t, x86Compiler)
	f := s.function(t, "move_past_frame")
	for name, change := range map[string]func(analysis, *place.Request){
		"a kernel return probe": func(_ analysis, r *place.Request) { r.KeepStack = true },
		"a literal address":     func(_ analysis, r *place.Request) { r.Kind = place.Literal },
		"the start of a span":   func(_ analysis, r *place.Request) { r.Kind, r.Timed = place.Line, true },
		"another point":         func(c analysis, _ *place.Request) { c.Fence(f.Start + 4) },
	} {
		code, request := s.code(setting{}), entry(f)
		change(code, &request)
		if site := mustPlace(t, code, request); site.Moved() != 0 {
			t.Errorf("%s: moved by %d", name, site.Moved())
		}
	}
}

func TestUnsafeLiteralAddresses(t *testing.T) {
	x86, arm := traps(t, x86Compiler), traps(t, armCompiler)
	literal := func(s *subject, name string, offset uint64) (place.Site, error) {
		return s.code(setting{}).Place(place.Request{Kind: place.Literal, Address: s.function(t, name).Start + offset})
	}
	if site, err := literal(x86, "inner_repeat", 5); err != nil || site.Moved() != 2 {
		t.Errorf("rep lodsb: %+v, %v", site, err)
	}
	if site, err := literal(x86, "inner_syscall", 5); err != nil || site.Moved() != -5 {
		t.Errorf("syscall: %+v, %v", site, err)
	}
	if site, err := literal(arm, "inner_exclusive", 8); err == nil && site.Moved() != 8 {
		t.Errorf("between ldxr and stxr: %+v", site)
	}
	start := x86.function(t, "inner_syscall").Start
	code := x86.code(setting{})
	if err := code.CheckBoundary(start + 5); err != nil {
		t.Error(err)
	}
	if err := code.CheckBoundary(start + 2); err == nil || !strings.Contains(err.Error(), "+0 and +5") {
		t.Errorf("inside mov: %v", err)
	}
	if err := code.CheckBoundary(x86.symbols["cell"].Address); err == nil {
		t.Error("a variable passed for an instruction")
	}
}
