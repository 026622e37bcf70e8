package uprobe

import (
	"fmt"
	"iter"
	"slices"

	"utrace/internal/plan"
)

// Limits of one run.
const (
	MaxProbes = 1 << 20
	// MaxValuesSize bounds the bytes that one hit reads.
	MaxValuesSize = 256 << 10
)

// catalog numbers the events, sites and probes of a run, as the kernel knows them.
type catalog struct {
	// events holds the plan's, then those of the calibration.
	events     []*plan.Event
	planEvents int
	sites      []site
	probes     []probe
	// stubFile holds the calibration's code.
	stubFile *plan.File
}

func newCatalog(p *plan.Plan, stubs *stubs) (*catalog, error) {
	c := &catalog{events: slices.Concat(p.Events, stubs.events), planEvents: len(p.Events), stubFile: stubs.file}
	count := 0
	for _, e := range c.events {
		count += len(e.Sites)
	}
	c.sites = make([]site, 0, count)
	for number, e := range c.events {
		for i := range e.Sites {
			c.sites = append(c.sites, site{Site: &e.Sites[i], event: number})
		}
	}
	c.probes = mergeSites(c.sites, append(slices.Clip(p.Files), stubs.file))
	if len(c.probes) > MaxProbes {
		return nil, fmt.Errorf("%d probes are more than the limit of %d", len(c.probes), MaxProbes)
	}
	return c, nil
}

// calibrates reports whether an event is one of the calibration's.
func (c *catalog) calibrates(event int) bool { return event >= c.planEvents }

// isStub reports whether a probe is in the calibration's code.
func (c *catalog) isStub(probe int) bool { return c.probes[probe].file == c.stubFile }

// sitesOf yields the sites that the probes serve.
func (c *catalog) sitesOf(probes ...int) iter.Seq[*site] {
	return func(yield func(*site) bool) {
		for _, probe := range probes {
			for _, number := range c.probes[probe].sites {
				if !yield(&c.sites[number]) {
					return
				}
			}
		}
	}
}
