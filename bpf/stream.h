// Sends records to user space.
#pragma once
#include "ring.h"
#include "scope.h"
#include "stack.h"
#include "tally.h"
#include "work.h"

SETTING u32 sample_one_in;
// If set, only one event is streamed: the one before this number.
SETTING u32 on_request;
volatile u32 requested_event;

GLOBAL int send_record(u32 slot)
{
	USE_SLOT(slot);
	struct task_ids ids = visible_ids();
	r->envelope.pid = ids.pid;
	r->envelope.tid = ids.tid;
	r->envelope.slot = slot;
	current_comm(r->envelope.comm, sizeof(r->envelope.comm));

	u64 used = r->used;
	OPAQUE(used);
	if (used > shown_size)
		return -1;
	return send(&r->envelope, sizeof(r->envelope) + sizeof(r->key) + used);
}

// Returns 0 if the record was left out on purpose.
// Inline, since calls may nest only eight deep on most kernels.
INLINE int stream(u32 slot, u32 event_number, u64 self_ns)
{
	struct event_tally *event = tally_of(event_number);
	if (!event || (on_request && requested_event != event_number + 1))
		return 0;
	if (sample_one_in > 1) {
		struct event_tally *shared = map_lookup(&tallies, &event_number);
		if (!shared)
			return 0;
		u64 seen = shared->candidates;
		ADD(shared->candidates, 1);
		if (seen % sample_one_in)
			return 0;
	}
	ADD(event->streamed, 1);
	if ((stack_pages && send_timed_stack(slot, self_ns)) || send_record(slot))
		ADD(event->lost, 1);
	return 1;
}
