// Pairs entries with exits, and times what lies between.
//
// A call is known by its stack position, not by its thread or by the order of
// calls, so nothing has to be unwound after an exception, a longjmp or a switch
// of fibers: the frame of an abandoned call is overwritten, or ages out.
//
// Each strand (a thread, or a goroutine) has a clock that sums what probes have
// cost it and what its timed calls took. The change in those sums between entry
// and exit is the correction and the callees' time, however deep they nest.
#pragma once
#include "fetch.h"
#include "stream.h"

struct frame_key {
	u32 process, pair;
	u64 strand;
	// A call's stack position, or a span's level of nesting.
	s64 position;
};

struct clock {
	// Tells this clock from that of another strand, or one made after eviction.
	u64 epoch;
	u64 cost, callees;
};

SETTING u32 pairs_calls;
SETTING u32 has_loops;
SETTING u32 raw_durations;
SETTING u64 slower_ns;

MAP(frames, LRU_HASH, 0, sizeof(struct frame_key), sizeof(struct record));
// The clock of each strand, and the number of spans that it has open per event.
TYPED_MAP(clocks, LRU_HASH, 0, struct frame_key, struct clock);
TYPED_MAP(open_spans, LRU_HASH, 0, struct frame_key, s64);
// The calls that are on their way back to their first instruction.
TYPED_MAP(looping, LRU_HASH, 0, struct frame_key, u8);

// runtime.g starts with the bounds of its stack.
#define G_STACK_HIGH 8
#define MAX_ABANDONED_SPANS 8

INLINE struct clock *clock_of(struct machine *m)
{
	struct frame_key key = { .process = m->process, .strand = m->strand };
	struct clock *clock = map_lookup(&clocks, &key);
	if (clock)
		return clock;
	struct clock fresh = { .epoch = m->now ^ m->strand << 32 };
	map_update(&clocks, &key, &fresh, IF_ABSENT);
	return map_lookup(&clocks, &key);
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
	struct clock *clock = clock_of(m);
	m->epoch = clock ? clock->epoch : m->now;
	m->cost = clock ? clock->cost : 0;
	m->callees = m->callees_seen = clock ? clock->callees : 0;
	return 0;
}

GLOBAL int end_hit(u32 slot)
{
	USE_SLOT(slot);
	struct clock *clock = clock_of(m);
	if (clock && clock->epoch == m->epoch) {
		clock->callees = m->callees;
		clock->cost += m->trap_ns + monotonic_ns() - m->now;
	}
	return 0;
}

INLINE u64 entry_stack(struct machine *m, struct action *action)
{
	return m->registers.word[REGISTER_SP] + action->entry_stack;
}

INLINE s64 depth_of(struct machine *m, struct action *action)
{
	return m->stack_base - entry_stack(m, action);
}

INLINE u64 return_address(struct machine *m, struct action *action)
{
#ifdef REGISTER_LINK
	// The top bits may hold a signature.
	return m->registers.word[REGISTER_LINK] << 16 >> 16;
#else
	u64 address = 0;
	READ_OBJECT(&address, entry_stack(m, action));
	return address;
#endif
}

INLINE struct frame_key call_key(struct machine *m, struct action *action)
{
	// A fiber may return on another thread than it was called on.
	return (struct frame_key){ m->process, action->pair, m->in_goroutine ? m->strand : 0, depth_of(m, action) };
}

INLINE struct frame_key span_key(struct machine *m, struct action *action)
{
	return (struct frame_key){ m->process, action->pair, m->strand, 0 };
}

// Tells a call from a further pass of a loop at the function's first instruction.
// Returns 1 if the action has nothing more to do.
GLOBAL int follow_loop(u32 slot, u32 action_index)
{
	USE_SLOT(slot);
	USE_ACTION(action_index);
	if (action->role != ROLE_LOOP && action->role != ROLE_LOOP_EXIT && !(action->flags & ACTION_HEADS_LOOP))
		return 0;
	if (!pairs_calls)
		find_strand(m);
	struct frame_key key = { m->process, action->event, m->strand, depth_of(m, action) };
	if (action->role == ROLE_LOOP) {
		u8 present = 1;
		map_update(&looping, &key, &present, ANY);
		return 1;
	}
	int was_looping = !map_delete(&looping, &key);
	return was_looping || action->role == ROLE_LOOP_EXIT;
}

INLINE void note_entry(struct machine *m, struct record *r, struct action *action)
{
	r->epoch = m->epoch;
	r->cost = m->cost;
	r->callees = m->callees;
	r->entry_trap_ns = m->trap_ns;
	r->envelope.depth = depth_of(m, action);
}

