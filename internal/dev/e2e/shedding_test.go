package e2e

import (
	"fmt"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

func TestOnlyHotProbesAreShed(t *testing.T) {
	t.Parallel()
	for name, probe := range map[string]string{"counts": "n:step*", "values": "n:step* $pid"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := fixture.Build(t, fixture.Program{Sources: []string{"books/neighbours.c"}, Name: "n"})
			tracing := start(t, "stat", "-j", "-o-", "-i", "--attach=multi", "--max-overhead", "1",
				"-e", probe, "--", program)
			tracing.waitFor("detached after")
			// The run goes on until links have been replaced, and the old ones closed.
			rounds := func() int { return strings.Count(tracing.Stderr.String(), "round") }
			before := rounds()
			eventually(t, "more calls", func() bool { return rounds() > before+5 })
			left := tracing.finish().mustSucceed(t)

			made, report, _ := strings.Cut(left.Stdout, "\n")
			var counted int64
			for event, row := range parseStat(t, report) {
				if strings.HasSuffix(event, "50") && row.Count > 0 {
					continue
				}
				counted += row.Count
				if row.Status != "ok" {
					t.Errorf("a cold probe: %+v", row)
				}
			}
			if fmt.Sprint(counted) != made {
				t.Errorf("%d cold calls were counted, and %s made", counted, made)
			}
			for line := range strings.Lines(left.Stderr) {
				if strings.Count(line, "n:step") > 3 {
					t.Errorf("a long message: %s", line)
				}
			}
		})
	}
}
