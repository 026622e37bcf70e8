package e2e

import (
	"encoding/csv"
	"regexp"
	"strings"
	"testing"
)

// uncertainRow is an event, a group or a traced call.
type uncertainRow struct {
	Groups      []uncertainRow
	Overhead    int64 `json:"overhead_ns"`
	Uncertainty int64 `json:"uncertainty_ns"`
	Latency     struct {
		Total         int64 `json:"total_ns"`
		Correction    int64 `json:"correction_ns"`
		Uncertainty   int64 `json:"uncertainty_ns"`
		Uncertainties map[string]int64
	}
}

func uncertainRows(t *testing.T, subcommand string, args ...string) []uncertainRow {
	t.Helper()
	report, rest := runJSON(t, subcommand, append([]string{"--latency"}, args...)...)
	rest.mustSucceed(t)
	return decodeLines[uncertainRow](t, report)
}

func TestACallIsAsUncertainAsAllHitsInIt(t *testing.T) {
	t.Parallel()
	program := buildBooks(t)
	nested := []string{"-e", program + ":outer", "-e", program + ":item", "--", program, "nested", "200"}
	for _, by := range []string{"tid", "stack"} {
		rows := uncertainRows(t, "stat", append([]string{"--by", by}, nested...)...)
		outer, inner := rows[0].Latency, rows[1].Latency
		if inner.Uncertainty <= 0 || outer.Uncertainty <= inner.Uncertainties["total_ns"] {
			t.Errorf("by %s: the caller has %+v, and the 200 calls in it %+v", by, outer, inner)
		}
		if group := rows[0].Groups[0].Latency; group.Uncertainty != outer.Uncertainty ||
			group.Uncertainties["p50_ns"] != outer.Uncertainty {
			t.Errorf("by %s: one call has %+v, and its group %+v", by, outer, group)
		}
	}

	calls := uncertainRows(t, "trace", nested...)
	var inside int64
	for _, call := range calls[:200] {
		inside += call.Uncertainty
	}
	if outer := calls[200].Uncertainty; inside <= 0 || outer <= inside {
		t.Errorf("a traced call is uncertain by %d ns, and those in it by %d", outer, inside)
	}
	lines, err := csv.NewReader(strings.NewReader(
		run(t, append([]string{"trace", "--latency", "--format=csv"}, nested...)...).mustSucceed(t).Stdout)).ReadAll()
	if err != nil || lines[0][8] != "uncertainty_ns" || strings.Trim(lines[1][8], "0") == "" {
		t.Errorf("%v in %q", err, lines[:min(len(lines), 2)])
	}
}

func TestWhatIsTakenOutIsWhatTheProbesAdded(t *testing.T) {
	t.Parallel()
	program := buildBooks(t)
	// Following is overhead too, but no part of any call, so -i leaves it out.
	nested := []string{"-i", "-e", program + ":outer", "-e", program + ":item", "--", program, "nested", "200"}
	rows := uncertainRows(t, "stat", nested...)
	outer, inner := rows[0], rows[1]
	// Less is taken out only where the call would have lasted less than nothing.
	if taken := outer.Latency.Correction; taken > outer.Overhead+inner.Overhead ||
		taken < inner.Overhead && outer.Latency.Total > 0 {
		t.Errorf("%d ns were taken out; the caller's probes added %d, and the callee's %d",
			taken, outer.Overhead, inner.Overhead)
	}
	table := run(t, append([]string{"stat", "--latency"}, nested...)...).mustSucceed(t).Stderr
	if figures := regexp.MustCompile(`probes.*\d[num]?s\b.*`).FindAllString(table[strings.LastIndex(table, "\n\n"):], -1); len(figures) != 1 {
		t.Errorf("the probes' cost is given as %q", figures)
	}
}

func TestOneLongCallAmongShortOnesIsNotMarked(t *testing.T) {
	t.Parallel()
	program := buildBooks(t)
	table := run(t, "stat", "--latency", "-e", program+":rest", "--", program, "rests").mustSucceed(t).Stderr
	lines := strings.Split(strings.TrimSpace(table), "\n")
	cells := map[string]string{}
	for i, heading := range strings.Fields(lines[0]) {
		cells[heading] = strings.Fields(lines[1])[i]
	}
	if !regexp.MustCompile(`^[\d.]+m?s$`).MatchString(cells["max"]) || !strings.HasSuffix(cells["+-"], "s") {
		t.Errorf("the table is:\n%s", table)
	}
}
