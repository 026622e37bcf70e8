package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

func buildOne(t *testing.T, compiler, source, flags string) string {
	t.Helper()
	return fixture.Build(t, fixture.Program{Compiler: compiler, Sources: []string{source}, Flags: strings.Fields(flags)})
}

// With --latency, a probe cannot move past the prologue.
func TestParametersWithoutAKnownConvention(t *testing.T) {
	t.Parallel()
	t.Run("rust", func(t *testing.T) {
		t.Parallel()
		program := buildOne(t, "rustc", "languages/closures/closures.rs", "-g")
		for _, mode := range [][]string{{"--"}, {"--latency", "--"}} {
			wantValues(t, program, []valueCase{
				{"closures::main::*closure* $params", `{"large":-400,"small":3}`},
				{"closures::after_pair verbose name count", `{"count":515,"name":"nine","verbose":true}`},
				{"closures::beyond_registers b c d e", `{"b":{"__0":5,"__1":6},"c":"seven","d":-8,"e":9}`},
			}, append(mode, program)...)
		}
	})
	for _, compiler := range cCompilers {
		t.Run("ms_abi "+compiler, func(t *testing.T) {
			t.Parallel()
			program := buildOne(t, compiler, "languages/windows/windows.c", "-g")
			wantValues(t, program, []valueCase{
				{"weigh $params", `{"grams":250,"range":{"first":2,"last":5},"unit":"g"}`},
			}, "--latency", "--", program)
		})
	}
}

func TestArraysOfTwoVariableLengths(t *testing.T) {
	t.Parallel()
	const source = "languages/grids/grids.c"
	program := buildOne(t, "gcc", source, "-g")
	wantValues(t, program, []valueCase{
		{markedPoint(t, source, "copied") + " copy copy[1][2] copy[1][3]", `{"copy":[[1,2,3],[4,5,6]],"copy[1][2]":6,"copy[1][3]":null}`},
		{markedPoint(t, source, "copied") + " *grid", `{"*grid":[1,2,3]}`},
		{markedPoint(t, source, "priced") + " price", `{"price":null}`},
	}, "--", program)
}

func TestThreadLocalsOfAPlugin(t *testing.T) {
	t.Parallel()
	const source = "languages/plugin/plugin.c"
	dialect := map[string]string{"amd64": "gnu2", "arm64": "desc"}[fixture.Arch()]
	for compiler, beforeUse := range map[string]string{"gcc": "null", "musl-gcc": "10"} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			plugin := buildOne(t, compiler, source, "-g -O2 -shared -fPIC -mtls-dialect="+dialect)
			host := buildOne(t, compiler, "languages/plugin/host.c", "-pthread")
			wantValues(t, plugin, []valueCase{
				{markedPoint(t, source, "recorded") + " last=scratch[1023] calls", `{"calls":11,"last":7} {"calls":11,"last":8}`},
				{"untouched calls", `{"calls":` + beforeUse + `} {"calls":` + beforeUse + `}`},
			}, "--", host, plugin)
		})
	}
}

func TestGlobalsThatTheProgramCopied(t *testing.T) {
	t.Parallel()
	library := fixture.Program{Sources: []string{"languages/settings/settings.c"}, Name: "libsettings.so", Flags: []string{"-g", "-shared", "-fPIC"}}
	// With -fPIC, the program uses the library's copy.
	for _, flags := range []string{"-pie", "-no-pie -fno-pie", "-fPIC"} {
		program := fixture.Build(t, fixture.Program{
			Sources: []string{"languages/settings/user.c"}, Flags: strings.Fields(flags), Libraries: []fixture.Program{library},
		})
		target, probe := filepath.Join(filepath.Dir(program), library.Name), "serve mode untouched n=@retries"
		wantValues(t, target, []valueCase{{probe, `{"mode":"fast","n":5,"untouched":2}`}}, "--", program)
		if flags == "-pie" {
			wantValues(t, target, []valueCase{{probe, `{"mode":null,"n":null,"untouched":null}`}}, "--", "env", program)
		}
	}
}

func TestDebugInfoOfAnotherBuildIsRefused(t *testing.T) {
	t.Parallel()
	other := buildShop(t, "gcc", "-O0 -g -Wl,--build-id=none")
	for name, script := range map[string]string{
		"linked": "objcopy --only-keep-debug $other shop.debug; " + linkToDebug,
		"copied in": `for s in info abbrev line str line_str aranges; do
			objcopy --dump-section .debug_$s=$s $other unused; objcopy --add-section .debug_$s=$s shop; done`,
	} {
		t.Run(name, func(t *testing.T) {
			program := buildShop(t, "gcc", "-O1 -Wl,--build-id=none")
			shellIn(t, program, "other="+other+"; "+script)
			for _, probe := range []string{"checkout discount", "checkout:3"} {
				wantFailure(t, run(t, "trace", "-e", program+":"+probe, "--", program), "from another build")
			}
		})
	}
}

func TestTypeUnitsInSplitFiles(t *testing.T) {
	const flags = " -gsplit-dwarf -fdebug-types-section"
	eachBuild(t, "dwarf/results.c", []string{"gcc"}, []string{"-gdwarf-4" + flags, "-gdwarf-5" + flags}, func(t *testing.T, program string) {
		wantValues(t, program, []valueCase{
			{"small%return $retval", `{"retval":{"a":-1,"b":7,"c":1000}}`},
			{"large in", `{"in":{"values":[1,2,3,4]}}`},
		}, "--", program)
		if got := run(t, "vars", "--type", "struct large", program).mustSucceed(t); !strings.Contains(got.Stdout, "values") {
			t.Errorf("no members in:\n%s", got.Stdout)
		}
	})
}

// Packagers map the source's path when they compile, and often not when they link.
func TestLinesWithPathsMappedBeforeLinking(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "shop")
	shellIn(t, program, "cp "+fixture.Source("dwarf")+`/shop.[ch] `+fixture.Source("dwarf/sink.c")+` .
		gcc -O2 -g -flto -fdebug-prefix-map=$PWD=/usr/src/shop -c shop.c sink.c
		gcc -O2 -g -flto shop.o sink.o -o shop`)
	probeable := func(program string) (lines []int) {
		type row struct {
			Line      int
			Probeable bool
		}
		for _, r := range decodeLines[row](t, run(t, "lines", "-j", program+":checkout").mustSucceed(t).Stdout) {
			if r.Probeable {
				lines = append(lines, r.Line)
			}
		}
		return lines
	}
	if got, want := probeable(program), probeable(buildShop(t, "gcc", "-O2 -g -flto")); len(want) < 3 || !slices.Equal(got, want) {
		t.Errorf("lines %v; without the mapping, %v", got, want)
	}
}
