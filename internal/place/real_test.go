package place_test

import (
	"slices"
	"strings"
	"testing"

	"utrace/internal/cfi"
	"utrace/internal/fixture"
	"utrace/internal/isa"
	"utrace/internal/place"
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
			code, frames := s.code(place.Options{NoShadowStacks: true}), cfi.Load(s.file)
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
			code := s.code(place.Options{NoMove: true})
			returns, missed, unseen, safe := 0, 0, 0, 0
			for _, f := range s.functions {
				exits := code.Exits(f, place.Needs{})
				unseen += min(len(exits.Unseen), 1)
				if s.code(place.Options{}); code.KernelReturnSafe(f) {
					safe++
				}
				s.eachInstruction(f, func(address uint64, inst *isa.Inst) {
					if inst.Flow == isa.Return && code.KernelReturnValid(f) == nil {
						returns++
						if !slices.ContainsFunc(exits.Sites, func(e place.Exit) bool { return e.Point == address && e.Kind == place.Return }) {
							missed++
							if missed < 6 {
								t.Logf("missed %#x in %#x", address, f.Start)
							}
						}
					}
				})
			}
			t.Logf("%d of %d returns are not reached; %d of %d functions have unseen exits", missed, returns, unseen, len(s.functions))
		})
	}
}

func TestGoEntriesFollowTheStackCheck(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		for _, mode := range []string{"exe", "pie"} {
			s := open(t, fixture.Build(t, fixture.Program{Compiler: "go", Sources: []string{"place/workload/main.go"},
				Flags: []string{"-buildmode=" + mode}, Env: []string{"GOARCH=" + arch, "CGO_ENABLED=0"}}))
			code, checked := s.code(place.Options{NoMove: true}), 0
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
					if site := mustPlace(t, code, entry(f)); site.Address <= lastCheck || site.StackDelta != 0 || site.Caveat != "" {
						t.Errorf("%s %s %s: %+v is not right after the check at %#x", arch, mode, f.Name, site, lastCheck)
					}
				}
			}
			if checked < len(s.functions)/2 {
				t.Errorf("%s %s: only %d of %d functions check their stack", arch, mode, checked, len(s.functions))
			}
		}
	}
}

func BenchmarkEntries(b *testing.B) {
	for name, step := range map[string]int{"zsh": 20, "postgres": 1} {
		s := open(b, realFiles[name])
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				code := s.code(place.Options{NoShadowStacks: true})
				for i := 0; i < len(s.functions); i += step {
					_, _ = code.Place(entry(s.functions[i]))
				}
			}
			b.ReportMetric(float64(len(s.functions)/step), "functions")
		})
	}
}
