//go:build corpus

package corpus

import (
	"path/filepath"
	"slices"
	"testing"

	"utrace/internal/dev/fixture"
)

// installed is a file that .ci/corpus-programs has put in place.
func installed(path string) string { return filepath.Join(fixture.Root(), ".cache", "corpus", path) }

func input(name string) string { return fixture.Source("corpus/" + name) }

func TestProgramsAgreeWithCallgrind(t *testing.T) {
	// Rust seeds its hash tables from getrandom.
	fixedRandom := fixture.Build(t, fixture.Program{Sources: []string{"corpus/fixed_random.c"}, Flags: []string{"-shared", "-fPIC"}})
	for _, c := range []struct {
		name, program string
		// library, if set, is probed in place of the program.
		library   string
		arguments []string
		env       []string
		varying   string
	}{
		{
			name: "sqlite", program: installed("conda/bin/sqlite3"), library: installed("conda/lib/libsqlite3.so.0"),
			arguments: []string{"-batch", "-init", input("orders.sql"), ":memory:", ".quit"},
		},
		{
			name: "jq", program: installed("conda/bin/jq"), library: installed("conda/lib/libjq.so.1"),
			arguments: []string{"-n", `[range(200) | {id: ., tag: "t\(. % 7)"}] | group_by(.tag) | map({tag: .[0].tag, sum: (map(.id) | add)})`},
		},
		{
			name: "zstd", program: installed("conda/bin/zstd"), library: installed("conda/lib/libzstd.so.1"),
			arguments: []string{"-19", "--single-thread", "--no-asyncio", "--stdout", input("guide.md")},
		},
		{
			name: "glibc", program: "sort", library: "/lib/x86_64-linux-gnu/libc.so.6",
			arguments: []string{"--parallel=1", "-S1M", "-f", input("guide.md")}, env: []string{"LC_ALL=C.UTF-8"},
		},
		{
			name: "re2c", program: installed("conda/bin/re2c"), arguments: []string{"--no-generation-date", input("lexer.re")},
			varying: "_Rb_treeIjSt4pairIKjjE", // a map from hashes of pointers
		},
		{name: "ninja", program: installed("conda/bin/ninja"), arguments: []string{"-f", input("build.ninja"), "-t", "commands"}},
		{name: "pulldown-cmark", program: installed("rust-release/bin/pulldown-cmark"), arguments: []string{"-T", "-F", input("guide.md")}},
		{name: "pulldown-cmark debug", program: installed("rust-debug/bin/pulldown-cmark"), arguments: []string{"-T", input("guide.md")}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			program := fixture.Copy(t, c.program)
			file, libraries := program, installed("conda/lib")
			if c.library != "" {
				file = fixture.Copy(t, c.library)
				libraries = filepath.Dir(file) + ":" + libraries
			}
			env := append(c.env, "LD_LIBRARY_PATH="+libraries, "LD_PRELOAD="+fixedRandom, "LD_BIND_NOW=1")
			traced := command{slices.Concat([]string{program}, c.arguments), env}
			comparison{traced, file, c.varying}.withCallgrind(t, nil, []string{"--no-move"}, []string{"--latency"})
		})
	}
}
