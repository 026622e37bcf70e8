package e2e

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"go/version"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

// goBuild is one way to build a Go fixture. An empty release is that of the go command.
type goBuild struct {
	release                         string
	stripped, pie, cgo, unoptimized bool
}

// hasGoMatrix is set by make corpus, which installs every release.
func hasGoMatrix() bool { return os.Getenv("UTRACE_GO_MATRIX") != "" }

// goBuilds is the whole matrix, or a sample of it.
func goBuilds() []goBuild {
	if !hasGoMatrix() {
		return []goBuild{{}, {stripped: true}, {release: "1.19"}}
	}
	var builds []goBuild
	for _, release := range []string{"1.18", "1.19", "1.20", "1.21", "1.22", "1.23", "1.24", "1.25", "", "1.27"} {
		builds = append(builds, goBuild{release: release}, goBuild{release: release, stripped: true})
		if slices.Contains([]string{"1.18", "1.19", "1.22", "", "1.27"}, release) {
			builds = append(builds,
				goBuild{release: release, unoptimized: true},
				goBuild{release: release, pie: true},
				goBuild{release: release, cgo: true},
				goBuild{release: release, cgo: true, pie: true, stripped: true})
		}
	}
	return builds
}

func (b goBuild) String() string {
	name := "go" + b.release
	for i, set := range []bool{b.stripped, b.pie, b.cgo, b.unoptimized} {
		if set {
			name += []string{"-stripped", "-pie", "-cgo", "-unoptimized"}[i]
		}
	}
	return name
}

func (b goBuild) isAtLeast(release string) bool {
	return b.release == "" || version.Compare("go"+b.release, "go"+release) >= 0
}

func (b goBuild) build(t *testing.T, sources ...string) string {
	t.Helper()
	program := fixture.Program{Sources: sources, Env: []string{"CGO_ENABLED=0"}}
	var linking []string
	if b.cgo {
		program.Env, linking = []string{"CGO_ENABLED=1"}, append(linking, "-linkmode=external")
	}
	if b.stripped {
		linking = append(linking, "-s", "-w")
	}
	if b.pie {
		program.Flags = append(program.Flags, "-buildmode=pie")
	}
	if b.unoptimized {
		program.Flags = append(program.Flags, "-gcflags=-N -l")
	}
	program.Flags = append(program.Flags, "-ldflags="+strings.Join(linking, " "))
	return fixture.Build(t, program.BuiltWithGo(b.release))
}

func eachGoBuild(t *testing.T, builds []goBuild, test func(t *testing.T, b goBuild)) {
	t.Parallel()
	for _, b := range builds {
		t.Run(b.String(), func(t *testing.T) {
			t.Parallel()
			test(t, b)
		})
	}
}

func TestGoReleasesCountEachCallOnce(t *testing.T) {
	eachGoBuild(t, goBuilds(), func(t *testing.T, b goBuild) {
		sources := []string{"golang/pieces/main.go"}
		if b.isAtLeast("1.23") {
			sources = append(sources, "golang/pieces/ranges.go")
		}
		program := b.build(t, sources...)
		calls := map[string]int64{}
		var byName []string
		for line := range strings.Lines(fixture.Tool(t, program)) {
			name, count, _ := strings.Cut(strings.TrimSpace(line), " ")
			calls[name], _ = strconv.ParseInt(count, 10, 64)
			byName = append(byName, "-e", program+":"+name)
		}
		named := statJSON(t, append(byName, "--", program)...)
		listed := map[string]statRow{}
		for event, row := range statJSON(t, "-e", program+":main.*", "--", program) {
			listed[strings.ReplaceAll(event, "[...]", "")] = row
		}
		if b.release == "1.18" {
			// It inlines the function into the closure for its value, and records that nowhere.
			delete(calls, "main.generic")
		}
		for name, want := range calls {
			wantCount(t, named, program+":"+name, want)
			wantCount(t, listed, program+":"+name, want)
		}
	})
}

