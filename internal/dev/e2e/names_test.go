package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

// wantOwnCounts probes target for each "POINT COUNT" line that program prints.
func wantOwnCounts(t *testing.T, target, program string, flags ...string) {
	t.Helper()
	want := map[string]int64{}
	for line := range strings.Lines(fixture.Tool(t, program)) {
		space := strings.LastIndexByte(line, ' ')
		want[target+":"+line[:space]], _ = strconv.ParseInt(strings.TrimSpace(line[space:]), 10, 64)
	}
	events := slices.Sorted(maps.Keys(want))
	rows := statJSON(t, slices.Concat(flags, []string{"-e", strings.Join(events, ","), "--", program})...)
	if len(rows) != len(want) || len(want) == 0 {
		t.Errorf("%d rows for %d events", len(rows), len(want))
	}
	for event, count := range want {
		wantCount(t, rows, event, count)
	}
}

func callsProgram(flags ...string) fixture.Program {
	return fixture.Program{Sources: []string{"names/calls.c", "names/other.c"}, Flags: append([]string{"-O2"}, flags...)}
}

func TestNamesInEveryLayout(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"pie":           {"-pie", "-fPIE"},
		"fixed":         {"-no-pie"},
		"static":        {"-static"},
		"static-pie":    {"-static-pie"},
		"lld":           {"-B/usr/lib/llvm-19/bin", "-fuse-ld=lld"},
		"mold":          {"-fuse-ld=mold"},
		"non-zero-base": {"-no-pie", "-Wl,-Ttext-segment=0x10000000"},
		"far-text":      {"-pie", "-Wl,-Ttext=0x345000"},
		"one-segment":   {"-Wl,-z,noseparate-code"},
		"debug-info":    {"-g"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantOwnCounts(t, "calls", fixture.Build(t, callsProgram(flags...)))
		})
	}
}

func TestNamesOnEachLinkKind(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attachFlag string) {
		wantOwnCounts(t, "calls", fixture.Build(t, callsProgram()), attachFlag)
	})
}

func TestNamesFromSeparateSymbols(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, callsProgram("-g"))
	fixture.Tool(t, "objcopy", "--only-keep-debug", program, program+".debug")
	fixture.Tool(t, "objcopy", "--strip-all", "--add-gnu-debuglink="+program+".debug", program)
	wantOwnCounts(t, "calls", program)
}

func TestNamesWithoutSectionHeaders(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, callsProgram("-rdynamic"))
	fixture.Tool(t, "llvm-objcopy-19", "--strip-sections", program)
	rows := statJSON(t, "-e", "calls:plain*,calls:chosen", "--", program)
	wantCount(t, rows, "calls:plain", 11)
	wantCount(t, rows, "calls:plain_too", 12)
	wantCount(t, rows, "calls:chosen", 18)
}

func TestNamesOfClones(t *testing.T) {
	t.Parallel()
	for _, debug := range []string{"-g0", "-g"} {
		program := fixture.Build(t, fixture.Program{Sources: []string{"names/clones.c"}, Flags: []string{"-O3", debug}})
		symbols := fixture.Tool(t, "nm", program)
		for _, piece := range []string{"scaled.constprop.", "first.isra.", "checked.cold", "split.part."} {
			if !strings.Contains(symbols, piece) {
				t.Fatalf("gcc made no %s:\n%s", piece, symbols)
			}
		}
		wantOwnCounts(t, "clones", program)
		rows := statJSON(t, "-e", "clones:*,clones:split.part.0,clones:checked.cold", "--", program)
		wantCount(t, rows, "clones:split.part.0", 5)
		wantCount(t, rows, "clones:checked.cold", 5)
		if _, listed := rows["clones:first.isra.0"]; listed {
			t.Error("a glob made an event of a clone")
		}
	}
}

func namesUser() fixture.Program {
	return fixture.Program{Sources: []string{"names/user.c"}, Libraries: []fixture.Program{{
		Sources: []string{"names/library.c"}, Name: "libnames.so.1",
		Flags: []string{"-O2", "-shared", "-fPIC", "-Wl,--version-script=" + fixture.Source("names/library.map")},
	}}}
}

