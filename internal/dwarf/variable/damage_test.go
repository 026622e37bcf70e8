package variable_test

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"utrace/internal/binary/linkage"
	"utrace/internal/binary/object"
	"utrace/internal/dev/fixture"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/dwarf/variable"
	"utrace/internal/fetch"
	"utrace/internal/spec"
)

// specimen is a program, and the debug sections in which to damage it.
type specimen struct {
	path     string
	content  []byte
	sections []*elf.Section
}

func specimens(t testing.TB) []specimen {
	t.Helper()
	var all []specimen
	for _, recipe := range []struct{ compiler, sources, flags string }{
		{"gcc", "dwarf/shop.c dwarf/sink.c", "-g -O2"},
		{"gcc", "dwarf/computed.c dwarf/sink.c", "-gdwarf-4 -O2"},
		{"gcc", "dwarf/passes.c", "-g -O2 -gz"},
		{"gcc", "dwarf/results.c", "-g -O0"},
		{"clang-19", "dwarf/passes.c", "-g -O2"},
		{"clang-19", "dwarf/shop.c dwarf/sink.c", "-g -O2 -gsplit-dwarf"},
		{"clang++-19", "dwarf/classes.cc", "-g -O0"},
	} {
		path := fixture.Build(t, fixture.Program{Compiler: recipe.compiler, Sources: strings.Fields(recipe.sources), Flags: strings.Fields(recipe.flags)})
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		file, err := elf.NewFile(strings.NewReader(string(content)))
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, specimen{path, content, slices.DeleteFunc(file.Sections, func(s *elf.Section) bool {
			return !strings.HasPrefix(s.Name, ".debug_") || s.FileSize == 0
		})})
	}
	return all
}

// damage reads patches as a section, two bytes of offset and a byte to put there.
func (s specimen) damage(t testing.TB, patches []byte) *object.File {
	content := slices.Clone(s.content)
	for ; len(patches) >= 4; patches = patches[4:] {
		section := s.sections[int(patches[0])%len(s.sections)]
		content[section.Offset+uint64(binary.LittleEndian.Uint16(patches[1:]))%section.FileSize] = patches[3]
	}
	descriptor, err := unix.MemfdCreate("damaged", unix.MFD_CLOEXEC)
	if err != nil {
		t.Fatal(err)
	}
	memory := os.NewFile(uintptr(descriptor), s.path)
	if _, err := memory.Write(content); err != nil {
		t.Fatal(err)
	}
	file, err := object.FromDescriptor(memory, s.path)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// askEverything returns the number of values that can be read.
func askEverything(t testing.TB, file *object.File) (readable int) {
	defer file.Close()
	finder := &debugfile.Finder{}
	defer finder.Close()
	data, err := debuginfo.Load(finder, file, false)
	if err != nil {
		return 0
	}
	copies := data.Copies(dwarfdata.Query{}, func(string) bool { return true })
	data.Copies(dwarfdata.Query{Word: "with_tax", Inlined: true}, func(string) bool { return true })
	points := debuginfo.InlinedEntries(copies)
	for _, scope := range copies {
		data.Frames(scope.Start().Address)
		debuginfo.SourceOf([]*debuginfo.Scope{scope})
		entry := data.PointAt(scope.Start().Address)
		later, _ := entry.AfterPrologue()
		points = append(points, entry, later)
	}
	for _, name := range []string{"shop.c", "computed.c", "passes.c", "results.c", "classes.cc"} {
		for _, source := range data.Sources(name) {
			for _, line := range source.Lines() {
				points = append(points, source.Passes(line).Points...)
			}
		}
	}
	program := variable.NewProgram(data, linkage.New(file, 0))
	for i, point := range points {
		frame := program.At(point)
		variables := frame.Locals()
		if i == 0 {
			variables = append(variables, frame.Globals()...)
			_, _ = frame.Compile(spec.Value{Identifier: "missing"})
		}
		for _, v := range variables {
			readable += checkValue(t, frame.Read(v, variable.MaxLeaves), 0)
			if found, err := frame.Compile(spec.Value{Identifier: v.Name, Steps: []spec.Step{{Kind: spec.Dereference}}}); err == nil {
				checkValue(t, found.Value, 0)
			}
		}
		if point.IsEntry && point.Function.HasSignature() {
			found, _ := frame.Result(spec.Value{Root: spec.Result})
			checkValue(t, found.Value, 0)
		}
	}
	return readable
}

// checkValue requires what the tracer relies on.
func checkValue(t testing.TB, value fetch.Value, depth int) (readable int) {
	switch {
	case depth > variable.MaxDepth:
		t.Fatalf("%s is nested too deeply", value.Name)
	case value.Unavailable.IsSet():
	case value.Kind == fetch.Struct || value.Kind == fetch.Array:
		for _, member := range value.Members {
			readable += checkValue(t, member, depth+1)
		}
	case len(value.Expr) == 0 || !value.Expr.Fits() || value.IsScalar() && !slices.Contains([]int{1, 2, 4, 8}, value.Size):
		t.Fatalf("malformed value %+v", value)
	default:
		readable = 1
	}
	return readable
}

func TestDamagedDebugInfo(t *testing.T) {
	t.Parallel()
	all := specimens(t)
	for _, s := range all {
		if readable := askEverything(t, s.damage(t, nil)); readable < 20 {
			t.Fatalf("%s: only %d values in the sound file", s.path, readable)
		}
	}
	rapid.Check(t, func(r *rapid.T) {
		s := all[rapid.IntRange(0, len(all)-1).Draw(r, "specimen")]
		askEverything(t, s.damage(t, rapid.SliceOfN(rapid.Byte(), 4, 64).Draw(r, "patches")))
	})
}

func FuzzDebugInfo(f *testing.F) {
	all := specimens(f)
	for i := range all {
		f.Add(uint8(i), []byte{1, 40, 0, 0xff})
	}
	f.Fuzz(func(t *testing.T, number uint8, patches []byte) {
		askEverything(t, all[int(number)%len(all)].damage(t, patches))
	})
}
