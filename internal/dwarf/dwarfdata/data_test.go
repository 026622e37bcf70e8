package dwarfdata

import (
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"utrace/internal/binary/object"
	"utrace/internal/dev/fixture"
	"utrace/internal/dwarf/debugfile"
)

func eachProgram(t *testing.T, test func(t *testing.T, ours *Data, theirs *dwarf.Data)) {
	t.Helper()
	for _, recipe := range []struct{ compiler, source, flags string }{
		{"gcc", "dwarf/passes.c", "-O2 -gdwarf-3"},
		{"gcc", "dwarf/passes.c", "-O2 -gdwarf-4 -gz"},
		{"g++", "dwarf/classes.cc", "-O2 -gdwarf-5 -flto"},
		{"clang++-19", "dwarf/classes.cc", "-O2 -gdwarf-5 -ffunction-sections"},
		{"go", "dwarf/gosrc/values.go", ""},
	} {
		t.Run(recipe.compiler+recipe.flags, func(t *testing.T) {
			t.Parallel()
			file, err := object.Open(fixture.Build(t, fixture.Program{Compiler: recipe.compiler, Sources: []string{recipe.source}, Flags: strings.Fields(recipe.flags)}))
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			ours, ourErr := Open(&debugfile.Finder{}, file, false)
			theirs, theirErr := file.ELF.DWARF()
			if err := errors.Join(ourErr, theirErr); err != nil {
				t.Fatal(err)
			}
			if test(t, ours, theirs); ours.Err() != nil {
				t.Error(ours.Err())
			}
		})
	}
}

func TestEntriesEqualTheStandardLibrarys(t *testing.T) {
	eachProgram(t, func(t *testing.T, ours *Data, theirs *dwarf.Data) {
		reader := theirs.Reader()
		compare := func(e Entry, _ int) bool {
			want, _ := reader.Next()
			for want != nil && want.Tag == 0 {
				want, _ = reader.Next()
			}
			name, _ := want.Val(dwarf.AttrName).(string)
			if e.Tag() != want.Tag || e.Attr(dwarf.AttrName).Text() != name || e != ours.entryAt(uint64(want.Offset)) {
				t.Fatalf("at %#x: %v %s, want %v %s", want.Offset, e.Tag(), e.Name(), want.Tag, name)
			}
			if offset, ok := want.Val(dwarf.AttrType).(dwarf.Offset); ok && e.Attr(dwarf.AttrType).Entry() != ours.entryAt(uint64(offset)) {
				t.Fatalf("at %#x: wrong type", want.Offset)
			}
			ranges, _ := theirs.Ranges(want)
			if !slices.EqualFunc(e.Ranges(), ranges, func(a Range, b [2]uint64) bool { return a == Range{b[0], b[1]} }) {
				t.Fatalf("at %#x: ranges %x, want %x", want.Offset, e.Ranges(), ranges)
			}
			return true
		}
		for _, unit := range ours.Units() {
			compare(unit.Root(), 0)
			unit.Root().Walk(compare)
		}
	})
}

func TestRowsEqualTheStandardLibrarys(t *testing.T) {
	eachProgram(t, func(t *testing.T, ours *Data, theirs *dwarf.Data) {
		reader, rows := theirs.Reader(), 0
		for _, unit := range ours.Units() {
			reader.Seek(dwarf.Offset(unit.rootOffset))
			root, _ := reader.Next()
			lines, _ := theirs.LineReader(root)
			if lines == nil {
				continue
			}
			var want dwarf.LineEntry
			table := unit.LineTable()
			for row := range table.Rows() {
				rows++
				if err := lines.Next(&want); err != nil || row.Address != want.Address || int(row.Line) != want.Line || int(row.Column) != want.Column ||
					row.IsStatement != want.IsStmt || want.File != nil && !strings.HasSuffix(table.Path(int(row.File)), path.Clean(want.File.Name)) {
					t.Fatalf("%+v in %s, want %+v (%v)", row, table.Path(int(row.File)), want, err)
				}
			}
			if err := lines.Next(&want); !errors.Is(err, io.EOF) {
				t.Fatalf("rows are missing from %+v on", want)
			}
		}
		if rows < 100 {
			t.Errorf("only %d rows", rows)
		}
	})
}

// The search may pick too many units, but never too few.
func TestSearchFindsEveryInlinedCall(t *testing.T) {
	eachProgram(t, func(t *testing.T, ours *Data, _ *dwarf.Data) {
		const namesPerProgram = 40
		holders := map[string][]*Unit{}
		for _, unit := range ours.Units() {
			unit.Root().Walk(func(e Entry, _ int) bool {
				name := e.Name()
				if end := strings.IndexAny(name, "<["); end > 0 {
					name = name[:end]
				}
				if e.Tag() == dwarf.TagInlinedSubroutine && (len(holders) < namesPerProgram || holders[name] != nil) {
					holders[name] = append(holders[name], unit)
				}
				return true
			})
		}
		for name, units := range holders {
			picked := slices.Collect(ours.Search(Query{Word: name, Inlined: true}))
			if slices.ContainsFunc(units, func(u *Unit) bool { return !slices.Contains(picked, u) }) {
				t.Errorf("a unit with a copy of %s is not picked", name)
			}
		}
		if len(holders) == 0 {
			t.Error("nothing is inlined")
		}
	})
}

func TestDamagedPackageIndex(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var index []byte
		for _, word := range rapid.SliceOf(rapid.Uint32Range(0, 9)).Draw(t, "words") {
			index = binary.LittleEndian.AppendUint32(index, word)
		}
		checkPackageIndex(t, index, rapid.Uint64Range(0, 9).Draw(t, "id"))
	})
}

func FuzzPackageIndex(f *testing.F) {
	f.Add([]byte("\x05\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x07\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x02\x00\x00\x00\x03\x00\x00\x00"), uint64(7))
	f.Fuzz(func(t *testing.T, index []byte, id uint64) { checkPackageIndex(t, index, id) })
}

func checkPackageIndex(t rapid.TB, index []byte, id uint64) {
	const size = 8
	whole := &Data{program: &program{}}
	for s := range sectionCount {
		whole.sections[s] = debugfile.SectionOf(make([]byte, size))
	}
	pack := dwarfPackage{whole: whole, parts: map[uint64]*Data{}}
	if part := pack.part(index, id); part != nil && (part.sections[Info].Size() > size || part.unitWithID(id) != nil) {
		t.Fatalf("a unit was found outside the package")
	}
}
