package debuginfo

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"utrace/internal/binary/object"
	"utrace/internal/dev/fixture"
	"utrace/internal/dwarf/debugfile"
)

func TestFramesEqualLLVMs(t *testing.T) {
	for name, program := range map[string]string{
		"python3.11d": "/usr/bin/python3.11d",
		"glibc":       "/lib/x86_64-linux-gnu/libc.so.6",
		"clang":       fixture.Build(t, fixture.Program{Compiler: "clang++-19", Sources: []string{"dwarf/classes.cc"}, Flags: []string{"-g", "-O2"}}),
	} {
		t.Run(name, func(t *testing.T) {
			file, err := object.Open(program)
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			finder := &debugfile.Finder{}
			defer finder.Close()
			data, err := Load(finder, file, false)
			if err != nil {
				t.Fatal(err)
			}
			text, random := file.ELF.Section(".text"), rand.New(rand.NewPCG(1, 2))
			args := []string{"--no-debuginfod", "--basenames", "--output-style=GNU", "--functions=none", "--obj", program}
			var got []string
			each := map[uint64][]Frame{}
			for len(got) < 300 {
				address := text.Addr + random.Uint64N(text.Size)
				if data.FunctionAt(address) == nil {
					continue
				}
				args = append(args, fmt.Sprintf("%#x", address))
				each[address] = data.Frames(address)
				for _, frame := range each[address] {
					got = append(got, fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line))
				}
			}
			if !maps.EqualFunc(each, data.FramesAt(slices.Sorted(maps.Keys(each))), slices.Equal) {
				t.Error("FramesAt and Frames differ")
			}
			for i, line := range strings.Split(strings.TrimSpace(fixture.Tool(t, "llvm-symbolizer-19", args...)), "\n") {
				if want, _, _ := strings.Cut(line, " "); i >= len(got) || got[i] != want {
					t.Fatalf("frame %d is %v, want %s", i, got[i:min(i+1, len(got))], want)
				}
			}
		})
	}
}

func TestLastWord(t *testing.T) {
	for name, want := range map[string]string{
		"malloc": "malloc", "shop::Cart::add": "add", "add(int, shop::Point)": "add", "a::(anonymous namespace)::f(x::y)": "f",
		"main.(*T).Get": "Get", "net/http.Get": "Get", "_ZN1a1fEv": "_ZN1a1fEv", "operator()": "", "f<int>": "", "main.F[...]": "",
	} {
		if got := LastWord(name); got != want {
			t.Errorf("LastWord(%q) = %q, want %q", name, got, want)
		}
	}
}
