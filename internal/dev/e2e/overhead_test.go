package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestCostOfAHitIsRememberedOnlyWhileItHolds(t *testing.T) {
	t.Parallel()
	program, caches := buildFamily(t), t.TempDir()
	overhead := func(flags ...string) int64 {
		command := utraceCommand(t, append(append([]string{"stat", "-j", "-i", "-e", "family:tick"}, flags...), "--", program, "tick", "3")...)
		command.Env = append(command.Env, "XDG_CACHE_HOME="+caches)
		return decodeLines[struct {
			Overhead int64 `json:"overhead_ns"`
		}](t, runCommand(t, command).mustSucceed(t).Stderr)[0].Overhead
	}
	// No measurement comes to this.
	const planted = 1_000_000_000_000
	path := filepath.Join(caches, "utrace", "hit-costs")
	plant := func(pattern, replacement string) {
		text, _ := os.ReadFile(path)
		text = regexp.MustCompile(`":\d+`).ReplaceAll(text, []byte(`":1000000000000`))
		if err := os.WriteFile(path, regexp.MustCompile(pattern).ReplaceAll(text, []byte(replacement)), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	overhead()
	plant("^", "")
	if got := overhead(); got != 3*planted {
		t.Errorf("with the cache the overhead is %d", got)
	}
	if got := overhead("--no-cache"); got <= 0 || got >= planted {
		t.Errorf("with --no-cache it is %d", got)
	}
	for fault, edit := range map[string][2]string{
		"another boot": {`"Boot":"`, `"Boot":"x`}, "old": {`"Measured":"\d+`, `"Measured":"2001`}, "damaged": {`}}$`, ""},
	} {
		plant(edit[0], edit[1])
		if got := overhead(); got <= 0 || got >= planted {
			t.Errorf("with a cache that is %s it is %d", fault, got)
		}
	}
}
