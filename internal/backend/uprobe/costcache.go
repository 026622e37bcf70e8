package uprobe

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"utrace/internal/host/safefile"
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
	Boot string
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
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	cache := &costCache{setup, savedCosts{string(boot), time.Now(), map[string]int64{}}}
	folder, err := safefile.CacheFolder()
	if err != nil {
		return cache
	}
	defer folder.Close()
	var saved savedCosts
	text, _ := folder.ReadFile(costsFile)
	sound := json.Unmarshal(text, &saved) == nil && saved.Nanoseconds != nil
	if sound && saved.Boot == cache.saved.Boot && time.Since(saved.Measured).Abs() <= costsMaxAge {
		cache.saved = saved
	}
	return cache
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

// save may fail, or race with another run: that only costs a calibration.
func (c *costCache) save(measured costs) {
	for kind, cost := range measured {
		c.saved.Nanoseconds[c.nameOf(kind)] = cost.trap.typical
	}
	if folder, err := safefile.CacheFolder(); err == nil {
		defer folder.Close()
		text, _ := json.Marshal(c.saved)
		_ = folder.WriteFile(costsFile, text, 0o600)
	}
}
