package variable

import (
	"strings"
	"testing"

	"utrace/internal/binary/linkage"
	"utrace/internal/binary/object"
	"utrace/internal/dev/fixture"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/fetch"
)

// byteAt names where one byte is: a register or an offset from one, and the byte's number.
func byteAt(l location, i int64) (register, offset int64, inMemory, ok bool) {
	p := l.from(8 * i)[0]
	source := p.word
	if p.address != nil {
		source = p.address
	}
	base, offset := splitOffset(source)
	if p.missing != nil || len(base) != 1 || base[0].Op != fetch.Register {
		return 0, 0, false, false
	}
	return base[0].Arg, offset + p.skip/8, p.address != nil, true
}

// The platform's ABI is the truth for C, and the compilers' code the other way to it.
func TestProloguesAgreeWithTheConventions(t *testing.T) {
	for _, build := range []string{
		"gcc", "clang-19", "gcc -fomit-frame-pointer -fstack-protector-all",
		"aarch64-linux-gnu-gcc", "clang-19 --target=aarch64-linux-gnu",
	} {
		t.Run(build, func(t *testing.T) {
			words := strings.Fields(build)
			file, err := object.Open(fixture.Build(t, fixture.Program{
				Compiler: words[0], Sources: []string{"languages/arguments/arguments.c"}, Flags: append(words[1:], "-g"),
			}))
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			data, err := debuginfo.Load(&debugfile.Finder{}, file, false)
			if err != nil {
				t.Fatal(err)
			}
			program, compared := NewProgram(data, linkage.New(file, 0)), 0
			for _, function := range data.Copies(dwarfdata.Query{}, func(string) bool { return true }) {
				f := program.At(data.PointAt(function.Start().Address))
				for _, v := range f.Locals() {
					if v.IsParameter && typeOf(v.entry).bare().encoding() != encodingFloat {
						compareParameter(t, f, v)
						compared++
					}
				}
			}
			if compared != 24 {
				t.Errorf("%d parameters", compared)
			}
		})
	}
}

func compareParameter(t *testing.T, f *Frame, v Variable) {
	size := typeOf(v.entry).bare().size()
	stored := f.beforePrologue(size, func(later *Frame) location { return later.locate(v.entry) })
	passed, _ := f.passedByConvention(v.entry)
	for i := range size {
		register, offset, inMemory, ok := byteAt(stored, i)
		wantRegister, wantOffset, wantInMemory, _ := byteAt(passed, i)
		if !ok || register != wantRegister || offset != wantOffset || inMemory != wantInMemory {
			t.Errorf("%s, byte %d of %s: %+v, want %+v", f.point.Function.Symbol(), i, v.Name, stored, passed)
			return
		}
	}
}
