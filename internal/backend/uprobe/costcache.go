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

func (t *Tracer) costName(kind trapKind) string {
	return fmt.Sprintf("%s link, %v, minimal program %t", t.options.Link, kind.cost, t.tables == nil)
}

// loadCosts is empty if the cache is missing, damaged or stale.
func loadCosts() savedCosts {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	empty := savedCosts{string(boot), time.Now(), map[string]int64{}}
	folder, err := safefile.CacheFolder()
	if err != nil {
		return empty
	}
	defer folder.Close()
	var saved savedCosts
	text, _ := folder.ReadFile(costsFile)
	if json.Unmarshal(text, &saved) != nil || saved.Boot != empty.Boot || time.Since(saved.Measured).Abs() > costsMaxAge || saved.Nanoseconds == nil {
		return empty
	}
	return saved
}

// recallCosts reports whether saved has every cost that this run needs.
func (t *Tracer) recallCosts(saved savedCosts) bool {
	for _, kind := range t.stubs.kinds {
		cost := saved.Nanoseconds[t.costName(kind)]
		if cost <= 0 {
			return false
		}
		t.costs[kind] = trapCost{trap: cost}
	}
	return true
}

// saveCosts may fail, or race with another run: that only costs a calibration.
func (t *Tracer) saveCosts(saved savedCosts) {
	for kind, cost := range t.costs {
		saved.Nanoseconds[t.costName(kind)] = cost.trap
	}
	if folder, err := safefile.CacheFolder(); err == nil {
		defer folder.Close()
		text, _ := json.Marshal(saved)
		_ = folder.WriteFile(costsFile, text, 0o600)
	}
}
