package gotable

import (
	"debug/gosym"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"utrace/internal/binary/cfi"
	"utrace/internal/binary/isa"
	"utrace/internal/binary/object"
	"utrace/internal/dev/fixture"
)

func build(t testing.TB, env []string, flags ...string) *object.File {
	t.Helper()
	return open(t, fixture.Build(t, fixture.Program{Compiler: "go", Sources: []string{"tables/golang/main.go"}, Flags: flags, Env: env}))
}

func open(t testing.TB, path string) *object.File {
	t.Helper()
	file, err := object.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(file.Close)
	return file
}

func load(t testing.TB, file *object.File) *Table {
	t.Helper()
	table, err := Load(file)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestFramesMatchTheRuntime(t *testing.T) {
	for name, flags := range map[string][]string{
		"stripped":              {"-ldflags=-s -w"},
		"position-independent":  {"-buildmode=pie"},
		"stripped, through lld": {"-buildmode=pie", "-ldflags=-s -w -linkmode=external -extld=clang-19 -extldflags=-fuse-ld=lld-19"},
	} {
		t.Run(name, func(t *testing.T) {
			file := build(t, nil, flags...)
			first, want, _ := strings.Cut(fixture.Tool(t, file.Path), "\n")
			offset, _ := strconv.ParseUint(first, 10, 64)
			table := load(t, file)
			functions := table.Functions()
			main := functions[slices.IndexFunc(functions, func(f Function) bool { return f.Name == "main.main" })]
			var got strings.Builder
			for _, frame := range table.Frames(main.Start + offset) {
				fmt.Fprintln(&got, frame.Function, frame.File, frame.Line, frame.Inlined)
			}
			if got.String() != want || !strings.Contains(want, "true") {
				t.Errorf("frames:\n%s\nthe runtime says:\n%s", &got, want)
			}
			table.functionData = func() []byte { return nil }
			if frames := table.Frames(main.Start + offset); frames[0].Function != UnknownInlined || frames[1].Line != 0 {
				t.Errorf("without the inline trees, the frames are %+v", frames)
			}
			if entry := file.ELF.Entry; name == "stripped" {
				if f, _ := table.FunctionAt(entry); f.Start != entry || !f.Asm || main.Asm {
					t.Errorf("the entry at %#x is in %+v", entry, f)
				}
			}
		})
	}
}

func TestTableMatchesGosymAndDebugFrame(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		t.Run(arch, func(t *testing.T) {
			file := build(t, []string{"GOARCH=" + arch, "CGO_ENABLED=0"})
			oracle, err := gosym.NewTable(nil, lineTable(file))
			if err != nil {
				t.Fatal(err)
			}
			table, frames := load(t, file), cfi.Load(file)
			functions := table.Functions()
			if len(functions) < len(oracle.Funcs)-5 {
				t.Fatalf("%d functions; gosym has %d", len(functions), len(oracle.Funcs))
			}
			for _, f := range functions {
				pc := (f.Start + (f.End-f.Start)/3) &^ 3
				wantFile, wantLine, want := oracle.PCToLine(pc)
				if f.Name != want.Name || f.Start != want.Entry || f.End != want.End {
					t.Fatalf("%+v; gosym has %+v", f, want)
				}
				if got := table.Frames(pc)[0]; wantLine > 0 && (got.File != wantFile || got.Line != wantLine) {
					t.Fatalf("%#x is at %+v; gosym says %s:%d", pc, got, wantFile, wantLine)
				}
				size, _ := table.FrameSize(pc)
				if row, ok := frames.Row(pc); ok && size+isa.ABIOf(file.ELF.Machine).ReturnAddressSize != row.CFA.Offset {
					t.Fatalf("frame of %d bytes at %#x; .debug_frame has %+v", size, pc, row.CFA)
				}
			}
		})
	}
}

func TestOtherProgramsHaveNoTable(t *testing.T) {
	if load(t, open(t, fixture.Build(t, fixture.Program{Sources: []string{"tables/native/plain.c"}}))) != nil {
		t.Error("a C program has a Go table")
	}
}

// exercise asks everything of a table, which must give sane answers.
func exercise(t rapid.TB, data []byte) {
	table := parseHeader(data)
	if table == nil {
		return
	}
	table.functionData = func() []byte { return data }
	table.hasKnownRecords()
	table.Copies(func(name string) bool { return name == "runtime.add" })
	functions := table.Functions()
	for _, f := range functions[:min(len(functions), 50)] {
		table.FrameSize(f.End - 1)
		if frames := table.Frames(f.End - 1); f.End <= f.Start || len(frames) > 0 && frames[len(frames)-1].Inlined {
			t.Fatalf("%+v has frames %+v", f, frames)
		}
	}
}

// damager returns a function that damages a sound table near the starts of its
// parts, by three bytes of edits at a time. A whole table is too large to fuzz.
func damager(t testing.TB) func(edits []byte) []byte {
	file := build(t, nil, "-ldflags=-s -w")
	sound := file.Stored(file.ELF.Section(".gopclntab"))
	table := parseHeader(sound)
	functions := len(sound) - len(table.functions)
	starts := []int{0, len(sound) - len(table.values), functions, functions + 8*table.count}
	return func(edits []byte) []byte {
		data := slices.Clone(sound)
		for ; len(edits) >= 3; edits = edits[3:] {
			data[starts[int(edits[0])%len(starts)]+int(edits[1])] = edits[2]
		}
		return data
	}
}

func TestDamagedTablesGiveSaneFrames(t *testing.T) {
	damaged := damager(t)
	rapid.Check(t, func(t *rapid.T) { exercise(t, damaged(rapid.SliceOfN(rapid.Byte(), 3, 90).Draw(t, "edits"))) })
}

func FuzzTable(f *testing.F) {
	damaged := damager(f)
	f.Add([]byte{3, 20, 0xff})
	f.Fuzz(func(t *testing.T, edits []byte) { exercise(t, damaged(edits)) })
}

func TestNamesOutliveTheFile(t *testing.T) {
	file := build(t, nil, "-ldflags=-s -w")
	table := load(t, file)
	functions := table.Functions()
	main := functions[slices.IndexFunc(functions, func(f Function) bool { return f.Name == "main.main" })]
	found, _ := table.FunctionAt(main.Start)
	frame := table.Frames(main.Start)[0]
	file.Close()
	got := []string{main.Name, found.Name, frame.Function, filepath.Base(frame.File)}
	if want := []string{"main.main", "main.main", "main.main", "main.go"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// BenchmarkOpen gives the figures of the package's comment, for the go command.
func BenchmarkOpen(b *testing.B) {
	file := open(b, filepath.Join(strings.TrimSpace(fixture.Tool(b, "go", "env", "GOROOT")), "bin", "go"))
	b.Run("gotable", func(b *testing.B) {
		for b.Loop() {
			load(b, file).Functions()
		}
	})
	b.Run("gosym", func(b *testing.B) {
		for b.Loop() {
			if _, err := gosym.NewTable(nil, lineTable(file)); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func lineTable(file *object.File) *gosym.LineTable {
	return gosym.NewLineTable(file.Stored(file.ELF.Section(".gopclntab")), file.ELF.Section(".text").Addr)
}
