package e2e

import (
	"fmt"
	"regexp"
	"testing"

	"utrace/internal/dev/fixture"
)

// Each perf link takes a grace period to close, so those of a glob take seconds.
func TestReportComesBeforeASlowDetach(t *testing.T) {
	t.Parallel()
	command := fmt.Sprintf("%s stat --attach=perf -e '%s:z*' -- %[2]s -fc true", utracePath(t), fixture.Copy(t, "zsh"))
	onTerminal := fixture.Tool(t, "script", "-qec", command, "/dev/null")
	if !regexp.MustCompile(`(?s)zalloc.* elapsed.*detaching, \d+ of \d+ links closed\r\x1b\[K$`).MatchString(onTerminal) {
		t.Errorf("want the report, then progress that is wiped at the end, in:\n%q", onTerminal)
	}
}
