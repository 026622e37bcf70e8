// Pairs entries with exits, and times what lies between.
//
// A call is known by its stack position, not by its thread or by the order of
// calls, so nothing has to be unwound after an exception, a longjmp or a switch
// of fibers: the frame of an abandoned call is overwritten, or ages out.
#pragma once
#include "clocks.h"
#include "stream.h"
#include "turnover.h"

struct frame_key {
	u32 process, pair;
	u64 strand;
	// A call's stack position, or a span's level of nesting.
	s64 position;
};

SETTING u32 pairs_calls;
SETTING u32 has_loops;
SETTING u64 slower_ns;

MAP(frames, LRU_HASH, 0, sizeof(struct frame_key), sizeof(struct record));
// The number of spans that each strand has open, per event.
TYPED_MAP(open_spans, LRU_HASH, 0, struct frame_key, s64);
// The calls that are on their way back to their first instruction.
TYPED_MAP(looping, LRU_HASH, 0, struct frame_key, u8);

#define MAX_ABANDONED_SPANS 8
// The most words of arguments that a function is noticed to pop.
#define MAX_POPPED_WORDS 64
// So many returns without a call are all looked into, and then one in so many.
#define UNPAIRED_SAMPLE 64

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
		keep(&looping, TABLE_LOOPS, &key, &present);
		return 1;
	}
	int was_looping = forget(&looping, TABLE_LOOPS, &key);
	return was_looping || action->role == ROLE_LOOP_EXIT;
}

INLINE void note_entry(struct machine *m, struct record *r, struct action *action)
{
	r->clock = m->clock;
	r->entry_trap_ns = m->trap.ns;
	r->envelope.depth = depth_of(m, action);
}

GLOBAL int open_call(u32 slot, u32 action_index)
{
	USE_SLOT(slot);
	USE_ACTION(action_index);
	struct frame_key key = call_key(m, action);
	note_entry(m, r, action);
	r->envelope.caller = return_address(m, action);
	struct event_tally *event = tally_of(action->event);
	// A frame that stayed from an abandoned call must not meet this one's exit.
	int replaced = r->verdict == TRUTH_NO ? forget(&frames, TABLE_FRAMES, &key) : keep(&frames, TABLE_FRAMES, &key, r);
	if (replaced && event)
		ADD(event->abandoned, 1);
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
	keep(&frames, TABLE_FRAMES, &key, r);
	key.position = 0;
	keep(&open_spans, TABLE_SPANS, &key, &level);
	return 0;
}

// An exit that ends no call is ordinary: the call was filtered out, or began
// before the run. But if a call with its return address is open just below it,
// the function has popped its arguments, and none of its calls will ever pair.
GLOBAL int count_unpaired(u32 slot, u32 action_index)
{
	USE_SLOT(slot);
	USE_ACTION(action_index);
	struct event_tally *event = tally_of(action->event);
	if (!pairs_calls || !event)
		return 0;
	u64 earlier = event->unpaired;
	ADD(event->unpaired, 1);
	if (action->role != ROLE_RETURN || event->popped || (earlier >= UNPAIRED_SAMPLE && earlier % UNPAIRED_SAMPLE))
		return 0;
	struct frame_key key = call_key(m, action);
	u64 caller = return_address(m, action);
#pragma nounroll
	for (int i = 0; i < MAX_POPPED_WORDS; i++) {
		key.position += sizeof(u64);
		struct record *frame = map_lookup(&frames, &key);
		if (frame) {
			event->popped = frame->envelope.caller == caller;
			break;
		}
	}
	return 0;
}

// Moves the frame that an exit ends into the slot's record. Returns 0 if there is none.
GLOBAL int take_frame(u32 slot, u32 action_index)
{
	USE_SLOT(slot);
	USE_ACTION(action_index);
	struct frame_key key = call_key(m, action);
	if (action->role == ROLE_BYPASS) {
		forget(&frames, TABLE_FRAMES, &key);
		return 0;
	}
	if (action->role == ROLE_END) {
		key = span_key(m, action);
		s64 *open = map_lookup(&open_spans, &key);
		s64 level = open ? (*open)-- : 0;
		if (level == 1)
			forget(&open_spans, TABLE_SPANS, &key);
		key.position = level;
	}
	struct record *frame = map_lookup(&frames, &key);
	if (!frame) {
		count_unpaired(slot, action_index);
		return 0;
	}
	// Other calls pass these exits too, and could meet an abandoned frame.
	if (action->role == ROLE_TAIL_RETURN && frame->envelope.caller != return_address(m, action))
		return 0;
	if (action->role == ROLE_LANDING && frame->envelope.caller != m->registers.word[REGISTER_PC])
		return 0;

	u32 words = (sizeof(*r) + shown_size) / sizeof(u64);
#pragma nounroll
	for (u32 i = 0; i < words; i++)
		((volatile u64 *)r)[i] = ((u64 *)frame)[i];
	forget(&frames, TABLE_FRAMES, &key);
	r->envelope.exit_site = action->site;
	if (action->flags & ACTION_SETTLE_AT_EXIT)
		r->key.exit_layout = action->layout;
	return r->verdict != TRUTH_NO;
}

// Counts the call in the slot's record, once its exit's values have been read.
GLOBAL int finish_call(u32 slot, u32 action_index)
{
	USE_SLOT(slot);
	USE_ACTION(action_index);
	struct event_tally *event = tally_of(action->event);
	if (!event)
		return 0;

	u64 self = time_call(m, r, action);
	int too_fast = (action->flags & (ACTION_TIME | ACTION_INTERNAL)) == ACTION_TIME && r->envelope.duration < slower_ns;
	if (r->verdict == TRUTH_UNKNOWN && !too_fast)
		ADD(event->undecided, 1);
	int shown = 0;
	if (r->verdict == TRUTH_YES && !too_fast) {
		if (action->flags & ACTION_SETTLE_AT_EXIT)
			tally_values(slot, action_index);
		tally_call(slot, action_index, self);
		if (r->envelope.strand != m->strand)
			ADD(event->changed_threads, 1);
		else if (r->clock.epoch != m->clock.epoch)
			ADD(event->lost_clocks, 1);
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
