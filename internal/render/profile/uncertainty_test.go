package profile

import (
	"strings"
	"testing"

	"utrace/internal/result"
)

func TestAFlameGraphMarksTimesBelowTheirUncertainty(t *testing.T) {
	event := result.Event{Name: "app:*", Count: 2, Latency: &result.Latency{Self: 9060, Uncertainty: 1000}}
	for function, self := range map[string]uint64{"short": 60, "long": 9000} {
		event.Groups = append(event.Groups, result.Group{
			Count: 1, Stack: &result.Stack{Frames: []*result.Frame{{Function: function}}},
			Latency: &result.Latency{Self: self, Uncertainty: 500},
		})
	}
	var svg strings.Builder
	if err := WriteFlameGraph(&svg, &result.Snapshot{Events: []result.Event{event}}, Measure{Latency: true}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"short (~60 ns +-500, ", "long (9000 ns +-500, ", "than their uncertainty"} {
		if !strings.Contains(svg.String(), want) {
			t.Errorf("no %q in:\n%.3000s", want, svg.String())
		}
	}
}
