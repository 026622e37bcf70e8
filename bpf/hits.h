// One counter per probe and shard, which user space reads through a mapping.
#pragma once
#include "kernel.h"

// CPUs are spread over shards so that they do not fight over a cache line.
SETTING u32 shard_mask;
SETTING u32 hits_per_shard;

// Set when the run ends, so that the maps hold still while they are read.
volatile u32 stopped;

TYPED_MAP(hits, ARRAY, MMAPABLE, u32, u64);

INLINE u32 counter_index(u32 probe)
{
	return (current_cpu() & shard_mask) * hits_per_shard + probe;
}

INLINE void count_hit(u32 probe)
{
	u32 index = counter_index(probe);
	u64 *counter = map_lookup(&hits, &index);
	// Atomic even on one CPU: these programs can be preempted.
	if (counter)
		ADD(*counter, 1);
}