func TestGoWrappersSayWhatTheyAre(t *testing.T) {
	t.Parallel()
	program := goBuild{}.build(t, "golang/pieces/main.go", "golang/pieces/ranges.go")
	for name, isWrapper := range map[string]bool{
		"main.(*point).Kept": true, "main.labelled.Kept": true, "main.point.Kept-fm": true, "main.round.gowrap1": true,
		"main.round.deferwrap2": true, "main.point.Kept": false, "main.adder.func1": false, "main.init": false,
	} {
		report, rest := runJSON(t, "stat", "-e", program+":"+name, "--", program)
		if said := report + rest.mustSucceed(t).Stderr; strings.Contains(said, "Go generated this wrapper") != isWrapper {
			t.Errorf("%s: %s", name, said)
		}
	}
}

// callersOfLeaf traces the calls fixture, and returns utrace's stack and the runtime's.
func callersOfLeaf(t *testing.T, program string) (got, want string) {
	t.Helper()
	report, rest := runJSON(t, "trace", "--stack", "-e", program+":main.leaf", "--", program)
	var callers []string
	for _, frame := range decodeLines[stacked](t, report)[0].Stack[1:] {
		callers = append(callers, fmt.Sprintf("%s:%d", frame.Function, frame.Line))
	}
	return strings.Join(callers, " "), strings.TrimSpace(rest.mustSucceed(t).Stdout)
}

func TestGoReleasesGiveValuesTimesAndStacks(t *testing.T) {
	eachGoBuild(t, goBuilds(), func(t *testing.T, b goBuild) {
		sources := []string{"golang/calls/main.go"}
		probes := map[string]string{
			"main.leaf $arg1 $arg2:string": `{"arg1":7,"arg2":"hello"}`,
			"main.leaf%return $retval:s64": `{"retval":12}`,
		}
		if !b.stripped {
			delete(probes, "main.leaf%return $retval:s64")
			probes["main.leaf%return n word $retval"] = `{"n":7,"retval":{"r0":12,"r1":"ello"},"word":"hello"}`
		}
		if b.cgo {
			sources, probes["twice $arg1:s32"] = append(sources, "golang/calls/cgo.go"), `{"arg1":21}`
		}
		program := b.build(t, sources...)
		for probe, want := range probes {
			hits, _ := traceJSON(t, "-e", program+":"+probe, "--", program)
			if len(hits) != 1 {
				t.Fatalf("%s: %+v", probe, hits)
			}
			if got, _ := json.Marshal(hits[0].Args); string(got) != want {
				t.Errorf("%s: got %s, want %s", probe, got, want)
			}
		}
		if got, want := callersOfLeaf(t, program); got != want {
			t.Errorf("the stack is %s\nthe runtime says %s", got, want)
		}
		if !b.stripped {
			bottom := program + ":" + markedPoint(t, "golang/calls/main.go", "bottom")
			wantCount(t, statJSON(t, "-e", bottom, "--", program), bottom, 10)
		}
		grow := program + ":main.grow"
		rows := statJSON(t, "--latency", "-e", grow, "--", program)
		if got := rows[grow].Latency; got.Calls != 1000 || got.Unfinished != 0 {
			t.Errorf("want 1000 finished calls: %+v", rows[grow])
		}
	})
}

func wantRefusal(t *testing.T, program, message string) {
	t.Helper()
	entry := fmt.Sprintf("%#x", elfOf(t, program).Entry)
	for _, args := range [][]string{
		{"-e", program + ":main.grow"},
		{"--latency", "--returns=kernel", "-e", program + ":main.grow"},
		{"--latency", "--returns=kernel", "-e", program + ":" + entry},
	} {
		got := run(t, slices.Concat([]string{"stat"}, args, []string{"--", program})...)
		if got.Status != 125 || got.Stdout != "" || !strings.Contains(got.Stderr, message) {
			t.Errorf("%q: want a refusal with %q, got %+v", args, message, got)
		}
	}
}

