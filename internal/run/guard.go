package run

import (
	"fmt"
	"strings"
	"time"

	"utrace/internal/backend"
	"utrace/internal/reason"
)

const (
	// guardPeriod is the time over which the overhead is judged.
	guardPeriod = 200 * time.Millisecond
	// warnOverhead is the percentage of a CPU at which a run on live processes warns.
	warnOverhead = 10
)

// overheadGuard keeps the probes' cost under a limit, or without one warns of it.
type overheadGuard struct {
	meter backend.Meter
	notes *notes
	// limit is a percentage of one CPU, or 0.
	limit float64
	// mayWarn is cleared by the warning, which comes once.
	mayWarn bool
	started time.Time

	// overhead is the cost up to the last judgement.
	overhead backend.Overhead
	judged   time.Time
}

func newOverheadGuard(request Request, meter backend.Meter, notes *notes, started time.Time) *overheadGuard {
	return &overheadGuard{
		meter: meter, notes: notes, started: started, judged: started,
		limit: request.MaxOverhead, mayWarn: !request.TracesCommand(),
	}
}

func (g *overheadGuard) check() {
	period := time.Since(g.judged)
	if period < guardPeriod || g.limit == 0 && !g.mayWarn {
		return
	}
	overhead := g.meter.Overhead()
	recent := overhead.Since(g.overhead)
	g.judged, g.overhead = time.Now(), overhead
	percent := 100 * float64(recent.Total()) / float64(period)
	switch {
	case g.limit == 0 && percent > warnOverhead:
		g.mayWarn = false
		g.notes.warn(fmt.Sprintf(
			"the probes cost the target about %.0f%% of a CPU; --max-overhead PERCENT detaches the hottest", percent))
	case g.limit > 0 && percent > g.limit:
		why := reason.OverheadLimit.Becausef("detached after %.2fs, when the probes cost %.3g%% of a CPU (--max-overhead %g)",
			time.Since(g.started).Seconds(), percent, g.limit)
		budget := time.Duration(float64(period) * g.limit / 100)
		if events := g.meter.Shed(recent, budget, why); len(events) > 0 {
			g.notes.warn(nameFirst(events) + ": " + why.Text)
		}
	}
}

// nameFirst keeps a message short, however many events it is about.
func nameFirst(events []string) string {
	const most = 3
	if len(events) <= most {
		return strings.Join(events, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(events[:most], ", "), len(events)-most)
}
