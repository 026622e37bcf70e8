package gotype

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"utrace/internal/binary/gotable"
	"utrace/internal/binary/object"
	"utrace/internal/dev/fixture"
	"utrace/internal/fetch"
)

func load(t testing.TB, source string, flags ...string) (*Set, string) {
	t.Helper()
	path := fixture.Build(t, fixture.Program{Compiler: "go", Sources: []string{source}, Flags: flags})
	file, err := object.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(file.Close)
	table, err := gotable.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	set, err := Load(file, table)
	if err != nil {
		t.Fatal(err)
	}
	return set, path
}

func TestEveryTypeThatFmtPrintsIsFound(t *testing.T) {
	set, path := load(t, "golang/values/main.go", "-ldflags=-s -w")
	byName := map[string]*fetch.GoType{}
	for _, each := range set.All() {
		byName[each.Name] = each
	}
	for line := range strings.Lines(fixture.Tool(t, path)) {
		words := strings.Split(line, "\t")
		if words[0] != "show" && words[0] != "fail" || words[1] == "<nil>" {
			continue
		}
		found := byName[words[1]]
		if found == nil || found.Kind == reflect.Invalid || found.IsError != (words[0] == "fail") ||
			found.Kind == reflect.Map && found.Map == nil {
			t.Errorf("%s is read as %+v", words[1], found)
		}
	}
	if got := byName["*fs.PathError"].Path; got != "*io/fs.PathError" {
		t.Errorf("the path of *fs.PathError is %s", got)
	}
}

// lld leaves zeros where the loader will write pointers.
func TestPointersAreTakenFromRelocations(t *testing.T) {
	set, _ := load(t, "tables/golang/main.go",
		"-buildmode=pie", "-ldflags=-s -w -linkmode=external -extld=clang-19 -extldflags=-fuse-ld=lld-19")
	thread, _ := set.At(set.goroutine).Field("m")
	if thread.Type == nil || thread.Type.Elem.Fields[0].Type.Name != "*runtime.g" {
		t.Errorf("g.m is %+v", thread)
	}
}

// damager returns a function that decodes all types after some edits, each of
// three bytes, near the descriptor of runtime.g.
func damager(t testing.TB) func(t rapid.TB, edits []byte) {
	sound, _ := load(t, "tables/golang/main.go", "-ldflags=-s -w")
	return func(t rapid.TB, edits []byte) {
		set := *sound
		set.data, set.decoded = slices.Clone(sound.data), map[uint64]*fetch.GoType{}
		for ; len(edits) >= 3; edits = edits[3:] {
			set.data[(int(set.goroutine-set.base)+int(edits[0])<<4^int(edits[1]))%len(set.data)] = edits[2]
		}
		for _, each := range set.All() {
			for _, field := range each.Fields {
				if field.Offset+field.Type.Size > each.Size {
					t.Fatalf("%s lies outside %s", field.Name, each.Name)
				}
			}
		}
	}
}

func TestDamagedDescriptorsGiveSaneTypes(t *testing.T) {
	damage := damager(t)
	rapid.Check(t, func(t *rapid.T) { damage(t, rapid.SliceOfN(rapid.Byte(), 3, 300).Draw(t, "edits")) })
}

func FuzzDescriptors(f *testing.F) {
	damage := damager(f)
	f.Add([]byte{0, 23, 0xff})
	f.Fuzz(func(t *testing.T, edits []byte) { damage(t, edits) })
}
