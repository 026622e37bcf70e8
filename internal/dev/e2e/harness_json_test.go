package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// These types restate the documented output, so that a renamed key fails here.
// Numbers inside an `any` are json.Numbers, which keep all 64 bits.

type statRow struct {
	Event string
	// Count is 0 for a skipped event; check Status.
	Count, Overflow int64
	Sites           int
	Status, Reason  string
	Groups          []statGroup
	Latency         statLatency
}

type statGroup struct {
	Values      map[string]any
	Unavailable map[string]string
	Symbols     map[string]string
	Count       int64
	Latency     statLatency
}

type statLatency struct {
	Calls, Unfinished int64
	Min               float64 `json:"min_ns"`
	Mean              float64 `json:"mean_ns"`
	P50               float64 `json:"p50_ns"`
	P90               float64 `json:"p90_ns"`
	P99               float64 `json:"p99_ns"`
	Max               float64 `json:"max_ns"`
	Total             float64 `json:"total_ns"`
	Self              float64 `json:"self_ns"`
	Correction        float64 `json:"correction_ns"`
}

type traceRow struct {
	Time              int64 `json:"time_ns"`
	Duration          int64 `json:"duration_ns"`
	Event, Site, Comm string
	Pid, Tid          int
	Args              map[string]any
	Unavailable       map[string]string
	Truncated         []string
	Summary           *traceSummary
}

type traceSummary struct{ Events, Lost int64 }

// decodeLines reads one JSON object per line.
func decodeLines[Row any](t testing.TB, text string) []Row {
	t.Helper()
	var rows []Row
	for line := range strings.Lines(text) {
		var row Row
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		if err := decoder.Decode(&row); err != nil {
			t.Fatalf("%v in the line %q", err, line)
		}
		rows = append(rows, row)
	}
	return rows
}

// runJSON runs a subcommand with its report going to a file, apart from the
// traced command's output.
func runJSON(t testing.TB, subcommand string, args ...string) (report string, rest result) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.json")
	rest = run(t, slices.Concat([]string{subcommand, "-j", "-o", path}, args)...)
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v; exit status %d:\n%s", err, rest.Status, rest.Stderr)
	}
	return string(content), rest
}

// statJSON runs `utrace stat`, which must succeed, and returns its rows by event.
func statJSON(t testing.TB, args ...string) map[string]statRow {
	t.Helper()
	report, rest := runJSON(t, "stat", args...)
	rest.mustSucceed(t)
	return parseStat(t, report)
}

func parseStat(t testing.TB, report string) map[string]statRow {
	t.Helper()
	rows := map[string]statRow{}
	for _, row := range decodeLines[statRow](t, report) {
		if row.Event != "" {
			rows[row.Event] = row
		}
	}
	return rows
}

// traceJSON runs `utrace trace`, which must succeed.
func traceJSON(t testing.TB, args ...string) ([]traceRow, traceSummary) {
	t.Helper()
	report, rest := runJSON(t, "trace", args...)
	rest.mustSucceed(t)
	return parseTrace(t, report)
}

func parseTrace(t testing.TB, report string) ([]traceRow, traceSummary) {
	t.Helper()
	rows := decodeLines[traceRow](t, report)
	last := len(rows) - 1
	if last < 0 || rows[last].Summary == nil {
		t.Fatalf("the trace does not end with a summary:\n%s", report)
	}
	return rows[:last], *rows[last].Summary
}

// wantCount fails the test unless event was counted in full, want times.
func wantCount(t testing.TB, rows map[string]statRow, event string, want int64) {
	t.Helper()
	row, found := rows[event]
	if !found {
		t.Errorf("no row for %s in %+v", event, rows)
	} else if row.Count != want || row.Status != "ok" {
		t.Errorf("%s: count %d, status %s %s; want %d, ok", event, row.Count, row.Status, row.Reason, want)
	}
}
