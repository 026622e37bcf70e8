package object

import (
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

func TestDefinesAgreesWithNm(t *testing.T) {
	for _, style := range []string{"gnu", "sysv"} {
		path := fixture.Build(t, fixture.Program{
			Sources: []string{"scope/family.c"}, Flags: []string{"-shared", "-fPIC", "-Wl,--hash-style=" + style},
		})
		file, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		want := map[string]bool{"absent": false, "obey": false}
		for line := range strings.Lines(fixture.Tool(t, "nm", "-DP", "--without-symbol-versions", path)) {
			fields := strings.Fields(line)
			want[fields[0]] = fields[1] != "U" && fields[1] != "w"
		}
		if !want["tick"] || len(want) < 10 {
			t.Fatalf("nm gives %v", want)
		}
		for name, defined := range want {
			if file.Defines(name) != defined {
				t.Errorf("%s hash: %s is defined: %v, says nm", style, name, defined)
			}
		}
	}
}
