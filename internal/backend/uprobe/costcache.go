package uprobe

import (
	"fmt"
	"time"
)

// Calibrating takes a link of its own, and closing a second link makes the
// kernel wait 0.1 s where the first takes 1 ms. So a run that needs costs only
// for its estimate of the overhead takes them from a recent run.

const (
	costsFile   = "hit-costs"
	costsMaxAge = time.Hour
)

// savedCosts is the content of the cache.
type savedCosts struct {
	// Measured is when the oldest of the costs was.
	Measured    time.Time
	Nanoseconds map[string]int64
}

// costCache holds the costs of recent runs.
type costCache struct {
	// setup is what, besides the kind of trap, this run's costs depend on.
	setup string
	saved savedCosts
}

// openCostCache gives an empty cache if the file is missing, damaged or stale.
func openCostCache(setup string) *costCache {
	var saved savedCosts
	if !recallForBoot(costsFile, &saved) || saved.Nanoseconds == nil || time.Since(saved.Measured).Abs() > costsMaxAge {
		saved = savedCosts{time.Now(), map[string]int64{}}
	}
	return &costCache{setup, saved}
}

func (c *costCache) nameOf(kind trapKind) string { return fmt.Sprintf("%s, %v", c.setup, kind.cost) }

// recall reports whether the cache has a cost for every one of kinds.
func (c *costCache) recall(kinds []trapKind) (costs, bool) {
	recalled := costs{}
	for _, kind := range kinds {
		cost := c.saved.Nanoseconds[c.nameOf(kind)]
		if cost <= 0 {
			return nil, false
		}
		recalled[kind] = trapCost{trap: trapTime{typical: cost}}
	}
	return recalled, true
}

func (c *costCache) save(measured costs) {
	for kind, cost := range measured {
		c.saved.Nanoseconds[c.nameOf(kind)] = cost.trap.typical
	}
	saveForBoot(costsFile, c.saved)
}
