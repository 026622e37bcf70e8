package variable_test

import (
	"bytes"
	"debug/elf"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"utrace/internal/binary/linkage"
	"utrace/internal/binary/object"
	"utrace/internal/dev/fixture"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/dwarf/variable"
	"utrace/internal/spec"
)

// askFunction returns the number of values that can be read in and from the functions of that name.
func askFunction(t testing.TB, file *object.File, name string, members []string) (readable int) {
	defer file.Close()
	data, err := debuginfo.Load(&debugfile.Finder{}, file, false)
	if err != nil {
		return 0
	}
	program := variable.NewProgram(data, linkage.New(file, 0))
	for _, scope := range data.Copies(dwarfdata.Query{Word: name}, func(string) bool { return true }) {
		point := data.PointAt(scope.Start().Address)
		if !point.IsEntry {
			continue
		}
		frame := program.At(point)
		var operands []variable.Operand
		for _, member := range members {
			found, _ := frame.Compile(spec.Value{Identifier: "shelf", Steps: []spec.Step{{Kind: spec.Member, Name: member}}})
			operands = append(operands, found)
		}
		result, _ := frame.Result(spec.Value{Root: spec.Result})
		failure, _ := frame.Error(spec.Value{Root: spec.Error})
		for _, found := range append(operands, result, failure) {
			if found.Value.TypeName != "" {
				readable += checkValue(t, found.Value, 0)
			}
		}
		for _, v := range frame.Locals() {
			readable += checkValue(t, frame.Read(v, variable.MaxLeaves), 0)
		}
	}
	return readable
}

func TestDamagedLibraryTypes(t *testing.T) {
	t.Parallel()
	members := strings.Fields("command list local shared_text name words fixed note choice closed ordered hashed")
	for _, recipe := range []struct{ compiler, source, flags, functions string }{
		{"rustc", "languages/rust/shapes.rs", "--edition 2021 -g", "inspect two_bytes command"},
		{"clang++-19", "languages/cxx/containers.cc", "-std=c++20 -g -O0 -stdlib=libc++", "inspect"},
		{"gfortran", "languages/fortran/grids.f90", "-gdwarf-5", "total"},
	} {
		t.Run(recipe.compiler, func(t *testing.T) {
			path := fixture.Build(t, fixture.Program{
				Compiler: recipe.compiler, Sources: []string{recipe.source}, Flags: strings.Fields(recipe.flags),
			})
			content, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			file, err := elf.NewFile(bytes.NewReader(content))
			if err != nil {
				t.Fatal(err)
			}
			s, functions := specimen{path, content, []*elf.Section{file.Section(".debug_info")}}, strings.Fields(recipe.functions)
			if readable := askFunction(t, s.damage(t, nil), functions[0], members); readable < 20 {
				t.Fatalf("only %d values in the sound file", readable)
			}
			rapid.Check(t, func(r *rapid.T) {
				patches := rapid.SliceOfN(rapid.Byte(), 4, 64).Draw(r, "patches")
				askFunction(t, s.damage(t, patches), rapid.SampledFrom(functions).Draw(r, "function"), members)
			})
		})
	}
}
