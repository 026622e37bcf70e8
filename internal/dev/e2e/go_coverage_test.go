//go:build corpus

package e2e

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

// goTool runs a release's go command, and returns what it prints.
func goTool(t *testing.T, release string, args ...string) string {
	t.Helper()
	toolchain := fixture.Program{}.BuiltWithGo(release)
	command := exec.Command(toolchain.Compiler, args...)
	command.Env = append(append(os.Environ(), toolchain.Env...), "CGO_ENABLED=0")
	return strings.TrimSpace(runCommand(t, command).mustSucceed(t).Stdout)
}

// coverageBlock is a line of a coverage profile.
type coverageBlock struct {
	line, column int
	count        int64
}

// gofmtCoverage returns how often each function of gofmt is called for input, by Go's own counters.
func gofmtCoverage(t *testing.T, release, sources, input string) map[string]int64 {
	t.Helper()
	folder := t.TempDir()
	program, profile := filepath.Join(folder, "gofmt"), filepath.Join(folder, "profile")
	goTool(t, release, "build", "-covermode=atomic", "-coverpkg=go/...,text/tabwriter,cmd/gofmt", "-o", program, "cmd/gofmt")
	fixture.Tool(t, "env", "GOCOVERDIR="+folder, program, input)
	goTool(t, release, "tool", "covdata", "textfmt", "-i", folder, "-o", profile)
	blocks := map[string][]coverageBlock{}
	for line := range strings.Lines(fixture.Tool(t, "tail", "-n+2", profile)) {
		file, rest, _ := strings.Cut(line, ":")
		var b coverageBlock
		if _, err := fmt.Sscanf(rest, "%d.%d,%d.%d %d %d", &b.line, &b.column, new(int), new(int), new(int), &b.count); err != nil {
			t.Fatalf("%v in %q", err, line)
		}
		blocks[file] = append(blocks[file], b)
	}
	calls := map[string]int64{}
	for file, own := range blocks {
		positions := token.NewFileSet()
		parsed, err := parser.ParseFile(positions, filepath.Join(sources, file), nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range parsed.Decls {
			if f, ok := declaration.(*ast.FuncDecl); ok && f.Body != nil && f.Name.Name != "init" && f.Name.Name != "_" {
				calls[goSymbol(path.Dir(file), f)] = firstBlockFrom(own, positions.Position(f.Body.Lbrace)).count
			}
		}
	}
	return calls
}

func firstBlockFrom(blocks []coverageBlock, start token.Position) coverageBlock {
	order := func(line, column int) int { return line<<16 + column }
	first := coverageBlock{line: 1 << 30}
	for _, b := range blocks {
		if at := order(b.line, b.column); at >= order(start.Line, start.Column) && at < order(first.line, first.column) {
			first = b
		}
	}
	return first
}

func goSymbol(packagePath string, f *ast.FuncDecl) string {
	if packagePath == "cmd/gofmt" {
		packagePath = "main"
	}
	if f.Recv == nil {
		return packagePath + "." + f.Name.Name
	}
	receiver, _, _ := strings.Cut(types.ExprString(f.Recv.List[0].Type), "[")
	if receiver[0] == '*' {
		receiver = "(" + receiver + ")"
	}
	return packagePath + "." + receiver + "." + f.Name.Name
}

// utrace probes an ordinary build, so that counters in the code cannot help it.
func TestGoCountsEqualCoverageCounters(t *testing.T) {
	releases := []goBuild{{release: "1.22"}, {}, {release: "1.27"}}
	eachGoBuild(t, releases, func(t *testing.T, b goBuild) {
		sources := filepath.Join(goTool(t, b.release, "env", "GOROOT"), "src")
		input := filepath.Join(sources, "container", "list", "list.go")
		want := gofmtCoverage(t, b.release, sources, input)
		for _, linking := range []string{"", "-s -w"} {
			program := filepath.Join(t.TempDir(), "gofmt")
			goTool(t, b.release, "build", "-ldflags="+linking, "-o", program, "cmd/gofmt")
			report, rest := runJSON(t, "stat", "-e", program+":go/*", "-e", program+":text/tabwriter.*", "-e", program+":main.*",
				"--", program, input)
			rest.mustSucceed(t)
			compareWithCoverage(t, "linked with '"+linking+"'", want, strings.ReplaceAll(report, program+":", ""))
		}
	})
}

func compareWithCoverage(t *testing.T, build string, want map[string]int64, report string) {
	t.Helper()
	type row struct {
		Event, Status string
		Count         int64
		Notes         []string
	}
	rows := map[string]row{}
	for _, r := range decodeLines[row](t, report) {
		rows[strings.ReplaceAll(r.Event, "[...]", "")] = r
	}
	var called, equal, noted, codeless int
	for name, count := range want {
		got, listed := rows[name]
		switch {
		case count == 0 && got.Count == 0:
			continue
		case !listed:
			codeless++
			t.Logf("%s: %s has no code of its own", build, name)
		case got.Count == count:
			equal++
		case got.Status != "ok" || strings.Contains(strings.Join(got.Notes, " "), "approximate"):
			noted++
			t.Logf("%s: %s is called %d times, and counted %d with a note", build, name, count, got.Count)
		default:
			t.Errorf("%s: %s is called %d times: %+v", build, name, count, got)
		}
		called++
	}
	t.Logf("%s: of %d functions called, %d are equal, %d differ with a note and %d have no code", build, called, equal, noted, codeless)
	if called < 200 || equal < called*9/10 {
		t.Errorf("%s: only %d of %d counts are equal", build, equal, called)
	}
}
