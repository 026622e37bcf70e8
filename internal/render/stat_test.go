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

func TestEachFigureIsMarkedByItsOwnUncertainty(t *testing.T) {
	latencyOf := func(short, nested int) *result.Latency {
		l := &result.Latency{}
		for range short {
			l.Add(60, 400)
		}
		for range nested {
			l.Add(20e6, 90e6)
		}
		l.Add(6e6, 400)
		l.Self = l.Total
		return l
	}
	for _, c := range []struct {
		latency *result.Latency
		cells   string
		noted   bool
	}{
		{latencyOf(0, 0), "6.00ms 6.00ms 6.00ms 6.00ms 6.00ms 6.00ms 6.00ms 6.00ms 400ns", false},
		{latencyOf(999, 0), "~60ns 6.06us ~60ns ~60ns ~60ns 6.00ms 6.06ms 6.06ms 400ns", true},
		{latencyOf(0, 1), "6.00ms ~13.0ms 6.00ms ~20.0ms ~20.0ms ~20.0ms ~26.0ms ~26.0ms 45.0ms", false},
	} {
		if got := strings.Join(latencyCells(c.latency), " "); got != c.cells {
			t.Errorf("got  %s\nwant %s", got, c.cells)
		}
		notes := strings.Join(Caveats(&result.Event{Latency: c.latency}), "\n")
		if strings.Contains(notes, "too short to measure") != c.noted {
			t.Errorf("%s has the notes %q", c.cells, notes)
		}
	}
}
