package uprobe

import (
	"math/bits"
	"time"

	"github.com/cilium/ebpf"
)

// counters are the hits of each probe, as bpf/hits.h keeps them.
type counters struct {
	shards int
	hits   mapping[uint64]
	// stackTimes is laid out like hits, and is empty in a run without stacks.
	stackTimes mapping[uint64]
}

// configure takes as many shards as there are CPUs, if they fit with extra bytes each.
func (c *counters) configure(b *blueprint, probes, extra int) {
	perShard := roundUp(probes+1, cacheLine/wordSize)
	c.shards = 1 << bits.Len(uint(b.cpus-1))
	for c.shards > 1 && c.shards*(perShard*wordSize+extra) > shardsBudget {
		c.shards /= 2
	}
	b.settings[sampleVarShardMask] = uint32(c.shards - 1)
	b.settings[sampleVarHitsPerShard] = uint32(perShard)
	b.resize(sampleMapHits, c.shards*perShard)
}

func (c *counters) open(objects *ebpf.Collection, withStacks bool) (err error) {
	c.hits, err = mapArray[uint64](objects.Maps[sampleMapHits])
	if err == nil && withStacks {
		c.stackTimes, err = mapArray[uint64](objects.Maps[sampleMapStackTimes])
	}
	return err
}

// hitsOf is the number of times that a probe fired in scope.
func (c *counters) hitsOf(probe int) uint64 { return c.sum(c.hits, probe) }

// stackTimeOf is what the hits of a probe have spent on copying stacks.
func (c *counters) stackTimeOf(probe int) time.Duration {
	return time.Duration(c.sum(c.stackTimes, probe))
}

func (c *counters) sum(cells mapping[uint64], probe int) (sum uint64) {
	for i := probe; i < len(cells); i += len(cells) / c.shards {
		sum += cells[i]
	}
	return sum
}

func (c *counters) close() {
	c.hits.unmap()
	c.stackTimes.unmap()
}
