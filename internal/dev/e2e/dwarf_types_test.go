package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"utrace/internal/dev/fixture"
)

type typeMember struct {
	Name, Kind, Type string
	Offset, Size     *int64
	BitOffset        int64 `json:"bit_offset"`
	Bits             int64
	Members          []typeMember
}

type typeLayout struct {
	Type    string
	Size    int64
	Members []typeMember
}

func layoutOf(t *testing.T, name, target string) typeLayout {
	t.Helper()
	layouts := decodeLines[typeLayout](t, run(t, "vars", "-j", "--type", name, target).mustSucceed(t).Stdout)
	if len(layouts) != 1 {
		t.Fatalf("%s: %+v", name, layouts)
	}
	return layouts[0]
}

func TestTypeLayoutsEqualGDBs(t *testing.T) {
	eachBuild(t, "dwarf/shop.c dwarf/sink.c", cCompilers, []string{"-gdwarf-2", "-gdwarf-5"}, func(t *testing.T, program string) {
		const script = `python
def show(kind, start):
    for f in kind.strip_typedefs().fields():
        print(f.name or "", start + f.bitpos, f.bitsize or 8 * f.type.sizeof)
        if not f.name: show(f.type, start + f.bitpos)
kind = gdb.lookup_type("struct item")
print(kind.sizeof)
show(kind, 0)`
		want := fixture.Tool(t, "gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", script, program)
		layout := layoutOf(t, "struct item", program)
		got := fmt.Sprintln(layout.Size)
		var show func([]typeMember)
		show = func(members []typeMember) {
			for _, m := range members {
				if m.Bits == 0 {
					m.Bits = 8 * *m.Size
				}
				got += fmt.Sprintln(m.Name, 8**m.Offset+m.BitOffset, m.Bits)
				show(m.Members)
			}
		}
		show(layout.Members)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestTypeNames(t *testing.T) {
	t.Parallel()
	shop, classes := buildShop(t, "gcc", "-g"), buildOne(t, "g++", "dwarf/classes.cc", "-g -O0")
	golang := buildOne(t, "go", "dwarf/gosrc/values.go", "")
	for _, c := range []struct{ name, target, want string }{
		{"item", shop, "struct item"},
		{" struct  item", shop + ":checkout", "struct item"},
		{"unsigned long", classes, "long unsigned int"},
		{"Cart", classes, "shop::Cart"},
		{"class shop::Cart", classes, "shop::Cart"},
		{"main.store", golang, "main.store"},
	} {
		if got := layoutOf(t, c.name, c.target); got.Type != c.want {
			t.Errorf("%q is %s, want %s", c.name, got.Type, c.want)
		}
	}
	text := run(t, "vars", "--type", "item", shop).mustSucceed(t).Stdout
	if !strings.HasPrefix(text, "struct item, size ") || !regexp.MustCompile(`\n +\d+ +8 +next +(const )?struct item \*\n`).MatchString(text) {
		t.Errorf("unexpected text:\n%s", text)
	}
	wantFailure(t, run(t, "vars", "--type", "struct iten", shop), "no type struct iten", "did you mean struct item")
	wantFailure(t, run(t, "vars", "--type", "union item", shop), "no type union item")
	wantFailure(t, run(t, "vars", "--type", "item"), "one TARGET")
}