func TestNamesWithVersions(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, namesUser())
	wantOwnCounts(t, "libnames", program)
	fixture.Tool(t, "strip", filepath.Join(filepath.Dir(program), "libnames.so.1"))
	wantOwnCounts(t, "libnames.so.1", program)
}

func TestNamesOfOtherLanguages(t *testing.T) {
	t.Parallel()
	for name, program := range map[string]fixture.Program{
		"g++":         {Compiler: "g++", Sources: []string{"names/names.cc"}, Flags: []string{"-O2"}},
		"g++-debug":   {Compiler: "g++", Sources: []string{"names/names.cc"}, Flags: []string{"-O2", "-g"}},
		"clang++":     {Compiler: "clang++-19", Sources: []string{"names/names.cc"}, Flags: []string{"-O0"}},
		"rust":        {Compiler: "rustc", Sources: []string{"names/names.rs"}, Flags: []string{"-O"}},
		"rust-v0":     {Compiler: "rustc", Sources: []string{"names/names.rs"}, Flags: []string{"-O", "-Csymbol-mangling-version=v0"}},
		"go":          {Compiler: "go", Sources: []string{"names/names.go"}},
		"go-stripped": {Compiler: "go", Sources: []string{"names/names.go"}, Flags: []string{"-buildmode=pie", "-ldflags=-s -w"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantOwnCounts(t, "names", fixture.Build(t, program))
		})
	}
}

func TestNamesOfVirtualMethods(t *testing.T) {
	t.Parallel()
	for _, build := range []string{"g++ -O2 -fno-devirtualize", "g++ -Os -g", "clang++-19 -O0", "clang++-19 -O2", "clang++-19 -O2 -g"} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(build)
			wantOwnCounts(t, "thunks", fixture.Build(t, fixture.Program{Compiler: words[0], Sources: []string{"names/thunks.cc"}, Flags: words[1:]}))
		})
	}
	t.Run("through the PLT", func(t *testing.T) {
		t.Parallel()
		library := fixture.Build(t, fixture.Program{Compiler: "clang++-19", Sources: []string{"names/thunks.cc"}, Flags: []string{"-O2", "-g", "-DNO_MAIN", "-shared", "-fPIC"}})
		wantOwnCounts(t, library, fixture.Build(t, fixture.Program{Compiler: "g++", Sources: []string{"names/thunks.cc"}, Flags: []string{"-DONLY_MAIN", "-Wl,--no-as-needed", library}}))
	})
	t.Run("inlined destructors", func(t *testing.T) {
		t.Parallel()
		program := fixture.Build(t, fixture.Program{Compiler: "g++", Sources: []string{"names/thunks.cc"}, Flags: []string{"-O2", "-g"}})
		wantCount(t, statJSON(t, "-e", "thunks:Both::~Both", "--", program), "thunks:Both::~Both", 10)
	})
}

func TestNamesThatAGlobPrints(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Compiler: "g++", Sources: []string{"names/names.cc"}, Flags: []string{"-O2"}})
	rows := statJSON(t, "-e", "names:shop::add*", "--", program)
	wantCount(t, rows, "names:shop::add(int)", 3)
	wantCount(t, rows, "names:shop::add(char const*, int)", 4)
	wantCount(t, statJSON(t, "--no-demangle", "-e", "names:shop::add*", "--", program), "names:_ZN4shop3addEi", 3)
}

func TestNamesInOtherSpellings(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, callsProgram())
	address := "0x" + strings.TrimLeft(symbolLine(t, program, "plain")[0], "0")
	rows := statJSON(t, "-e", "probe_calls:plain,probe_calls:plain__return,both=calls:plain*,same=calls:original,same=calls:nickname",
		"-e", program+":plain+0,calls:"+address+",calls:*", "--", program)
	for event, count := range map[string]int64{"probe_calls:plain": 11, "probe_calls:plain%return": 11, "both": 23, "same": 13, program + ":plain+0": 11, "calls:" + address: 11} {
		wantCount(t, rows, event, count)
	}
	if _, probed := rows["calls:untyped_table"]; probed {
		t.Error("a glob put a probe on data")
	}
}

