package dwarfdata

import (
	"debug/dwarf"
	"debug/elf"
	"testing"

	"utrace/internal/binary/object"
	"utrace/internal/dev/fixture"
	"utrace/internal/dwarf/debugfile"
)

// BenchmarkFindFunction gives the figure in the package's comment. Each round
// opens a Go program and finds the entry of its main function.
func BenchmarkFindFunction(b *testing.B) {
	const name = "main.main"
	path := fixture.Build(b, fixture.Program{Compiler: "go", Sources: []string{"dwarf/gosrc/values.go"}})
	for label, find := range map[string]func(*testing.B, string, string) int{"ours": countOurs, "standard": countStandard} {
		b.Run(label, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if found := find(b, path, name); found != 1 {
					b.Fatalf("%d functions are called %s", found, name)
				}
			}
		})
	}
}

func countOurs(b *testing.B, path, name string) (found int) {
	file, err := object.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	data, err := Open(&debugfile.Finder{}, file, false)
	if err != nil {
		b.Fatal(err)
	}
	for unit := range data.Search(Query{Word: name, Functions: true}) {
		for e := range unit.Root().Children() {
			if e.Tag() == dwarf.TagSubprogram && e.HasName(name) {
				found++
			}
		}
	}
	return found
}

func countStandard(b *testing.B, path, name string) (found int) {
	file, err := elf.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	data, err := file.DWARF()
	if err != nil {
		b.Fatal(err)
	}
	reader := data.Reader()
	for e, _ := reader.Next(); e != nil; e, _ = reader.Next() {
		if e.Tag == dwarf.TagSubprogram && e.Val(dwarf.AttrName) == name {
			found++
		}
		if e.Tag != dwarf.TagCompileUnit {
			reader.SkipChildren()
		}
	}
	return found
}
