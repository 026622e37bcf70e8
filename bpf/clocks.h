// Takes the probes' own cost out of durations.
//
// Each strand (a thread, or a goroutine) has a clock that sums what probes have
// cost it, how uncertain that is, and what its timed calls took. The change in
// those sums between entry and exit is a call's correction, its uncertainty and
// its callees' time, however deep they nest.
#pragma once
#include "fetch.h"

struct strand_key {
	u64 process, strand;
};

struct strand {
	struct clock clock;
	// When its last hit ended.
	u64 last_hit;
};

SETTING u32 raw_durations;
// Where a task keeps its time in the run queue; 0 if that cannot be read.
SETTING u32 run_delay_offset;

TYPED_MAP(strands, LRU_HASH, 0, struct strand_key, struct strand);

// runtime.g starts with the bounds of its stack.
#define G_STACK_HIGH 8
// After so long, the kernel's way through a trap may have left the caches.
#define COLD_AFTER_NS 100000
#define WHOLE_SHARE 4096

INLINE struct strand *strand_of(struct machine *m)
{
	struct strand_key key = { m->process, m->strand };
	struct strand *strand = map_lookup(&strands, &key);
	if (strand)
		return strand;
	struct strand fresh = { .clock.epoch = m->now ^ m->strand << 32 };
	map_update(&strands, &key, &fresh, IF_ABSENT);
	return map_lookup(&strands, &key);
}

INLINE void find_strand(struct machine *m)
{
	u64 ids = current_pid_tid(), g = m->registers.word[REGISTER_GOROUTINE];
	m->process = ids >> 32;
	m->strand = (u32)ids;
	m->stack_base = 0;
	// Go moves stacks, so a position counts from the stack's end.
	if (m->in_goroutine && !READ_OBJECT(&m->stack_base, g + G_STACK_HIGH))
		m->strand = g;
	else
		m->in_goroutine = 0;
}

GLOBAL int begin_hit(u32 slot)
{
	USE_SLOT(slot);
	find_strand(m);
	struct strand *strand = strand_of(m);
	m->clock = (struct clock){ .epoch = m->now };
	m->uncertainty_ns = m->trap.cold_uncertainty_ns;
	if (strand) {
		m->clock = strand->clock;
		if (m->now - strand->last_hit < COLD_AFTER_NS)
			m->uncertainty_ns = m->trap.uncertainty_ns;
	}
	m->callees_seen = m->clock.callees;
	if (run_delay_offset) {
		m->clock.thread = current_task();
		m->clock.waited = kernel_word(m->clock.thread + run_delay_offset);
	}
	return 0;
}

// The report's figure for the probes' cost is made of the same times as the corrections.
GLOBAL int end_hit(u32 slot)
{
	USE_SLOT(slot);
	struct strand *strand = strand_of(m);
	u64 end = monotonic_ns();
	m->spent_ns = end - m->now;
	if (strand && strand->clock.epoch == m->clock.epoch) {
		strand->clock.callees = m->clock.callees;
		strand->clock.cost += m->trap.ns + m->spent_ns;
		strand->clock.uncertainty += m->uncertainty_ns;
		strand->last_hit = end;
	}
	return 0;
}

INLINE u64 less(u64 time, u64 part)
{
	return time > part ? time - part : 0;
}

// A call that probes have made longer also waits longer for a busy CPU. Which
// waits they caused is not known, so their share of those is uncertain.
INLINE u64 wait_due_to_probes(struct machine *m, struct record *r, u64 cost)
{
	u64 waited = m->clock.thread == r->clock.thread ? less(m->clock.waited, r->clock.waited) : 0;
	u64 rest = less(m->now - r->envelope.time, waited);
	return cost >= rest ? waited : waited * (cost * WHOLE_SHARE / rest) / WHOLE_SHARE;
}

// Sets the record's duration, and returns the part of it not spent in timed callees.
INLINE u64 time_call(struct machine *m, struct record *r, struct action *action)
{
	if (!(action->flags & ACTION_SAME_CALL))
		m->callees_seen = m->clock.callees;
	int same_clock = r->clock.epoch == m->clock.epoch;
	u64 cost = same_clock ? m->clock.cost - r->clock.cost : r->entry_trap_ns;
	int raw = raw_durations && !(action->flags & ACTION_INTERNAL);
	u64 duration = less(m->now - r->envelope.time, raw ? 0 : cost);
	r->envelope.end = m->now;
	r->envelope.duration = duration;
	r->envelope.uncertainty = same_clock ? m->clock.uncertainty - r->clock.uncertainty : m->trap.cold_uncertainty_ns;
	r->envelope.uncertainty += wait_due_to_probes(m, r, cost);
	if (!same_clock)
		return duration;
	if (action->role != ROLE_END)
		m->clock.callees = r->clock.callees + duration;
	return less(duration, less(m->callees_seen, r->clock.callees));
}
