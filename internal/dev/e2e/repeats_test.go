package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestHitInOneOfSeveralRunsIsNoZero(t *testing.T) {
	t.Parallel()
	program := valuesProgram(t, "buffers", "-g", "-O0")
	const once = `test -e "$1" || "$0"; touch "$1"`
	for format, want := range map[string]string{"table": " 0.333 ", "csv": "0.333,,f,"} {
		report := run(t, "stat", "-r", "3", "--format", format, "-e", "f="+program+":far",
			"--", "sh", "-c", once, program, filepath.Join(t.TempDir(), "ran")).mustSucceed(t).Stderr
		if !strings.Contains(report, want) || strings.Contains(report, "nothing was counted") {
			t.Errorf("%s: want a mean of 0.333, and no note that nothing was counted:\n%s", format, report)
		}
	}
}
