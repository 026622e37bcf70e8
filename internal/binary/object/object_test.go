package object

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"utrace/internal/dev/fixture"
)

func buildLibrary(t testing.TB, flags ...string) (path string, content []byte) {
	flags = append(flags, "-O2", "-shared", "-fPIC", "-Wl,-soname,libnames.so,--version-script="+fixture.Source("names/library.map"))
	path = fixture.Build(t, fixture.Program{Sources: []string{"names/library.c"}, Flags: flags})
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, content
}

func fromBytes(content []byte) (*File, error) {
	descriptor, err := unix.MemfdCreate("object", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(descriptor), "object")
	if _, err := file.Write(content); err != nil {
		return nil, err
	}
	return FromDescriptor(file, "object")
}

func withoutSectionHeaders(content []byte) []byte {
	content = slices.Clone(content)
	clear(content[0x28:0x30])
	clear(content[0x3c:0x40])
	return content
}

func TestDynamicSymbolsEqualNM(t *testing.T) {
	for _, hash := range []string{"gnu", "sysv"} {
		path, content := buildLibrary(t, "-s", "-Wl,--hash-style="+hash)
		var want []string
		for line := range strings.Lines(fixture.Tool(t, "nm", "-D", "--defined-only", path)) {
			if fields := strings.Fields(strings.Replace(line, "@@", "@", 1)); fields[1] != "A" {
				want = append(want, fields[0]+" "+fields[2])
			}
		}
		slices.Sort(want)
		for _, variant := range [][]byte{content, withoutSectionHeaders(content)} {
			file, err := fromBytes(variant)
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			var got []string
			for _, s := range file.Symbols() {
				if !s.Imported && s.Address != 0 {
					got = append(got, fmt.Sprintf("%016x %s@%s", s.Address, s.Name, s.Version))
				}
			}
			if slices.Sort(got); len(want) != 3 || !slices.Equal(got, want) {
				t.Errorf("%s hash, %d sections: got %v, want %v", hash, len(file.ELF.Sections), got, want)
			}
			if id := file.BuildID(); id == "" || !strings.Contains(fixture.Tool(t, "readelf", "-n", path), id) {
				t.Errorf("build-id %q is not readelf's", id)
			}
			if got := file.DynamicStrings(elf.DT_SONAME); !slices.Equal(got, []string{"libnames.so"}) || file.IsProgram() {
				t.Errorf("soname %v, program %t", got, file.IsProgram())
			}
		}
	}
}

func TestStaticsKnowTheirFile(t *testing.T) {
	file, err := Open(fixture.Build(t, fixture.Program{Sources: []string{"names/calls.c", "names/other.c"}, Flags: []string{"-O2"}}))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var got []string
	for _, symbol := range file.Symbols() {
		if symbol.Name == "twin" || symbol.Name == "plain" {
			got = append(got, symbol.Name+"@"+symbol.SourceFile)
		}
	}
	if want := []string{"twin@calls.c", "twin@other.c", "plain@"}; !slices.Equal(got, want) || !file.IsProgram() {
		t.Errorf("got %v, want %v; program %t", got, want, file.IsProgram())
	}
}

func TestCostlyHeadersAreRefused(t *testing.T) {
	_, content := buildLibrary(t)
	names := binary.LittleEndian.Uint64(content[0x28:]) + 64*uint64(binary.LittleEndian.Uint16(content[0x3e:]))
	for offset, want := range map[uint64]string{0x39: "segments", names + 9: "compressed", names + 0x24: "too large"} {
		damaged := slices.Clone(content)
		damaged[offset] = 8
		if _, err := fromBytes(damaged); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("a change at %#x: got %v, want %q", offset, err, want)
		}
	}
}

// readEverything must not panic, and every symbol needs bytes of its own.
func readEverything(t interface{ Fatalf(string, ...any) }, content []byte) {
	file, err := fromBytes(content)
	if err != nil {
		return
	}
	defer file.Close()
	if symbols := file.Symbols(); len(symbols) > 2*len(content)/elf.Sym64Size {
		t.Fatalf("%d symbols in %d bytes", len(symbols), len(content))
	}
	file.BuildID()
	file.IsProgram()
	file.DynamicStrings(elf.DT_NEEDED)
	for range file.Slots() {
	}
}

func TestDamagedFiles(t *testing.T) {
	_, content := buildLibrary(t, "-Wl,-z,noseparate-code,-z,norelro")
	rapid.Check(t, func(t *rapid.T) {
		damaged := slices.Clone(rapid.SampledFrom([][]byte{content, withoutSectionHeaders(content)}).Draw(t, "file"))
		for range 30 {
			damaged[rapid.IntRange(6, len(damaged)-1).Draw(t, "offset")] = rapid.Byte().Draw(t, "byte")
		}
		readEverything(t, damaged)
	})
}

func FuzzFile(f *testing.F) {
	_, content := buildLibrary(f, "-Wl,-z,noseparate-code,-z,norelro")
	f.Add(content)
	f.Add(withoutSectionHeaders(content))
	f.Fuzz(func(t *testing.T, content []byte) { readEverything(t, content) })
}
