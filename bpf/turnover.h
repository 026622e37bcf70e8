// Counts what goes into and out of the tables of calls in progress.
//
// Those tables drop their oldest entries when they are full, so that abandoned
// calls never clog them, and the kernel does not say when it has. But what was
// added, and is neither removed nor there, must have been dropped.
#pragma once
#include "hits.h"

enum call_table { TABLE_FRAMES, TABLE_SPANS, TABLE_LOOPS, CALL_TABLES };

struct turnover {
	u64 added[CALL_TABLES], removed[CALL_TABLES];
	u64 rest_of_cache_line[8 - 2 * CALL_TABLES];
};

const enum call_table *const call_table_type __attribute__((unused));

// One for each shard.
TYPED_MAP(turnovers, ARRAY, MMAPABLE, u32, struct turnover);

#define EEXIST 17

INLINE struct turnover *turnover(void)
{
	u32 shard = current_cpu() & shard_mask;
	return map_lookup(&turnovers, &shard);
}

// Returns 1 if the entry took the place of another.
INLINE int keep(void *map, enum call_table table, void *key, void *value)
{
	if ((int)map_update(map, key, value, IF_ABSENT) == -EEXIST) {
		if (!map_update(map, key, value, ANY))
			return 1;
		// The old entry must not pass for the new one.
		map_delete(map, key);
		return 0;
	}
	struct turnover *counts = turnover();
	if (counts)
		ADD(counts->added[table], 1);
	return 0;
}

// Returns 1 if there was such an entry. It is counted first, so that a reader
// never finds it missing.
INLINE int forget(void *map, enum call_table table, void *key)
{
	struct turnover *counts = turnover();
	if (!counts || !map_lookup(map, key))
		return 0;
	ADD(counts->removed[table], 1);
	map_delete(map, key);
	return 1;
}
