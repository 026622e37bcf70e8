package cfi

import (
	"debug/elf"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"utrace/internal/binary/isa"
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

func catcher(t testing.TB, compiler string, flags ...string) string {
	t.Helper()
	return fixture.Build(t, fixture.Program{Compiler: compiler, Sources: []string{"tables/native/catch.cc"}, Flags: flags})
}

func hex(text string) uint64 {
	n, _ := strconv.ParseUint(text, 16, 64)
	return n
}

func TestRowsMatchReadelf(t *testing.T) {
	for name, path := range map[string]string{
		"gcc":               catcher(t, "g++", "-O2"),
		"static, no header": catcher(t, "g++", "-O2", "-static", "-Wl,--no-eh-frame-hdr"),
		"clang and lld":     catcher(t, "clang++-19", "-O2", "-fuse-ld=lld-19"),
		"arm64":             catcher(t, "aarch64-linux-gnu-g++", "-O2", "-static", "-mbranch-protection=standard"),
		"debug_frame": fixture.Build(t, fixture.Program{
			Sources: []string{"tables/native/plain.c"}, Flags: []string{"-O2", "-g", "-gz", "-fno-asynchronous-unwind-tables"},
		}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			compareWithReadelf(t, path)
		})
	}
}

func compareWithReadelf(t *testing.T, path string) {
	file := open(t, path)
	table := Load(file)
	description := regexp.MustCompile(`FDE .* pc=(\w+)\.\.(\w+)`)
	registerNumber := regexp.MustCompile(`r\d+ \((\w+)\)`)
	var ranges []Range
	var columns []string
	var current Range
	rows := 0
	for line := range strings.Lines(fixture.Tool(t, "readelf", "--debug-dump=frames-interp,no-follow-links", path)) {
		fields := strings.Fields(registerNumber.ReplaceAllString(line, "$1+0"))
		switch match := description.FindStringSubmatch(line); {
		case match != nil:
			if current = (Range{hex(match[1]), hex(match[2])}); current.Start < current.End {
				ranges = append(ranges, current)
			}
		case len(fields) == 0:
			current = Range{}
		case fields[0] == "LOC":
			columns = fields
		case current.Start != 0 && hex(fields[0]) < current.End:
			rows++
			row, ok := table.Row(hex(fields[0]))
			for i := 1; i < len(fields); i++ {
				got, kept := cell(file, &row, columns[i])
				if same := got == fields[i] || got == "u" && fields[i] == "s"; !ok || kept && !same {
					t.Fatalf("%s at %s is %s (ok: %v); readelf says %s", columns[i], fields[0], got, ok, fields[i])
				}
			}
		}
	}
	var got []Range
	for _, load := range table.sections {
		for _, entry := range load().index() {
			got = append(got, entry.Range)
		}
	}
	byStart := func(a, b Range) int { return int(a.Start - b.Start) }
	slices.SortFunc(ranges, byStart)
	slices.SortStableFunc(got, byStart)
	if got = slices.Compact(got); rows < 5 || !slices.Equal(got, ranges) {
		t.Errorf("%d ranges; readelf has %d, with %d rows", len(got), len(ranges), rows)
	}
	for _, want := range ranges {
		if start, end, _ := table.Range(want.End - 1); (Range{start, end}) != want {
			t.Fatalf("range %x..%x, want %x", start, end, want)
		}
	}
}

// cell writes a rule in readelf's way.
func cell(file *object.File, row *Row, column string) (text string, kept bool) {
	rule := row.CFA
	if column == "ra" {
		rule = row.Registers[row.ReturnRegister]
	} else if column != "CFA" {
		register, err := isa.ParseRegister(file.ELF.Machine, column)
		if err != nil {
			return "", false
		}
		rule = row.Registers[register.Number]
	}
	switch {
	case rule.Kind == IsRegister:
		return fmt.Sprintf("%s%+d", registerName(file.ELF.Machine, rule.Register), rule.Offset), true
	case rule.Kind == AtOffset:
		return fmt.Sprintf("c%+d", rule.Offset), true
	case rule.Kind == IsOffset:
		return fmt.Sprintf("v%+d", rule.Offset), true
	case rule.Kind == IsExpression && column != "CFA":
		return "vexp", true
	case rule.Expression != nil:
		return "exp", true
	}
	return "u", true
}

func TestLandingPadsMatchTheAssembler(t *testing.T) {
	// With -L the assembler keeps the compiler's labels, which the table is made of.
	path := catcher(t, "g++", "-O1", "-Wa,-L", "-Wl,--discard-none")
	listing := fixture.Tool(t, "g++", "-O1", "-S", "-o-", fixture.Source("tables/native/catch.cc"))
	file := open(t, path)
	addresses := map[string]uint64{}
	for _, symbol := range file.Symbols() {
		addresses[symbol.Name] = symbol.Address
	}
	var want []uint64
	for _, match := range regexp.MustCompile(`\.uleb128 (\.L\d+)-\.LFB`).FindAllStringSubmatch(listing, -1) {
		want = append(want, addresses[match[1]])
	}
	slices.Sort(want)
	if got, ok := Load(file).LandingPads(addresses["guarded"]); !ok || len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("landing pads %x (ok: %v), want %x", got, ok, want)
	}
	if got, ok := Load(file).LandingPads(addresses["main"]); !ok || got != nil {
		t.Errorf("main has landing pads %x (ok: %v)", got, ok)
	}
}

// exercise asks everything of a section, which must give sane answers.
func exercise(t rapid.TB, data []byte, isDebug bool) {
	s := newSection(data, 0x2000, isDebug)
	s.bytesAt = func(address uint64) []byte { return data[address%uint64(len(data)):] }
	table := &Table{sections: []func() *section{func() *section { return s }}}
	for _, r := range s.index() {
		table.LandingPads(r.Start)
		if row, ok := table.Row(r.End - 1); ok && (row.ReturnRegister >= Registers || row.CFA.Register > Registers) {
			t.Fatalf("registers out of range in %+v", row)
		}
	}
}

func sample(t testing.TB) []byte {
	file := open(t, catcher(t, "g++", "-O2"))
	return slices.Clone(file.Stored(file.ELF.Section(".eh_frame")))
}

func TestDamagedTablesGiveSaneRows(t *testing.T) {
	sound := sample(t)
	rapid.Check(t, func(t *rapid.T) {
		data := slices.Clone(sound)
		for offset, value := range rapid.MapOf(rapid.IntRange(0, len(data)-1), rapid.Byte()).Draw(t, "damage") {
			data[offset] = value
		}
		exercise(t, data, false)
	})
}

func FuzzSection(f *testing.F) {
	f.Add(sample(f), false)
	f.Fuzz(func(t *testing.T, data []byte, isDebug bool) { exercise(t, data, isDebug) })
}

// registerName is as readelf prints a DWARF register number.
func registerName(machine elf.Machine, number int) string {
	if machine == elf.EM_AARCH64 {
		return strings.Replace(fmt.Sprint("x", number), "x31", "sp", 1)
	}
	return strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip")[number]
}