// symbolLine is nm's address, kind and name.
func symbolLine(t *testing.T, path, name string) []string {
	t.Helper()
	for line := range strings.Lines(fixture.Tool(t, "nm", path)) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[2] == name {
			return fields
		}
	}
	t.Fatalf("nm shows no %s", name)
	return nil
}

func TestNamesOfLibcsIFUNCs(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Sources: []string{"names/compares.c"}, Flags: []string{"-O2", "-fno-builtin"}})
	libc := fixture.Copy(t, strings.TrimSpace(fixture.Tool(t, "gcc", "-print-file-name=libc.so.6")))
	// The second setting makes the resolver choose another implementation.
	for _, tunables := range []string{"", "glibc.cpu.hwcaps=-AVX2,-AVX512VL,-SSE4_2"} {
		report := filepath.Join(t.TempDir(), "report")
		command := utraceCommand(t, "stat", "-j", "-o", report, "-e", "libc:memcmp if $arg3 == 1234", "-e", "libc:memcpy,libc:strspn",
			"-e", `dashes=libc:strspn%return if $arg1:string == "-"`, "--", program)
		command.Env = append(command.Env, "LD_LIBRARY_PATH="+filepath.Dir(libc), "GLIBC_TUNABLES="+tunables)
		runCommand(t, command).mustSucceed(t)
		text, err := os.ReadFile(report)
		if err != nil {
			t.Fatal(err)
		}
		for event, count := range map[string]int64{"libc:memcmp": 500, "libc:strspn": 300, "dashes": 300} {
			wantCount(t, parseStat(t, string(text)), event, count)
		}
		if fixture.Arch() == "amd64" && !strings.Contains(string(text), "shares code with memmove") {
			t.Errorf("no note on memmove in %s", text)
		}
	}
}

func TestNameErrorsStartNothing(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, callsProgram("-g"))
	folder := filepath.Dir(program)
	content, err := os.ReadFile(program)
	if err != nil {
		t.Fatal(err)
	}
	foreign, narrow := slices.Clone(content), slices.Clone(content)
	foreign[18], narrow[4] = 243, 1 // RISC-V, and 32 bits
	for name, data := range map[string][]byte{
		"script": []byte("#!/usr/bin/env zsh\ntrue\n"), "text": []byte("some text\n"), "empty": nil,
		"cut": content[:len(content)/2], "header": content[:40], "foreign": foreign, "narrow": narrow,
	} {
		if err := os.WriteFile(filepath.Join(folder, name), data, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	fixture.Tool(t, "objcopy", "--only-keep-debug", program, program+".debug")
	fixture.Tool(t, "mkfifo", folder+"/fifo")
	for probe, want := range map[string]string{
		"calls:plian":            "did you mean plain?",
		"calls:nothing*":         "no function in " + program + " matches nothing*",
		"calls:printf":           "try libc:printf",
		"calls:twin@main.c":      "did you mean @calls.c or @other.c?",
		"calls:plain+1":          "inside an instruction",
		"calls:plain+4000":       "bytes long",
		"calls:0x1":              "not in the file's code",
		"calls:%paid":            "has no markers",
		"calls:plain @snik":      "did you mean sink?",
		"calls:plain %r99":       "not a register",
		"cals:plain":             "did you mean calls?",
		"c:malloc":               "did you mean libc?",
		folder + "/missing:main": "no such file",
		folder + "/script:main":  "name its interpreter, /usr/bin/zsh",
		folder + "/text:main":    "not an ELF file",
		folder + "/empty:main":   "not an ELF file",
		folder + "/fifo:main":    "not an ELF file",
		folder + "/:main":        "not an ELF file",
		folder + "/cut:main":     "truncated",
		folder + "/header:main":  "truncated",
		folder + "/foreign:main": "foreign architecture",
		folder + "/narrow:main":  "foreign architecture",
		program + ".debug:plain": "holds only debug info",
	} {
		got := run(t, "stat", "-e", "calls:plain", "-e", probe, "--", program)
		if got.Status != 125 || got.Stdout != "" || !strings.Contains(got.Stderr, want) {
			t.Errorf("%s: status %d, output %q, message %q; want 125, none and %q", probe, got.Status, got.Stdout, got.Stderr, want)
		}
	}
}
