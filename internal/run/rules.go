package run

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"utrace/internal/backend"
	"utrace/internal/backend/uprobe/kernel"
	"utrace/internal/resolve"
)

// GroupKeys are what hits can be counted by, besides their values.
var GroupKeys = []string{"pid", "tid", "comm", "site", "stack"}

// settle checks the options, and makes each imply the others that it needs.
func (c *Config) settle() error {
	if len(c.Probes) == 0 {
		return errors.New("no probe: name one with -e, as in -e 'zsh:z*'")
	}
	gather := &c.Gather
	if err := checkGroupKeys(gather.By); err != nil {
		return err
	}
	gather.Link = cmp.Or(gather.Link, backend.AutoLinks)
	gather.Buffer = cmp.Or(gather.Buffer, backend.DefaultBuffer)
	gather.StackSize = cmp.Or(gather.StackSize, backend.DefaultStackSize)
	gather.StringLength = cmp.Or(gather.StringLength, backend.DefaultStringLength)
	gather.Histogram = strings.TrimPrefix(gather.Histogram, "$")
	gather.Weight = strings.TrimPrefix(gather.Weight, "$")
	gather.DebugDirs, gather.NoDemangle, gather.NoCache = c.Resolve.DebugDirs, c.Resolve.NoDemangle, c.Resolve.NoCache
	gather.Detachable = c.Request.MaxOverhead > 0
	if slices.Contains(gather.By, "stack") {
		gather.Stacks = backend.GroupedStacks
	}
	return nil
}

func checkGroupKeys(keys []string) error {
	for i, key := range keys {
		if !slices.Contains(GroupKeys, key) {
			return fmt.Errorf("--by takes %s, not %q; a value is counted by when the probe names it",
				strings.Join(GroupKeys, ", "), key)
		}
		if slices.Index(keys, key) < i {
			return fmt.Errorf("--by has %s twice", key)
		}
	}
	return nil
}

// resolveOptions allows only the sites that are safe, and exact, in this run.
func (c *Config) resolveOptions(t *target, link backend.LinkKind) resolve.Options {
	options, gather := c.Resolve, c.Gather
	options.Scope, options.CommandLine = t.fileScope(), t.Command
	options.Placement.Costs = kernel.Host().Assess
	options.Latency = options.Latency || gather.Slower > 0 || gather.Announce

	// A call that faults before its probe can be added to a total, but it has
	// no line, stack or group.
	options.FaultsWatched = gather.OnlyTotals() && t.watchesFaults(link)
	return options
}
