package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Distributions strip what they ship, and some of the signal state that a
// command inherits is known only to private variables of the Go runtime.
func TestStrippedUtraceSaysWhatItCannotPassOn(t *testing.T) {
	t.Parallel()
	stripped, program := filepath.Join(t.TempDir(), "utrace"), buildState(t)
	runCommand(t, exec.Command("strip", "--strip-all", "-o", stripped, utracePath(t))).mustSucceed(t)
	state := func(command ...string) result {
		words := append([]string{"--ignore-signal=HUP,INT,TTOU", "--block-signal=USR2,RTMIN+3"}, command...)
		return runCommand(t, exec.Command("env", words...)).mustSucceed(t)
	}
	alone := state(program)
	for utrace, warns := range map[string]bool{stripped: true, utracePath(t): false} {
		traced := state(utrace, "stat", "-e", "state:main", "--", program)
		if diff := cmp.Diff(alone.Stdout, traced.Stdout); diff != "" {
			t.Errorf("%s: alone (-) and traced (+):\n%s", utrace, diff)
		}
		if strings.Contains(traced.Stderr, "may not inherit all ignored and blocked signals") != warns {
			t.Errorf("%s prints %q", utrace, traced.Stderr)
		}
	}
}