func TestOldGoIsRefused(t *testing.T) {
	builds := []goBuild{{release: "1.17"}, {release: "1.17", stripped: true}}
	if hasGoMatrix() {
		builds = append(builds, goBuild{release: "1.16"}, goBuild{release: "1.16", stripped: true, pie: true, cgo: true})
	}
	eachGoBuild(t, builds, func(t *testing.T, b goBuild) {
		wantRefusal(t, b.build(t, "golang/calls/main.go"), "built with go"+b.release+", and utrace needs go1.18 or later")
	})
}

func elfOf(t *testing.T, program string) *elf.File {
	t.Helper()
	content, err := os.ReadFile(program)
	if err != nil {
		t.Fatal(err)
	}
	file, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// alteredGo stands in for a later release: a stripped program with some bytes changed.
func alteredGo(t *testing.T, alter func(file *elf.File, content []byte)) string {
	t.Helper()
	built := goBuild{stripped: true}.build(t, "golang/calls/main.go")
	content, err := os.ReadFile(built)
	if err != nil {
		t.Fatal(err)
	}
	alter(elfOf(t, built), content)
	if err := os.WriteFile(built+".altered", content, 0o644); err != nil {
		t.Fatal(err)
	}
	return fixture.Copy(t, built+".altered")
}

func replaceOnce(t *testing.T, content []byte, old, replacement string) {
	t.Helper()
	at := bytes.Index(content, []byte(old))
	if at < 0 {
		t.Fatalf("the program has no %q", old)
	}
	copy(content[at:], replacement)
}

func TestUnknownGoLayoutsAreReported(t *testing.T) {
	t.Parallel()
	t.Run("function table", func(t *testing.T) {
		wantRefusal(t, alteredGo(t, func(file *elf.File, content []byte) {
			content[file.Section(".gopclntab").Offset]++
		}), "its function table is not laid out as in")
	})
	t.Run("module data", func(t *testing.T) {
		wantRefusal(t, alteredGo(t, func(file *elf.File, content []byte) {
			module := content[file.Section(".go.module").Offset:]
			copy(module[8*20:8*50], module[8*19:]) // one more word before the bounds of the code
		}), "its function table is not laid out as in")
	})
	t.Run("inline trees", func(t *testing.T) {
		program := alteredGo(t, func(file *elf.File, content []byte) {
			functionData := content[file.Section(".go.module").Offset+8*40:]
			binary.LittleEndian.PutUint64(functionData, binary.LittleEndian.Uint64(functionData)+4)
		})
		// Its own runtime cannot read it either, so it is not run.
		row := statJSON(t, "-e", program+":main.leaf", "--", "true")[program+":main.leaf"]
		if row.Status != "partial" || !strings.Contains(row.Reason, "inlined copies are not counted") {
			t.Errorf("%+v", row)
		}
	})
	t.Run("goroutine", func(t *testing.T) {
		program := alteredGo(t, func(_ *elf.File, content []byte) { replaceOnce(t, content, "\x05stack", "\x05pile_") })
		got := run(t, "stat", "--latency", "-e", program+":main.grow", "--", program)
		if !strings.Contains(got.Stdout+got.Stderr, "does not lay out a goroutine as in") {
			t.Errorf("%+v", got)
		}
	})
	t.Run("later release", func(t *testing.T) {
		program := alteredGo(t, func(file *elf.File, content []byte) {
			replaceOnce(t, content[file.Section(".go.buildinfo").Offset:], version.Lang(runtime.Version()), "go1.99")
		})
		got := run(t, "stat", "-e", program+":main.grow", "--", program).mustSucceed(t)
		if said := got.Stdout + got.Stderr; !strings.Contains(said, "built with go1.99") || !strings.Contains(said, "1,000") {
			t.Errorf("%+v", got)
		}
	})
}
