// Lets a link be replaced by one with fewer probes, with no hit lost or counted twice.
//
// The new link is made before the old one is closed, so for a while a hit runs
// both. The kernel runs the newer first, and its cookie is one generation later.
// So the newer leaves a mark for its thread, and the older stands back if it finds that.
#pragma once
#include "kernel.h"

#define COOKIE_GENERATION (1ULL << 32)
#define COOKIE_GENERATIONS (0xffffffULL << 32)

SETTING u32 may_relink;
// Set before the first link is replaced.
volatile u32 relinked;

struct relink_key {
	u64 thread, cookie;
};

TYPED_MAP(newer_hits, LRU_HASH, 0, struct relink_key, u8);

INLINE int is_superseded(u64 cookie)
{
	if (!may_relink || !relinked)
		return 0;
	struct relink_key key = { current_pid_tid(), cookie };
	u8 present = 1;
	if (cookie & COOKIE_GENERATIONS && !map_lookup(&newer_hits, &key))
		map_update(&newer_hits, &key, &present, ANY);
	key.cookie += COOKIE_GENERATION;
	return map_lookup(&newer_hits, &key) != NULL;
}
