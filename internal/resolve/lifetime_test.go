package resolve

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
	"utrace/internal/resolve/locate"
	"utrace/internal/spec"
)

// The search for a library opens and closes files, and keeps the names that they gave.
func TestLibrariesThatAreNamedByPath(t *testing.T) {
	t.Parallel()
	library := fixture.Build(t, fixture.Program{
		Name: "libgreeting.so", Sources: []string{"harness/greeting.c"}, Flags: []string{"-shared", "-fPIC", `-DGREETING=""`},
	})
	program := filepath.Join(t.TempDir(), "greet")
	fixture.Tool(t, "gcc", "-o", program, fixture.Source("harness/greet.c"), library)
	for text, file := range map[string]string{"libgreeting:greeting": library, "ld-linux:_dl_debug_state": "/ld-linux"} {
		built, err := buildText(t, text, Options{Scope: locate.Scope{Command: program}})
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if len(built.Files) != 1 || !strings.Contains(built.Files[0].Path, file) || len(built.Events[0].Sites) != 1 {
			t.Errorf("%s gave %+v", text, built.Events[0])
		}
	}
}

// A text that pointed into a mapping would fault once that is gone.
func TestPlansOutliveTheirFiles(t *testing.T) {
	t.Parallel()
	for glob, program := range map[string]fixture.Program{
		"names::*": {Compiler: "rustc", Sources: []string{"names/names.rs"}, Flags: []string{"-g", "--crate-name=names"}},
		"main.*":   {Compiler: "go", Sources: []string{"names/names.go"}},
	} {
		probes, err := spec.Parse(fixture.Build(t, program) + ":" + glob + " $vars, libstdc++:%* $args, libc:str*cmp")
		if err != nil {
			t.Fatal(err)
		}
		built, err := Build(probes, Options{Describe: true})
		if err != nil {
			t.Fatal(err)
		}
		before, err := json.Marshal(built.Events)
		if err != nil {
			t.Fatal(err)
		}
		built.Close()
		if after, _ := json.Marshal(built.Events); string(after) != string(before) {
			t.Errorf("the plan for %s changed when its files were closed", program.Compiler)
		}
	}
}
