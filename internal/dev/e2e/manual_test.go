package e2e

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"utrace/internal/dev/fixture"
)

func manualPages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(fixture.Root(), "docs", "*.md"))
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Join(fixture.Root(), "README.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

// manualExamples is every utrace command in a block of code.
func manualExamples(t *testing.T) (examples []string) {
	t.Helper()
	for _, text := range manualPages(t) {
		for i, part := range strings.Split(strings.ReplaceAll(text, "\\\n", ""), "```") {
			for line := range strings.Lines(part) {
				if line = strings.TrimPrefix(line, "$ "); i%2 == 1 && strings.HasPrefix(line, "utrace ") {
					examples = append(examples, strings.TrimSpace(line))
				}
			}
		}
	}
	return examples
}

// startBusyServer returns the pid of the Go program that the manual calls server.
func startBusyServer(t *testing.T) string {
	t.Helper()
	server := startCommand(t, exec.Command(fixture.Build(t, fixture.Program{Compiler: "go", Sources: []string{"soak/server.go"}})))
	server.waitFor("\n")
	url := "http://" + strings.TrimSpace(server.Stdout.String()) + "/3"
	go func(running context.Context) {
		for ; running.Err() == nil; time.Sleep(5 * time.Millisecond) {
			if response, err := http.Get(url); err == nil {
				response.Body.Close()
			}
		}
	}(t.Context())
	return server.Pid
}

func startBusyPostgres(t *testing.T) string {
	t.Helper()
	postgres, err := fixture.StartPostgres()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(postgres.Stop)
	startCommand(t, postgres.Command("pgbench", "--time=600", "--rate=100"))
	return postgres.Pid
}

func TestManualExamplesRun(t *testing.T) {
	t.Parallel()
	folder := filepath.Dir(fixture.Build(t, fixture.Program{Name: "app", Sources: []string{"examples/cart.c"}, Flags: []string{"-g", "-O2"}}))
	fixture.Tool(t, "cp", fixture.Source("examples/app.py"),
		fixture.Build(t, fixture.Program{Compiler: "rustc", Sources: []string{"examples/parser.rs"}, Flags: []string{"-g"}}),
		fixture.Build(t, fixture.Program{Compiler: "g++", Sources: []string{"examples/shop.cc"}, Flags: []string{"-g"}}),
		folder)
	environment := append(utraceCommand(t).Env, "LS_COLORS=", "SERVER="+startBusyServer(t), "POSTMASTER="+startBusyPostgres(t),
		"PATH="+filepath.Dir(utracePath(t))+":/usr/bin:/bin")

	examples := manualExamples(t)
	if len(examples) < 30 {
		t.Fatalf("only %d examples were found", len(examples))
	}
	for _, example := range examples {
		if regexp.MustCompile(` (-p \d|-a |--cgroup )`).MatchString(example) {
			t.Errorf("%s would trace processes that this test did not start", example)
			continue
		}
		if slices.ContainsFunc(recipeVariables, func(name string) bool { return strings.Contains(example, name) }) {
			continue // the tests of those recipes run them
		}
		// A run on a live process lasts as long as the reader likes; here, a moment.
		short := strings.ReplaceAll(example, " -d 10s", "")
		if strings.Contains(short, " -p ") && !strings.HasPrefix(short, "utrace list") {
			short = strings.Replace(short, " -p ", " -d 300ms -p ", 1)
		}
		command := exec.Command("sh", "-c", short)
		command.Dir, command.Env = folder, environment
		if left := runCommand(t, command); left.Status != 0 || strings.Contains(left.Stderr, " skipped ") {
			t.Errorf("%s\nexit status %d:\n%s", example, left.Status, left.Stderr)
		}
	}
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages := manualPages(t)
	for path, text := range pages {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+\.\w+)(?:#([\w-]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(path), link[1])
			heading := regexp.MustCompile(`(?mi)^#+ ` + strings.ReplaceAll(link[2], "-", "[ -]"))
			if _, err := os.Stat(target); err != nil || link[2] != "" && !heading.MatchString(pages[target]) {
				t.Errorf("%s links to %s", filepath.Base(path), link[0])
			}
		}
	}
}
