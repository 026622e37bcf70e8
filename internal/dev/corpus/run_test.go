package corpus

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

// scratch lasts as long as the tests.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "utrace-corpus-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// row is what `utrace stat -j` says of one event.
type row struct {
	Event          string
	Count          int64
	Status, Reason string
	Notes          []string
}

// caveats is all that the row says against its own count.
func (r row) caveats() string { return strings.TrimSpace(r.Reason + " " + strings.Join(r.Notes, "; ")) }

func (r row) String() string { return fmt.Sprintf("%d, %s %s", r.Count, r.Status, r.caveats()) }

// command is a program with its arguments. It gets no environment but env, so that
// it does the same under an oracle and under utrace.
type command struct{ words, env []string }

// run returns the standard output of the command, which must succeed, behind a prefix.
func (c command) run(t testing.TB, prefix ...string) string {
	t.Helper()
	fixture.BeforeRunning(t)
	words := slices.Concat(prefix, c.words)
	process := exec.Command(words[0], words[1:]...)
	process.Env = append([]string{"XDG_CACHE_HOME=" + scratch}, c.env...)
	var complaints strings.Builder
	process.Stderr = &complaints
	output, err := process.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", process, err, &complaints)
	}
	return string(output)
}

// stat runs the command under `utrace stat`, and returns the rows by event and its output.
func (c command) stat(t testing.TB, flags ...string) (rows map[string]row, output string) {
	t.Helper()
	report := filepath.Join(t.TempDir(), "report.json")
	output = c.run(t, slices.Concat([]string{fixture.Utrace(t, scratch), "stat", "-j", "-o", report}, flags, []string{"--"})...)
	text, err := os.ReadFile(report)
	if err != nil {
		t.Fatal(err)
	}
	rows = map[string]row{}
	for line := range strings.Lines(string(text)) {
		var r row
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatalf("%v in the line %q", err, line)
		}
		if r.Event != "" {
			rows[r.Event] = r
		}
	}
	return rows, output
}
