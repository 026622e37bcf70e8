// Keeps the registers with which calls began, for parameters that a function
// has overwritten by the time that a probe wants them.
#pragma once
#include "work.h"

struct entry_key {
	u32 process, generation;
	u64 function, position;
};

SETTING u32 has_entries;
// Cleared before such a probe is detached: older entries would pass for new ones.
volatile u32 keeps_entries = 1;
// For the same reason, an entry that could not be kept voids all before it.
u32 entry_generation;

TYPED_MAP(entries, LRU_HASH, 0, struct entry_key, struct registers);

// The top three words name a call: see fetch.Call.
INLINE struct entry_key entry_key(struct machine *m)
{
	return (struct entry_key){ current_pid_tid() >> 32, entry_generation, WORD(m, 1), WORD(m, 2) };
}

GLOBAL int keep_entry(u32 slot)
{
	USE_SLOT(slot);
	struct entry_key key = entry_key(m);
	// The key has the program counter already, so the checksum takes its place.
	u64 counter = m->registers.word[REGISTER_PC];
	m->registers.word[REGISTER_PC] = WORD(m, 0);
	if (map_update(&entries, &key, &m->registers, ANY))
		ADD(entry_generation, 1);
	m->registers.word[REGISTER_PC] = counter;
	m->top -= 3;
	return 0;
}

GLOBAL int recall_entry(u32 slot, u32 index)
{
	USE_SLOT(slot);
	struct entry_key key = entry_key(m);
	struct registers *kept = map_lookup(&entries, &key);
	u64 word = 0;
	if (kept && keeps_entries && kept->word[REGISTER_PC] == WORD(m, 0))
		word = kept->word[BOUNDED(index, REGISTER_COUNT - 1)];
	m->top -= 2;
	WORD(m, 0) = word;
	return 0;
}
