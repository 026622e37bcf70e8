package place_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"utrace/internal/binary/object"
	"utrace/internal/resolve/place"
)

// askEverything must neither panic nor hang, whatever the file holds.
func askEverything(t interface{ Fatal(...any) }, path string, content []byte, intact *subject) {
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := object.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	if file.ELF.Machine != intact.file.ELF.Machine {
		return
	}
	code := analyse(file, setting{FastNops: true}, intact.functionAt)
	for _, f := range intact.functions {
		for _, kind := range []place.Kind{place.Entry, place.Line, place.Marker} {
			if site, err := code.Place(place.Request{Kind: kind, Address: f.Start + 4*uint64(kind)}); err == nil && !file.IsCode(site.Address) {
				t.Fatal("a probe left the code in", f.Name)
			}
		}
		_ = code.CheckBoundary(f.End - 1)
		code.Exits(f, place.Needs{})
		_ = code.KernelReturnValid(f)
		code.calls.Implementations(f)
	}
}

func (s *subject) content(t testing.TB) []byte {
	content, err := os.ReadFile(s.file.Path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestDamagedFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "damaged")
	for _, s := range []*subject{traps(t, x86Compiler), traps(t, armCompiler)} {
		intact := s.content(t)
		rapid.Check(t, func(t *rapid.T) {
			content := slices.Clone(intact)
			section := s.file.ELF.Section(rapid.SampledFrom([]string{".text", ".eh_frame", ".rodata"}).Draw(t, "section"))
			for range rapid.IntRange(1, 200).Draw(t, "changes") {
				content[section.Offset+rapid.Uint64Range(0, section.Size-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
			}
			const programHeaders = 64
			content[programHeaders+rapid.IntRange(0, 500).Draw(t, "header")] = rapid.Byte().Draw(t, "field")
			askEverything(t, path, content, s)
		})
	}
}

func FuzzFile(f *testing.F) {
	s := traps(f, x86Compiler)
	intact, text := s.content(f), s.file.ELF.Section(".text")
	f.Add(slices.Clone(s.file.Stored(text)), slices.Clone(intact[:800]))
	path := filepath.Join(f.TempDir(), "damaged")
	f.Fuzz(func(t *testing.T, code, headers []byte) {
		content := slices.Clone(intact)
		copy(content[text.Offset:], code)
		copy(content, headers)
		askEverything(t, path, content, s)
	})
}
