package place_test

import (
	"strings"
	"testing"

	"utrace/internal/binary/cfi"
	"utrace/internal/binary/isa"
	"utrace/internal/dev/fixture"
	"utrace/internal/resolve/place"
)

var realFiles = map[string]string{
	"zsh":         "/usr/bin/zsh",
	"python":      "/usr/bin/python3.11",
	"postgres":    "/usr/lib/postgresql/15/bin/postgres",
	"glibc":       "/usr/lib/x86_64-linux-gnu/libc.so.6",
	"libstdc++":   "/usr/lib/x86_64-linux-gnu/libstdc++.so.6",
	"arm64 glibc": "/usr/aarch64-linux-gnu/lib/libc.so.6",
	"arm64 c++":   "/usr/aarch64-linux-gnu/lib/libstdc++.so.6",
}

func (s *subject) decode(address uint64) (inst isa.Inst) {
	inst.Decode(s.file.ELF.Machine, s.file.BytesAt(address), address)
	return inst
}

func (s *subject) eachInstruction(f place.Function, visit func(uint64, *isa.Inst)) {
	var inst isa.Inst
	for address := f.Start; address < f.End && inst.Decode(s.file.ELF.Machine, s.file.BytesAt(address), address); address += uint64(inst.Length) {
		visit(address, &inst)
	}
}

// The compiler's unwind data is the oracle for the stack, and a full decoding
// that for the scan.
func TestEveryEntryOfRealFiles(t *testing.T) {
	for name, path := range realFiles {
		t.Run(name, func(t *testing.T) {
			s := open(t, path)
			code, frames := s.code(setting{NoShadowStacks: true}), cfi.Load(s.file)
			targets := map[uint64]bool{}
			for _, f := range s.functions {
				s.eachInstruction(f, func(_ uint64, inst *isa.Inst) { targets[inst.Target] = targets[inst.Target] || inst.Flow != isa.Next })
			}
			moved, emulated, skipped := 0, 0, 0
			for _, f := range s.functions {
				site, err := code.Place(entry(f))
				if err != nil {
					skipped++
					continue
				}
				if site.Cost == isa.Emulated {
					emulated++
				}
				if site.Moved() != 0 {
					moved++
				}
				for address := f.Start + 1; address <= site.Address; address++ {
					if targets[address] {
						t.Errorf("the probe for %#x passed the branch target %#x", f.Start, address)
					}
				}
				before, _ := frames.Row(f.Start)
				after, _ := frames.Row(site.Address)
				if before.CFA.Register == after.CFA.Register && after.CFA.Offset != before.CFA.Offset && after.CFA.Offset-before.CFA.Offset != site.StackDelta {
					t.Errorf("%#x: the stack moved by %d, not %d", f.Start, after.CFA.Offset-before.CFA.Offset, site.StackDelta)
				}
			}
			t.Logf("of %d: %d moved, %d emulated, %d skipped", len(s.functions), moved, emulated, skipped)
			if moved < len(s.functions)/20 || skipped > len(s.functions)/100 {
				t.Error("too few moved, or too many skipped")
			}
		})
	}
}

func TestEveryReturnOfRealFiles(t *testing.T) {
	for name, path := range realFiles {
		t.Run(name, func(t *testing.T) {
			s := open(t, path)
			code := s.code(setting{NoMove: true})
			reached := map[uint64]bool{}
			for _, f := range s.functions {
				for _, exit := range code.Exits(f, place.Needs{}).Sites {
					isReturn := exit.Kind == place.Return || exit.Kind == place.TailReturn
					reached[exit.Point] = reached[exit.Point] || isReturn
					inst := s.decode(exit.Point)
					if isReturn && inst.Flow != isa.Return || code.CheckBoundary(exit.Address) != nil {
						t.Errorf("%+v is no exit of %#x", exit, f.Start)
					}
				}
			}
			var missed []uint64
			for _, f := range s.functions {
				s.eachInstruction(f, func(address uint64, inst *isa.Inst) {
					if inst.Flow == isa.Return && !reached[address] {
						missed = append(missed, address)
					}
				})
			}
			// glibc's assembly has a few that nothing leads to.
			if len(missed) > 3 {
				t.Errorf("no function reaches the returns at %#x", missed)
			}
		})
	}
}

func TestGoEntriesFollowTheStackCheck(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		t.Run(arch, func(t *testing.T) {
			s := open(t, fixture.Build(t, fixture.Program{Compiler: "go", Sources: []string{"place/workload/main.go"},
				Env: []string{"GOARCH=" + arch, "CGO_ENABLED=0"}}))
			code, checked := s.code(setting{NoMove: true}), 0
			for _, f := range s.functions {
				// The code that calls morestack follows the last return or jump before it.
				var block, restart, lastCheck uint64
				s.eachInstruction(f, func(address uint64, inst *isa.Inst) {
					if callee, _ := s.functionAt(inst.Target); inst.Flow == isa.Call && strings.HasPrefix(callee.Name, "runtime.morestack") {
						restart = block
					} else if inst.Flow != isa.Next {
						block = address + uint64(inst.Length)
					}
				})
				s.eachInstruction(f, func(address uint64, inst *isa.Inst) {
					if inst.Flow == isa.Branch && restart != 0 && inst.Target >= restart {
						lastCheck = address
					}
				})
				if lastCheck != 0 {
					checked++
					if site := mustPlace(t, code, entry(f)); site.Address <= lastCheck || site.StackDelta != 0 || len(site.Loops) > 0 {
						t.Errorf("%s: %+v is not right after the check at %#x", f.Name, site, lastCheck)
					}
				}
			}
			if checked < len(s.functions)/2 {
				t.Errorf("only %d of %d functions check their stack", checked, len(s.functions))
			}
		})
	}
}

func BenchmarkEntries(b *testing.B) {
	for name, step := range map[string]int{"zsh": 20, "postgres": 1} {
		s := open(b, realFiles[name])
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				code := s.code(setting{NoShadowStacks: true})
				for i := 0; i < len(s.functions); i += step {
					_, _ = code.Place(entry(s.functions[i]))
				}
			}
			b.ReportMetric(float64(len(s.functions)/step), "functions")
		})
	}
}
