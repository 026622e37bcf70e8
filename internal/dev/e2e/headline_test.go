package e2e

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

var zshFunctions = []string{"main", "zalloc", "zfree"}

// countInZsh runs with an empty environment, since zsh copies each variable.
func countInZsh(t *testing.T, zsh string, flags ...string) map[string]statRow {
	t.Helper()
	return statJSON(t, append(flags, "--", "env", "-i", zsh, "-fc", "true")...)
}

// perfCounts defines its probes in a private mount of tracefs, and deletes them.
func perfCounts(t *testing.T, zsh string) map[string]int64 {
	t.Helper()
	const script = `mount -t tracefs none /sys/kernel/tracing; zsh=$0 group=utrace_test_$$
		trap 'perf probe -q -d "$group:*"' EXIT
		for name; do perf probe -q -x "$zsh" -a "$group:$name=$name" || exit; done
		perf stat -x, -e "$group:*" -- env -i "$zsh" -fc true`
	command := exec.Command("unshare", append([]string{"-m", "sh", "-c", script, zsh}, zshFunctions...)...)
	command.Env = append(command.Environ(), "PERF_BUILDID_DIR="+t.TempDir(), "HOME="+t.TempDir(), "DEBUGINFOD_URLS=")
	counts := map[string]int64{}
	for line := range strings.Lines(runCommand(t, command).mustSucceed(t).Stderr) {
		if fields := strings.Split(line, ","); len(fields) > 2 {
			_, name, _ := strings.Cut(fields[2], ":")
			counts[name], _ = strconv.ParseInt(fields[0], 10, 64)
		}
	}
	return counts
}

func TestZshCountsAsPerfDoes(t *testing.T) {
	t.Parallel()
	zsh := fixture.Copy(t, "zsh")
	want := perfCounts(t, zsh)
	if want["main"] != 1 || want["zalloc"] < 100 || want["zfree"] == 0 {
		t.Fatalf("perf counts %v", want)
	}
	eachLinkKind(t, func(t *testing.T, attach string) {
		all := []string{attach}
		for _, name := range zshFunctions {
			probe := fmt.Sprintf("--event=%s=%s:%[1]s", name, zsh)
			all = append(all, probe)
			wantCount(t, countInZsh(t, zsh, attach, probe), name, want[name])
		}
		together := countInZsh(t, zsh, all...)
		for name, count := range want {
			wantCount(t, together, name, count)
		}
	})
}

func TestHeadlineTable(t *testing.T) {
	t.Parallel()
	functions := strings.Count(fixture.Tool(t, "sh", "-c", `readelf -W --dyn-syms "$(command -v zsh)" | awk '$4 == "FUNC" && $7 != "UND" && $8 ~ /^z/'`), "\n")
	table := run(t, "stat", "--attach=multi", "-e", "zsh:z*", "--", "zsh", "-c", "true").mustSucceed(t).Stderr
	var rows, folded int
	last := 1 << 30
	for line := range strings.Lines(strings.ReplaceAll(table, ",", "")) {
		var count int
		if _, err := fmt.Sscanf(line, " 0 %d more events", &folded); err == nil {
			continue
		}
		if _, err := fmt.Sscan(line, &count); err == nil && strings.Contains(line, "/s  zsh:z") {
			if count > last {
				t.Errorf("out of order: %s", line)
			}
			rows, last = rows+1, count
		}
	}
	if rows == 0 || rows+folded != functions || !strings.Contains(table, "s elapsed; the probes added about") {
		t.Errorf("want %d functions in:\n%s", functions, table)
	}
}
