package resolve

import (
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"utrace/internal/dev/fixture"
	"utrace/internal/plan"
	"utrace/internal/resolve/locate"
	"utrace/internal/spec"
)

func addressesOf(event *plan.Event) []uint64 {
	var addresses []uint64
	for _, site := range event.Sites {
		addresses = append(addresses, site.Address)
	}
	return addresses
}

func TestEveryEventNamesItself(t *testing.T) {
	build := func(compiler, source string, flags ...string) string {
		return fixture.Build(t, fixture.Program{Compiler: compiler, Sources: []string{source}, Flags: flags, Name: "a, b:c"})
	}
	for name, c := range map[string]struct {
		target, glob string
		noDemangle   bool
	}{
		"libc":        {"libc", "*", false},
		"libstdc++":   {"libstdc++", "*", false},
		"mangled":     {"libstdc++", "std::*", true},
		"markers":     {"libstdc++", "%*", false},
		"rust":        {build("rustc", "names/names.rs", "-O", "--crate-name=names"), "*", false},
		"rust v0":     {build("rustc", "names/names.rs", "-O", "--crate-name=names", "-Csymbol-mangling-version=v0"), "*names*", false},
		"rust hashes": {build("rustc", "names/names.rs", "-O", "--crate-name=names"), "*", true},
		"go":          {build("go", "names/names.go"), "*", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := Options{NoDemangle: c.noDemangle, NoInlines: true}
			listed, err := buildText(t, spec.QuoteTarget(c.target)+":"+c.glob, options)
			if err != nil {
				t.Fatal(err)
			}
			var names []string
			for _, event := range listed.Events {
				names = append(names, event.Name)
			}
			again, err := buildText(t, strings.Join(names, ","), options)
			if err != nil {
				t.Fatal(err)
			}
			if len(again.Events) != len(names) {
				t.Fatalf("%d names gave %d events", len(names), len(again.Events))
			}
			for i, want := range listed.Events {
				if got := again.Events[i]; got.Name != want.Name || !slices.Equal(addressesOf(got), addressesOf(want)) {
					t.Errorf("%s at %x came back as %s at %x", want.Name, addressesOf(want), got.Name, addressesOf(got))
				}
			}
		})
	}
}

func TestAllUsesOfAnInstructionShareItsSemaphore(t *testing.T) {
	markers, err := buildText(t, "/usr/bin/python3.11:%gc__start", Options{})
	if err != nil {
		t.Fatal(err)
	}
	marker := markers.Events[0].Sites[0]
	both, err := buildText(t, "/usr/bin/python3.11:"+spec.Point{Kind: spec.Address, Offset: marker.Address}.String()+",/usr/bin/python3.11:%gc__start", Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := both.Events[0].Sites[0].Semaphore; got != marker.Semaphore || got == 0 || len(both.Files) != 1 {
		t.Errorf("semaphore %#x in %d files, want %#x in one", got, len(both.Files), marker.Semaphore)
	}
}

func TestVersionThatLeadsToAnotherIsNoted(t *testing.T) {
	plan, err := buildText(t, "libc:realpath,libc:malloc", Options{NoInlines: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, event := range plan.Events {
		noted := slices.ContainsFunc(event.Notes, func(note string) bool { return strings.Contains(note, "another version") })
		if noted != (event.Name == "libc:realpath" && fixture.Arch() == "amd64") {
			t.Errorf("%s has the notes %q", event.Name, event.Notes)
		}
	}
}

func TestOnlyProbedFilesStayOpen(t *testing.T) {
	openFiles := func() int {
		entries, _ := os.ReadDir("/proc/self/fd")
		return len(entries)
	}
	before := openFiles()
	if _, err := buildText(t, "sdt_libstdcxx:throw", Options{Scope: locate.Scope{Command: "/usr/bin/gdb"}}); err != nil {
		t.Fatal(err)
	}
	if opened := openFiles() - before; opened != 1 {
		t.Errorf("%d files are open for one marker", opened)
	}
}

// planAnything must not panic, and whatever it probes must lie in the file.
func planAnything(t interface{ Fatalf(string, ...any) }, path string, content []byte) {
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatalf("%v", err)
	}
	for _, text := range []string{":* $arg1 @level", ":*%return $retval", ":%* $args", ":step+3", ":stpe"} {
		probes, _ := spec.Parse(path + text)
		plan, err := Build(probes, Options{Describe: true})
		if err != nil {
			continue
		}
		for _, event := range plan.Events {
			for _, site := range event.Sites {
				if site.Offset >= uint64(len(content)) {
					t.Fatalf("%s is at %#x in %d bytes", event.Name, site.Offset, len(content))
				}
			}
		}
		plan.Close()
	}
}

func compactProgram(t testing.TB) (path string, content []byte) {
	path = fixture.Build(t, fixture.Program{Sources: []string{"names/values.c"}, Flags: []string{"-O2", "-Wl,-z,noseparate-code,-z,norelro"}})
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, content
}

func TestDamagedPrograms(t *testing.T) {
	path, content := compactProgram(t)
	rapid.Check(t, func(t *rapid.T) {
		damaged := slices.Clone(content)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for range 40 {
			damaged[64+random.IntN(len(damaged)-64)] = byte(random.Uint32())
		}
		planAnything(t, path, damaged)
	})
}

func FuzzProgram(f *testing.F) {
	path, content := compactProgram(f)
	f.Add(content)
	f.Fuzz(func(t *testing.T, content []byte) { planAnything(t, path, content) })
}

func BenchmarkBuild(b *testing.B) {
	for _, text := range []string{"zsh:z*", "zsh:*", "libc:malloc", "libc:memcpy", "libc:*", "libstdc++:*", "libstdc++:std::string::append"} {
		probes, err := spec.Parse(text)
		if err != nil {
			b.Fatal(err)
		}
		b.Run(text, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				plan, err := Build(probes, Options{Scope: locate.Scope{Command: "/usr/bin/zsh"}})
				if err != nil {
					b.Fatal(err)
				}
				plan.Close()
			}
		})
	}
}

func TestTooManySitesAreRefusedBeforeAnyIsPlaced(t *testing.T) {
	t.Parallel()
	files, err := newFileSet(&Options{NoInlines: true})
	if err != nil {
		t.Fatal(err)
	}
	defer files.close()
	pending := pendingEvents{locations: MaxSites - 1}
	for _, step := range []struct {
		function string
		want     error
	}{{"malloc", nil}, {"malloc", nil}, {"free", errTooManySites}} {
		probe := spec.Probe{Target: "libc", Point: spec.Point{Name: spec.Exactly(step.function)}}
		if err := pending.add(&probe, files); !errors.Is(err, step.want) {
			t.Errorf("%s, with room for one site: %v, want %v", step.function, err, step.want)
		}
	}
}
