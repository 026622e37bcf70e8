// What user space asks of each probe, and the scratch space for doing it.
#pragma once
#include "kernel.h"

// A probe runs up to MAX_ACTIONS actions: one for each event that has a site there.
#define MAX_ACTIONS 32

// What the kernel spends on a hit outside this program, as calibrated.
struct trap {
	u32 ns;
	// How far a hit may be from that, and one that finds the caches cold.
	u32 uncertainty_ns, cold_uncertainty_ns;
};

struct probe {
	u32 first_action, actions;
	struct trap trap;
	u32 in_goroutine;
};

// The numbers are those of plan.Role.
enum role {
	ROLE_HIT,
	ROLE_ENTRY,
	ROLE_RETURN,
	ROLE_TAIL_RETURN,
	ROLE_LANDING,
	ROLE_KERNEL_RETURN,
	ROLE_START,
	ROLE_END,
	ROLE_BYPASS,
	ROLE_LOOP,
	ROLE_LOOP_EXIT,
	ROLE_KEEP,
};

enum action_flag {
	ACTION_GROUP = 1,
	ACTION_STREAM = 2,
	ACTION_TIME = 4,
	// What is counted, and in which group, is known only at the exit.
	ACTION_SETTLE_AT_EXIT = 8,
	// See plan.Role.Counts.
	ACTION_COUNTS = 16,
	// Entries are streamed too.
	ACTION_ANNOUNCE = 32,
	// This exit ends the same call as the action before it.
	ACTION_SAME_CALL = 64,
	ACTION_MEASURE = 128,
	// Calibration: no filter applies and no histogram is kept.
	ACTION_INTERNAL = 256,
	// A loop can lead back to this entry.
	ACTION_HEADS_LOOP = 512,
	// See plan.Role.Ends.
	ACTION_ENDS = 1024,
};

struct action {
	enum role role;
	enum action_flag flags;
	u32 event, site, pair, layout;
	u32 first_step, steps;
	s64 entry_stack;
};

// The values of a hit follow its key, each as a field and its data.
struct key {
	u32 layout, exit_layout;
};

// Where a hit comes from. In the ring, its key and values follow.
struct envelope {
	u64 time, end, duration, uncertainty;
	u64 strand;
	s64 depth;
	u64 caller;
	u32 pid, tid;
	// The exit's site is NO_SITE for a hit, and for an entry.
	u32 site, exit_site;
	// The slot that sent the hit, and its stack before it.
	u64 slot;
	u8 comm[16];
};
#define NO_SITE 0xffffffff
// The exit of an announced call that is not to be shown.
#define FILTERED_OUT 0xfffffffe

// The sums of a strand, which is a thread or a goroutine: see clocks.h.
struct clock {
	// Tells this clock from that of another strand, or one made after eviction.
	u64 epoch;
	u64 cost, uncertainty, callees;
	// The thread of a hit, and how long that had waited for a CPU by then.
	u64 thread, waited;
};

// A record is built in scratch space, and kept in a frame between entry and exit.
struct record {
	// The strand's clock at the entry.
	struct clock clock;
	// Two bits for each comparison of the condition; see enum truth.
	u64 facts;
	u64 weight;
	s32 bucket;
	// Bytes of values written so far.
	u32 used;
	u32 verdict;
	u32 entry_trap_ns;
	struct envelope envelope;
	struct key key;
	u8 values[];
};

// With these codes AND and OR are those of three-valued logic.
enum truth { TRUTH_NO = 0, TRUTH_UNKNOWN = 1, TRUTH_YES = 3 };

#define STACK_WORDS 64
#define WORD(m, below) ((m)->stack[((m)->top - (below)) & (STACK_WORDS - 1)])

struct machine {
	u32 users;
	u32 top, failure;
	struct trap trap;
	u32 uncertainty_ns;
	u64 stack[STACK_WORDS];
	struct registers registers;
	u64 now;
	u64 groups_made;
	// What this hit has spent in the program, as far as that is measured.
	u64 spent_ns;
	// The thread or goroutine, and where its stack ends.
	u64 strand, stack_base;
	u32 process, in_goroutine;
	// A copy of the strand's clock.
	struct clock clock;
	u64 callees_seen;
};

// Bytes of values that are shown; those that only a condition needs come after.
SETTING u32 shown_size;
SETTING u32 values_size;
// The most bytes that one read takes. A record has this much room to spare,
// since the verifier must allow for the last offset with the largest size.
SETTING u32 read_limit;
SETTING u32 slots_per_cpu;

TYPED_MAP(probes, ARRAY, MMAPABLE, u32, struct probe);
TYPED_MAP(actions, ARRAY, MMAPABLE, u32, struct action);
TYPED_MAP(machines, ARRAY, MMAPABLE, u32, struct machine);
MAP(records, ARRAY, 0, sizeof(u32), sizeof(struct record));

// User space sizes and decodes records, so it needs their type.
const struct record *const record_type __attribute__((unused));

#define NO_SLOT -1

// A task can be preempted, or sleep, while it builds a record, but it stays on
// its CPU. So each CPU has several slots, and a hit takes the first free one.
GLOBAL int take_slot(void)
{
	u32 first = current_cpu() * slots_per_cpu;
#pragma nounroll
	for (u32 i = 0; i < slots_per_cpu; i++) {
		u32 slot = first + i;
		struct machine *m = map_lookup(&machines, &slot);
		if (!m)
			break;
		ADD(m->users, 1);
		if (*(volatile u32 *)&m->users == 1)
			return first + i;
		ADD(m->users, -1);
	}
	return NO_SLOT;
}

// Declares m and r, the machine and record of a slot.
#define USE_SLOT(slot)                                      \
	u32 slot_key = (slot);                              \
	struct machine *m = map_lookup(&machines, &slot_key); \
	struct record *r = map_lookup(&records, &slot_key);   \
	if (!m || !r)                                       \
	return 0

// Declares action.
#define USE_ACTION(index)                                          \
	u32 action_key = (index);                                  \
	struct action *action = map_lookup(&actions, &action_key); \
	if (!action)                                               \
	return 0
