package e2e

import (
	"debug/elf"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

func buildShop(t *testing.T, compiler, flags string) string {
	t.Helper()
	return fixture.Build(t, fixture.Program{Compiler: compiler, Sources: []string{"dwarf/shop.c", "dwarf/sink.c"}, Flags: strings.Fields(flags)})
}

func shopProbes(t *testing.T) []gdbProbe {
	t.Helper()
	probes := markedProbes(t, "dwarf/shop.c", "dwarf/shop.h")
	for function, parameters := range map[string]string{
		"checkout": "item->name discount", "pieces": "pair scale", "many": "a b c d e f on_stack last",
		"scaled": "factor amount", "with_tax": "amount percent",
	} {
		probes = append(probes, gdbProbe{function, strings.Fields(parameters), function})
	}
	return probes
}

func TestValuesEqualGDBs(t *testing.T) {
	t.Parallel()
	for _, compiler := range []string{"gcc", "clang-19"} {
		variants := []string{"-O0 -gdwarf-4", "-O0 -gdwarf-5", "-O2 -gdwarf-4", "-O2 -gdwarf-5", "-O2 -g -flto -fuse-ld=lld", "-O2 -g -gdwarf64 -no-pie"}
		if compiler == "gcc" {
			variants[4] = "-O2 -g -flto"
		}
		for _, flags := range variants {
			t.Run(compiler+" "+flags, func(t *testing.T) {
				t.Parallel()
				program, probes := buildShop(t, compiler, flags), shopProbes(t)
				got, reasons := traceProbes(t, program, probes, "--", program)
				wantSameAsGDB(t, probes, askGDB(t, probes, nil, program), got, reasons)
			})
		}
	}
}

// shellIn runs a script in the program's folder.
func shellIn(t *testing.T, program, script string) {
	t.Helper()
	fixture.Tool(t, "sh", "-ec", `cd "$0"; `+script, filepath.Dir(program))
}

const (
	splitOff    = "objcopy --only-keep-debug shop shop.debug; strip shop; "
	fileByID    = `id=$(readelf -n shop | sed -n 's/.*Build ID: //p'); to=debug/.build-id/$(echo $id | cut -c1-2); mkdir -p $to; mv shop.debug $to/$(echo $id | cut -c3-).debug`
	shareByDwz  = "cp shop twin; dwz -m common.debug -M common.debug "
	linkToDebug = "objcopy --add-gnu-debuglink=shop.debug shop"
)

// Each layout must give what gdb reads from the same code with its debug info embedded.
func TestDebugFileLayouts(t *testing.T) {
	t.Parallel()
	layouts := map[string][]struct{ name, flags, script string }{
		"gcc": {
			{"debuglink", "-Wl,--build-id=none", splitOff + linkToDebug},
			{"debuglink in .debug", "", splitOff + linkToDebug + "; mkdir .debug; mv shop.debug .debug"},
			{"build-id", "", splitOff + fileByID},
			{"zlib", "", "objcopy --compress-debug-sections=zlib shop"},
			{"zlib-gnu", "", "objcopy --compress-debug-sections=zlib-gnu shop"},
			{"zstd", "", "objcopy --compress-debug-sections=zstd shop"},
			{"dwz", "", shareByDwz + "shop twin"},
			{"dwz 5", "", shareByDwz + "--dwarf-5 shop twin"},
			{"dwz by build-id", "-gdwarf-4", shareByDwz + "shop twin; " + splitOff + fileByID + "; mv common.debug debug"},
			{"dwo 4", "-gdwarf-4 -gsplit-dwarf", "true"},
			{"dwo 5", "-gsplit-dwarf", "true"},
			{"dwp 4", "-gdwarf-4 -gsplit-dwarf -fdebug-prefix-map=/=/gone/", "dwp -o shop.dwp *.dwo; rm *.dwo"},
			{"type units 4", "-gdwarf-4 -fdebug-types-section", "true"},
			{"type units 5", "-fdebug-types-section", "true"},
		},
		"clang-19": {
			{"dwo 4", "-gdwarf-4 -gsplit-dwarf", "true"},
			{"dwo 5", "-gsplit-dwarf -fdebug-compilation-dir=/gone", "true"},
			{"dwp 5", "-gsplit-dwarf -fdebug-compilation-dir=/gone", "llvm-dwp-19 -o shop.dwp *.dwo; rm *.dwo"},
			{"dropped sections", "-ffunction-sections -Wl,--gc-sections -fuse-ld=lld", "true"},
		},
	}
	for compiler, variants := range layouts {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			probes := shopProbes(t)
			want := askGDB(t, probes, nil, buildShop(t, compiler, "-O2 -g"))
			for _, layout := range variants {
				t.Run(layout.name, func(t *testing.T) {
					t.Parallel()
					program := buildShop(t, compiler, "-O2 -g "+layout.flags)
					shellIn(t, program, layout.script)
					got, reasons := traceProbes(t, program, probes, "--debug-dir", filepath.Join(filepath.Dir(program), "debug"), "--", program)
					wantSameAsGDB(t, probes, want, got, reasons)
				})
			}
		})
	}
}

