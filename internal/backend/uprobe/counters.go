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
	// programTimes is laid out like hits, and is empty unless the program measures them.
	programTimes mapping[uint64]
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

func (c *counters) open(objects *ebpf.Collection) (err error) {
	c.hits, err = mapArray[uint64](objects.Maps[sampleMapHits])
	if times := objects.Maps[sampleMapProgramTimes]; err == nil && times != nil && int(times.MaxEntries()) == len(c.hits) {
		c.programTimes, err = mapArray[uint64](times)
	}
	return err
}

// hitsOf is the number of times that a probe fired in scope.
func (c *counters) hitsOf(probe int) uint64 { return c.sum(c.hits, probe) }

// programTimeOf is what the hits of a probe have spent in the program: all of it
// in a run that pairs calls, and in others what copying stacks took.
func (c *counters) programTimeOf(probe int) time.Duration {
	return time.Duration(c.sum(c.programTimes, probe))
}

func (c *counters) sum(cells mapping[uint64], probe int) (sum uint64) {
	for i := probe; i < len(cells); i += len(cells) / c.shards {
		sum += cells[i]
	}
	return sum
}

func (c *counters) close() {
	c.hits.unmap()
	c.programTimes.unmap()
}