GLOBAL int open_call(u32 slot, u32 action_index)
{
	USE_SLOT(slot);
	USE_ACTION(action_index);
	struct frame_key key = call_key(m, action);
	note_entry(m, r, action);
	if (action->flags & ACTION_SAVE_CALLER)
		r->envelope.caller = return_address(m, action);
	// A frame that stayed from an abandoned call must not meet this one's exit.
	if (r->verdict == TRUTH_NO || map_update(&frames, &key, r, ANY))
		map_delete(&frames, &key);
	return 0;
}

// A span nests in an open one only if it starts deeper in the stack. One that
// is filtered out still takes a level, so that its end closes no other.
GLOBAL int open_span(u32 slot, u32 action_index)
{
	USE_SLOT(slot);
	USE_ACTION(action_index);
	struct frame_key key = span_key(m, action);
	note_entry(m, r, action);
	s64 *open = map_lookup(&open_spans, &key);
	key.position = open ? *open : 0;
#pragma nounroll
	for (int i = 0; i < MAX_ABANDONED_SPANS; i++) {
		struct record *outer = map_lookup(&frames, &key);
		if (!outer || outer->envelope.depth < r->envelope.depth)
			break;
		key.position--;
	}
	s64 level = ++key.position;
	map_update(&frames, &key, r, ANY);
	key.position = 0;
	map_update(&open_spans, &key, &level, ANY);
	return 0;
}

// Moves the frame that an exit ends into the slot's record. Returns 0 if there is none.
GLOBAL int take_frame(u32 slot, u32 action_index)
{
	USE_SLOT(slot);
	USE_ACTION(action_index);
	struct frame_key key = call_key(m, action);
	if (action->role == ROLE_BYPASS) {
		map_delete(&frames, &key);
		return 0;
	}
	if (action->role == ROLE_END) {
		key = span_key(m, action);
		s64 *open = map_lookup(&open_spans, &key);
		if (!open || *open <= 0)
			return 0;
		key.position = (*open)--;
	}
	struct record *frame = map_lookup(&frames, &key);
	if (!frame)
		return 0;
	// Other calls pass these exits too, and could meet an abandoned frame.
	if (action->role == ROLE_TAIL_RETURN && frame->envelope.caller != return_address(m, action))
		return 0;
	if (action->role == ROLE_LANDING && frame->envelope.caller != m->registers.word[REGISTER_PC])
		return 0;

	u32 words = (sizeof(*r) + shown_size) / sizeof(u64);
#pragma nounroll
	for (u32 i = 0; i < words; i++)
		((volatile u64 *)r)[i] = ((u64 *)frame)[i];
	map_delete(&frames, &key);
	return r->verdict != TRUTH_NO;
}

INLINE u64 less(u64 time, u64 part)
{
	return time > part ? time - part : 0;
}

// Sets the record's duration, and returns the part of it not spent in timed callees.
INLINE u64 time_call(struct machine *m, struct record *r, struct action *action)
{
	if (!(action->flags & ACTION_SAME_CALL))
		m->callees_seen = m->callees;
	int same_clock = r->epoch == m->epoch;
	u64 cost = same_clock ? m->cost - r->cost : r->entry_trap_ns;
	int raw = raw_durations && !(action->flags & ACTION_INTERNAL);
	u64 duration = less(m->now - r->envelope.time, raw ? 0 : cost);
	r->envelope.end = m->now;
	r->envelope.duration = duration;
	if (!same_clock)
		return duration;
	if (action->role != ROLE_END)
		m->callees = r->callees + duration;
	return less(duration, less(m->callees_seen, r->callees));
}

GLOBAL int close_frame(u32 slot, u32 action_index)
{
	if (!take_frame(slot, action_index))
		return 0;
	USE_SLOT(slot);
	USE_ACTION(action_index);
	struct event_tally *event = tally_of(action->event);
	if (!event)
		return 0;

	u64 self = time_call(m, r, action);
	r->envelope.exit_site = action->site;
	if (action->flags & ACTION_SETTLE_AT_EXIT)
		r->key.exit_layout = action->layout;
	run_steps(slot, action->first_step, action->steps);

	int too_fast = (action->flags & (ACTION_TIME | ACTION_INTERNAL)) == ACTION_TIME && r->envelope.duration < slower_ns;
	if (r->verdict == TRUTH_UNKNOWN && !too_fast)
		ADD(event->undecided, 1);
	int shown = 0;
	if (r->verdict == TRUTH_YES && !too_fast) {
		if (action->flags & ACTION_SETTLE_AT_EXIT)
			tally_values(slot, action_index);
		tally_call(slot, action_index, self);
		if (r->epoch != m->epoch)
			ADD(event->strayed, 1);
		if (action->flags & ACTION_STREAM)
			shown = stream(slot, action->event, self);
	}
	if (!shown && (action->flags & ACTION_ANNOUNCE)) {
		// A tree would take later calls for this one's callees.
		r->envelope.exit_site = FILTERED_OUT;
		send_record(slot);
	}
	ADD(event->finished, 1);
	return 0;
}
