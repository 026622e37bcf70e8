package corpus

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

// subject is a fixture that prints the calls of its functions as lines of "NAME COUNT".
type subject struct{ sources, flags []string }

var (
	optimized    = subject{sources: []string{"optimized.c", "optimized_other.c"}}
	folded       = subject{sources: []string{"folded.c"}}
	versions     = subject{sources: []string{"versions.c"}}
	openMP       = subject{[]string{"openmp.c"}, []string{"-fopenmp"}}
	coroutines   = subject{[]string{"coroutines.cc"}, []string{"-std=c++20"}}
	constructors = subject{sources: []string{"constructors.cc"}}
	multiversion = subject{sources: []string{"multiversion.cc"}}
	futures      = subject{[]string{"futures.rs"}, []string{"--edition=2021"}}
)

// excuses are the notes that explain a count which differs from the program's own.
var excuses = []string{"shares code with", "the count is approximate"}

// compareWithOwnCounts builds each subject, with debug info, by a compiler and its flags.
func compareWithOwnCounts(t *testing.T, toolchain string, subjects ...subject) {
	t.Helper()
	compiler, flags, _ := strings.Cut(toolchain, " ")
	for _, s := range subjects {
		t.Run(toolchain+" "+s.sources[0], func(t *testing.T) {
			t.Parallel()
			recipe := fixture.Program{Compiler: compiler, Flags: slices.Concat([]string{"-g"}, strings.Fields(flags), s.flags)}
			for _, source := range s.sources {
				recipe.Sources = append(recipe.Sources, "pieces/"+source)
			}
			program := fixture.Build(t, recipe)
			c, target := command{words: []string{program}}, filepath.Base(program)+":"
			var probes []string
			for name := range ownCounts(t, c.run(t)) {
				probes = append(probes, "-e", target+name)
			}
			rows, output := c.stat(t, probes...)
			for name, want := range ownCounts(t, output) {
				got := rows[target+name]
				isExcused := slices.ContainsFunc(excuses, func(note string) bool { return strings.Contains(got.caveats(), note) })
				switch {
				case got.Status != "ok" || got.Count != want && !isExcused:
					t.Errorf("%s: the program says %d, utrace %v", name, want, got)
				case got.Count != want:
					t.Logf("%s differs and says why: the program says %d, utrace %v", name, want, got)
				default:
					t.Logf("%s agrees", name)
				}
			}
		})
	}
}

func ownCounts(t *testing.T, output string) map[string]int64 {
	t.Helper()
	counts := map[string]int64{}
	for line := range strings.Lines(output) {
		name, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		count, err := strconv.ParseInt(number, 10, 64)
		if err != nil || count == 0 {
			t.Fatalf("the program printed %q", line)
		}
		counts[name] = count
	}
	return counts
}

func TestSomeToolchains(t *testing.T) {
	t.Parallel()
	compareWithOwnCounts(t, "gcc -O2 -flto -flto-partition=max", optimized, versions)
	compareWithOwnCounts(t, "g++ -Os", openMP, coroutines, constructors, multiversion)
	compareWithOwnCounts(t, "clang-19 -O3 -flto=thin -fuse-ld=lld -Wl,--icf=all", optimized, folded, versions)
	compareWithOwnCounts(t, "clang++-19 -O0", coroutines, multiversion)
	compareWithOwnCounts(t, "rustc -Copt-level=0", futures)
}
