// Package layering tests the rules of docs/architecture.md on what may import what.
package layering

import (
	"go/build"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const bpfLibrary = "github.com/cilium/ebpf"

// A name stands for a package and all below it. Ours are relative to internal.
var (
	leaves = []string{"binary/isa", "escape", "fetch", "reason"}
	// readsELFOrKernel leaves out isa, which only decodes the bytes that it is given.
	readsELFOrKernel = []string{
		"binary/cfi", "binary/gotable", "binary/index", "binary/object", "dwarf", "resolve",
		"backend", "stacks", "run", "host/procfs", bpfLibrary,
	}
)

// rule limits what packages reach, directly or through others.
type rule struct {
	packages []string
	// only lists all of our packages that they may reach, and never some that they may not.
	only, never []string
}

var rules = []rule{
	{packages: leaves, only: leaves},
	{packages: []string{"plan", "result"}, only: leaves},
	{packages: []string{"backend"}, never: []string{"resolve", "render", "run", "cli"}},
	{packages: []string{"render"}, never: readsELFOrKernel},
	{packages: []string{"spec", "binary", "dwarf", "resolve"}, never: []string{"render", "run", "cli", bpfLibrary}},
	{packages: []string{"run"}, never: []string{"cli", "github.com/spf13/pflag"}},
	{packages: []string{"../cmd"}, never: []string{"dev", "testing"}},
}

func TestImportRules(t *testing.T) {
	imports := readImports(t)
	for _, r := range rules {
		for _, name := range slices.Concat(r.packages, r.only, r.never) {
			isForeign := name == "testing" || strings.HasPrefix(name, "github.com/")
			if !isForeign && len(imports.below(name)) == 0 {
				t.Errorf("a rule names %s, which does not exist", name)
			}
		}
		for _, breach := range imports.breaches(r) {
			t.Error(breach)
		}
	}
}

func TestABreachIsFoundThroughOtherPackages(t *testing.T) {
	imports := graph{"render/top": {"fmt", "helper"}, "helper": {"run/process"}, "run/process": nil, "runner": nil}
	for want, r := range map[string]rule{
		"render/top imports helper imports run/process": {packages: []string{"render"}, never: []string{"run"}},
		"render/top imports helper":                     {packages: []string{"render"}, only: []string{"runner"}},
	} {
		if got := imports.breaches(r); !slices.Equal(got, []string{want}) {
			t.Errorf("got %q; want %q", got, want)
		}
	}
}

// graph holds the imports of each of our packages, without those of its tests.
type graph map[string][]string

func readImports(t *testing.T) graph {
	const internal = "../.."
	imports := graph{}
	// The files of every architecture count.
	context := build.Default
	context.UseAllFiles = true
	for _, root := range []string{internal, internal + "/../cmd"} {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			}
			if entry.Name() == "testdata" {
				return fs.SkipDir
			}
			name, err := filepath.Rel(internal, path)
			// A folder without Go files imports nothing, and the compiler reports other errors.
			found, _ := context.ImportDir(path, 0)
			imports[name] = nil
			for _, imported := range found.Imports {
				imports[name] = append(imports[name], strings.TrimPrefix(imported, "utrace/internal/"))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return imports
}

func isAmong(name string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(name+"/", root+"/") })
}

func (g graph) below(roots ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g)), func(name string) bool { return !isAmong(name, roots...) })
}

// breaches gives a chain of imports for each package that the rule forbids.
func (g graph) breaches(r rule) (chains []string) {
	seen := map[string]bool{}
	var visit func(name, chain string)
	visit = func(name, chain string) {
		_, isOurs := g[name]
		switch {
		case seen[name]:
		case isAmong(name, r.never...), isOurs && r.only != nil && !isAmong(name, slices.Concat(r.only, r.packages)...):
			chains = append(chains, chain)
		default:
			seen[name] = true
			for _, imported := range g[name] {
				visit(imported, chain+" imports "+imported)
			}
		}
	}
	for _, name := range g.below(r.packages...) {
		visit(name, name)
	}
	return chains
}
