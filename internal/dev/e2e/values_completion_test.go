package e2e

import (
	"strings"
	"testing"
)

func TestCompletionOfValuesAndProgramFunctions(t *testing.T) {
	t.Parallel()
	live := serveFamily(t, buildFamily(t))
	for typed, want := range map[string]string{
		`-e 'libc:read%return $re`:     "libc:read%return $retval",
		`-e 'f data=$arg2:by`:          "f data=$arg2:bytes[",
		`-e 'f $arg2:hex[$retval:s3`:   "f $arg2:hex[$retval:s32",
		`-e 'f aft`:                    "f after(",
		`-e 'f if $er`:                 "f if $error",
		"-p " + live.Pid + " -e tic":   "tick\nticks",
		"-p " + live.Pid + " -e famil": "family:",
	} {
		offered := run(t, "completion", "zsh", "--line", "utrace trace "+typed).mustSucceed(t).Stdout
		if got := strings.TrimSpace(strings.TrimPrefix(offered, "words\n")); got != want {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}
