package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// runWithStoppedReader returns the JSON report of a command that ran from its start
// to its end while utrace was stopped, and so read nothing.
func runWithStoppedReader(t *testing.T, flags, command []string) (report string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.json")
	gated := []string{"-i", "-j", "-o", path, "--", "sh", "-c", `echo $$ waits; read -r _; exec "$@"`, "sh"}
	tracing := start(t, slices.Concat(flags, gated, command)...)
	tracing.waitFor(" waits")
	pid := strings.Fields(tracing.Stdout.String())[0]
	tracing.signal(syscall.SIGSTOP)
	eventually(t, "utrace to stop", func() bool { return stateOf(tracing.Pid) == "T" })
	tracing.send("\n")
	eventually(t, "the command to end", func() bool { return stateOf(pid) == "Z" })
	tracing.signal(syscall.SIGCONT)
	tracing.finish().mustSucceed(t)
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
