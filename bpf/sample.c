// The program for runs that read values, filter, time or stream. The attach
// cookie numbers the probe, whose actions say what to do.
#include "calls.h"
#include "relink.h"

SETTING u32 needs_time;
SETTING u32 most_actions;
SETTING u32 never;

// The time that each probe has spent in this program, laid out as hits is.
TYPED_MAP(program_times, ARRAY, MMAPABLE, u32, u64);

#define ALL_FACTS_UNKNOWN 0x5555555555555555

GLOBAL int begin_record(u32 slot, u32 action_index)
{
	USE_SLOT(slot);
	USE_ACTION(action_index);
	r->facts = ALL_FACTS_UNKNOWN;
	r->verdict = TRUTH_YES;
	r->weight = r->used = 0;
	r->bucket = NO_BUCKET;
	r->envelope.time = m->now;
	r->envelope.strand = m->strand;
	r->envelope.caller = 0;
	r->envelope.site = action->site;
	r->envelope.exit_site = NO_SITE;
	r->key = (struct key){ .layout = action->layout };
	if (action->flags & ACTION_GROUP || groups_by_stack) {
		u32 words = shown_size / sizeof(u64);
#pragma nounroll
		for (u32 i = 0; i < words; i++)
			((volatile u64 *)r->values)[i] = 0;
	}
	return 0;
}

// Steps are run from here only, since calls may nest only eight deep on most kernels.
GLOBAL int run_action(u32 slot, u32 action_index)
{
	USE_SLOT(slot);
	USE_ACTION(action_index);
	if (has_loops && follow_loop(slot, action_index))
		return 0;
	if (has_entries && action->role == ROLE_KEEP) {
		run_steps(slot, action->first_step, action->steps);
		return keep_entry(slot);
	}
	if (pairs_calls && (action->flags & ACTION_ENDS)) {
		if (!take_frame(slot, action_index))
			return 0;
		run_steps(slot, action->first_step, action->steps);
		return finish_call(slot, action_index);
	}
	struct event_tally *event = tally_of(action->event);
	if (!event)
		return 0;

	begin_record(slot, action_index);
	run_steps(slot, action->first_step, action->steps);
	if (r->verdict == TRUTH_UNKNOWN && !(action->flags & ACTION_SETTLE_AT_EXIT)) {
		ADD(event->undecided, 1);
		r->verdict = TRUTH_NO;
	}
	if (pairs_calls && action->role == ROLE_ENTRY)
		open_call(slot, action_index);
	if (pairs_calls && action->role == ROLE_START)
		open_span(slot, action_index);
	if (r->verdict == TRUTH_NO)
		return 0;

	ADD(event->sums.hits, 1);
	if (!(action->flags & ACTION_SETTLE_AT_EXIT))
		tally_values(slot, action_index);
	if (action->flags & ACTION_ANNOUNCE)
		send_record(slot);
	else if (action->role == ROLE_HIT && (action->flags & ACTION_STREAM))
		stream(slot, action->event, 0);
	return 0;
}

GLOBAL int miss_action(u32 action_index)
{
	USE_ACTION(action_index);
	struct event_tally *event = tally_of(action->event);
	if (event && (action->flags & ACTION_COUNTS))
		ADD(event->missed, 1);
	if (event && (action->flags & ACTION_ENDS))
		ADD(event->missed_exits, 1);
	if (action->role == ROLE_KEEP)
		ADD(entry_generation, 1);
	return 0;
}

INLINE void run_actions(int slot, u32 first, u32 count)
{
#pragma nounroll
	for (u32 i = 0; i < MAX_ACTIONS && i < most_actions && i < count; i++) {
		if (slot == NO_SLOT)
			miss_action(first + i);
		else
			run_action(slot, first + i);
	}
}

INLINE void charge(struct machine *m, u32 probe)
{
	u32 index = counter_index(probe);
	u64 *total = map_lookup(&program_times, &index);
	if (total)
		ADD(*total, m->spent_ns);
}

SEC("uprobe")
int on_hit(struct registers *registers)
{
	u64 now = needs_time ? monotonic_ns() : 0;
	// From Linux 6.13 large stack frames move to per-CPU memory, where a
	// preempted hit would lose them, unless the program holds a tail call.
	if (never)
		tail_call(registers, NULL, 0);

	u64 cookie = attach_cookie(registers);
	u32 number = cookie;
	struct probe *probe = map_lookup(&probes, &number);
	if (!probe || stopped || !in_scope(cookie) || is_superseded(cookie))
		return 0;
	count_hit(cookie);
	if (!probe->actions && !pairs_calls)
		return 0;

	int slot = take_slot();
	if (slot == NO_SLOT) {
		run_actions(NO_SLOT, probe->first_action, probe->actions);
		return 0;
	}
	USE_SLOT(slot);
#pragma unroll
	for (int i = 0; i < REGISTER_COUNT; i++)
		m->registers.word[i] = ((volatile u64 *)registers)[i];
	m->now = now;
	m->trap = probe->trap;
	m->spent_ns = 0;
	m->in_goroutine = probe->in_goroutine;

	if (pairs_calls)
		begin_hit(slot);
	run_actions(slot, probe->first_action, probe->actions);
	if (pairs_calls)
		end_hit(slot);
	if (pairs_calls || stack_pages)
		charge(m, cookie);
	ADD(m->users, -1);
	return 0;
}
