package render

import (
	"strings"
	"testing"

	"utrace/internal/reason"
	"utrace/internal/result"
)

func TestSkippedEventIsNeverZero(t *testing.T) {
	stat := Stat{Snapshot: &result.Snapshot{Events: []result.Event{{Name: "app:f", Status: result.Skipped, Reasons: []reason.Reason{reason.KernelRefused.Because("refused")}}}}}
	for want, got := range map[string][]byte{
		`"count":null`:          stat.AppendJSON(nil),
		"<not counted>,,app:f,": stat.AppendCSV(nil, ","),
		"skipped":               stat.AppendTable(nil),
	} {
		if !strings.Contains(string(got), want) || !strings.Contains(string(got), "refused") {
			t.Errorf("no %s in %s", want, got)
		}
	}
}

func TestACallLostInTheProbesCostIsSaidToBeTooShort(t *testing.T) {
	const calls, correction = 10, 5000
	for median, want := range map[uint64]bool{0: true, 100: true, 1000: false} {
		event := result.Event{Latency: &result.Latency{Calls: calls, Min: median, Max: median, Correction: calls * correction, Durations: result.Histogram{result.BucketOf(median): calls}}}
		if notes := strings.Join(Caveats(&event), "\n"); strings.Contains(notes, "too short to measure") != want {
			t.Errorf("a median of %d ns: %q", median, notes)
		}
	}
}