func TestMiniDebugInfoNamesFunctions(t *testing.T) {
	t.Parallel()
	program := buildShop(t, "gcc", "-O2 -g")
	shellIn(t, program, splitOff+"strip -g shop.debug; xz shop.debug; objcopy --add-section .gnu_debugdata=shop.debug.xz shop")
	wantCount(t, statJSON(t, "-e", "n="+program+":checkout", "--", program), "n", 3)
}

func wantFailure(t *testing.T, got result, phrases ...string) {
	t.Helper()
	if got.Status != 125 {
		t.Errorf("exit status %d, want 125:\n%s", got.Status, got.Stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(got.Stderr, phrase) {
			t.Errorf("the message lacks %q:\n%s", phrase, got.Stderr)
		}
	}
}

func buildIDOf(t *testing.T, path string) string {
	t.Helper()
	_, rest, _ := strings.Cut(fixture.Tool(t, "readelf", "-n", path), "Build ID: ")
	return strings.Fields(rest)[0]
}

func TestMissingOrForeignDebugInfoIsExplained(t *testing.T) {
	t.Parallel()
	replaceDebugFile := func(t *testing.T, flags string) string {
		program, other := buildShop(t, "gcc", "-O2 -g "+flags), buildShop(t, "gcc", "-O0 -g "+flags)
		shellIn(t, program, splitOff+linkToDebug+"; objcopy --only-keep-debug "+other+" shop.debug")
		return program
	}
	t.Run("none", func(t *testing.T) {
		program := buildShop(t, "gcc", "-O2")
		id := buildIDOf(t, program)
		wantFailure(t, run(t, "vars", "--debug-dir", "/nowhere", program+":checkout"),
			"build-id "+id, "/usr/lib/debug/.build-id/"+id[:2]+"/"+id[2:]+".debug", "/nowhere/.build-id/")
		wantFailure(t, run(t, "trace", "-e", program+":checkout discount", "--", program), "no debug info", id)
	})
	t.Run("another build-id", func(t *testing.T) {
		wantFailure(t, run(t, "lines", replaceDebugFile(t, "")+":checkout"), "shop.debug (from another build: its build-id is")
	})
	t.Run("another checksum", func(t *testing.T) {
		wantFailure(t, run(t, "lines", replaceDebugFile(t, "-Wl,--build-id=none")+":checkout"), "its checksum differs")
	})
	t.Run("debug file as target", func(t *testing.T) {
		program := buildShop(t, "gcc", "-O2 -g")
		shellIn(t, program, splitOff)
		wantFailure(t, run(t, "stat", "-e", program+".debug:checkout", "--", program), "holds only debug info", "--debug-dir")
	})
	t.Run("no dwz file", func(t *testing.T) {
		program := buildShop(t, "gcc", "-O2 -g")
		shellIn(t, program, shareByDwz+"shop twin; rm common.debug")
		wantFailure(t, run(t, "vars", program+":checkout"), "dwz file", "common.debug")
	})
	t.Run("another dwo", func(t *testing.T) {
		const flags = "-g -gsplit-dwarf -fdebug-compilation-dir=/gone"
		program, other := buildShop(t, "clang-19", "-O2 "+flags), buildShop(t, "clang-19", "-O0 "+flags)
		shellIn(t, program, "cp "+filepath.Dir(other)+"/*.dwo .")
		wantFailure(t, run(t, "vars", program+":checkout"), "split debug info", "from another build")
		// A count needs none of it, but must own up to what it may miss.
		if listed := run(t, "list", program+":checkout").mustSucceed(t); !strings.Contains(listed.Stdout+listed.Stderr, "inlined copies may be missing") {
			t.Errorf("no warning in:\n%s%s", listed.Stdout, listed.Stderr)
		}
	})
	t.Run("inflated size", func(t *testing.T) {
		program := buildShop(t, "gcc", "-O2 -g -gz=zlib")
		content, err := os.ReadFile(program)
		if err != nil {
			t.Fatal(err)
		}
		const sizeField = 8
		content[sectionOffset(t, program, ".debug_info")+sizeField+5] = 1
		if err := os.WriteFile(program, content, 0o700); err != nil {
			t.Fatal(err)
		}
		wantFailure(t, run(t, "vars", program+":checkout"), ".debug_info would inflate to", "the limit is")
	})
}

func sectionOffset(t *testing.T, path, name string) uint64 {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	return file.Section(name).Offset
}
