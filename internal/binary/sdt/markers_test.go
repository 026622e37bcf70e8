package sdt

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"utrace/internal/binary/object"
	"utrace/internal/dev/fixture"
)

func open(t testing.TB, path string) *object.File {
	t.Helper()
	file, err := object.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(file.Close)
	return file
}

func guarded(t testing.TB, flags ...string) string {
	return fixture.Build(t, fixture.Program{Sources: []string{"markers/semaphore/guarded.c"}, Flags: flags})
}

func TestSemaphoreIsAFileOffset(t *testing.T) {
	for _, flags := range [][]string{{"-pie"}, {"-no-pie"}, {"-static"}, {`-DSECTION=".data"`, "-DPADDING=20000", "-fuse-ld=mold"}} {
		path := guarded(t, flags...)
		file := open(t, path)
		var site Site
		for _, marker := range Markers(file) {
			if marker.Provider == "guarded" {
				site = marker.Sites[0]
			}
		}
		// The section headers give the offset by another road than the segments.
		symbols, _ := file.ELF.Symbols()
		var want uint64
		for _, symbol := range symbols {
			if symbol.Name == "guarded_round_semaphore" {
				section := file.ELF.Sections[symbol.Section]
				want = section.Offset + symbol.Value - section.Addr
			}
		}
		if want == 0 || site.Semaphore != want || site.Problem != "" {
			t.Errorf("%v: got %+v, want the semaphore at %#x", flags, site, want)
		}
	}
}

func TestSemaphoreOutsideTheFileIsAProblem(t *testing.T) {
	site := Markers(open(t, guarded(t, `-DSECTION=".bss"`)))[0].Sites[0]
	if !strings.Contains(site.Problem, "semaphore") {
		t.Errorf("got %+v", site)
	}
}

// A prelinked file is one whose notes still hold the addresses of its old base.
func TestPrelinkedNotes(t *testing.T) {
	path := guarded(t)
	file := open(t, path)
	want := Markers(file)
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	const firstAddress = 12 + len("stapsdt\x00")
	for i := range 3 {
		field := content[int(file.ELF.Section(SectionName).Offset)+firstAddress+8*i:]
		binary.LittleEndian.PutUint64(field, binary.LittleEndian.Uint64(field)+0x30_0000)
	}
	if diff := cmp.Diff(want, Markers(open(t, write(t, content)))); diff != "" {
		t.Error(diff)
	}
}

func write(t testing.TB, content []byte) string {
	path := filepath.Join(t.TempDir(), "changed")
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestNotesOfDiscardedFunctionsAreDropped(t *testing.T) {
	// Without a read-only segment, the junk addresses lie in executable memory.
	for _, layout := range []string{"-Wl,--rosegment", "-Wl,--no-rosegment"} {
		markers := Markers(open(t, fixture.Build(t, fixture.Program{
			Compiler: "clang-19", Sources: []string{"markers/junk/collected.c"},
			Flags: []string{"-ffunction-sections", "-fuse-ld=lld", "-Wl,--gc-sections", layout},
		})))
		if len(markers) != 1 || markers[0].Name != "kept" || len(markers[0].Sites) != 1 || markers[0].Sites[0].Problem != "" {
			t.Errorf("%s: got %+v, want one site of kept", layout, markers)
		}
	}
}

func TestEveryOperandOfTheCrossCompilersIsKnown(t *testing.T) {
	t.Setenv(fixture.GuestVariable, "arm64")
	for _, compiler := range []string{"gcc", "clang-19"} {
		for _, level := range []string{"-O0", "-O2"} {
			file := open(t, fixture.Build(t, fixture.Program{Compiler: compiler, Sources: []string{"markers/compiled/shop.c"}, Flags: []string{level}}))
			markers := Markers(file)
			if file.ELF.Machine != elf.EM_AARCH64 || len(markers) != 4 {
				t.Fatalf("%v %s: %v, %+v", compiler, level, file.ELF.Machine, markers)
			}
			for _, marker := range markers {
				for _, site := range marker.Sites {
					for _, value := range NewCompiler(file, file.Symbols).Arguments(site) {
						if value.Unavailable.IsSet() && !strings.Contains(value.Unavailable.Text, "vector") {
							t.Errorf("%v %s: %s", compiler, level, value.Unavailable)
						}
					}
				}
			}
		}
	}
}

func FuzzNotes(f *testing.F) {
	path := guarded(f)
	content, err := os.ReadFile(path)
	if err != nil {
		f.Fatal(err)
	}
	original := open(f, path)
	section := original.ELF.Section(SectionName)
	f.Add(content[section.Offset:][:section.Size])
	f.Fuzz(func(t *testing.T, notes []byte) {
		changed := append([]byte(nil), content...)
		copy(changed[section.Offset:][:section.Size], notes)
		file := open(t, write(t, changed))
		for _, marker := range Markers(file) {
			for _, site := range marker.Sites {
				if site.Offset >= uint64(len(changed)) || site.Semaphore >= uint64(len(changed)) {
					t.Errorf("%+v lies outside the file", site)
				}
				NewCompiler(file, file.Symbols).Arguments(site)
			}
		}
	})
}
