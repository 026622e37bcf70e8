package plan

import (
	"slices"
	"strings"
	"testing"

	"utrace/internal/fixture"
	"utrace/internal/locate"
	"utrace/internal/spec"
)

func addressesOf(event *Event) []uint64 {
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
