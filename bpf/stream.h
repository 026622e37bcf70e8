// Sends records to user space.
#pragma once
#include "scope.h"
#include "tally.h"
#include "work.h"

SETTING u32 sample_one_in;
SETTING u64 wake_at;

MAP(ring, RINGBUF, 0, 0, 0);

#define RING_UNREAD 0
#define RING_NO_WAKEUP 1
#define RING_WAKEUP 2

// The reader polls, since a wake-up costs the target more than the record does.
// Only the record that takes the ring past wake_at hurries it.
INLINE long send(void *data, u64 size)
{
	u64 unread = ring_query(&ring, RING_UNREAD);
	return ring_output(&ring, data, size, unread < wake_at && unread + 2 * size >= wake_at ? RING_WAKEUP : RING_NO_WAKEUP);
}

GLOBAL int send_record(u32 slot)
{
	USE_SLOT(slot);
	struct task_ids ids = visible_ids();
	r->envelope.pid = ids.pid;
	r->envelope.tid = ids.tid;
	current_comm(r->envelope.comm, sizeof(r->envelope.comm));

	u64 used = r->used;
	OPAQUE(used);
	if (used > shown_size)
		return -1;
	return send(&r->envelope, sizeof(r->envelope) + sizeof(r->key) + used);
}

GLOBAL int stream(u32 slot, u32 event_number)
{
	struct event_tally *event = tally_of(event_number);
	if (!event)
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
	if (send_record(slot))
		ADD(event->lost, 1);
	return 0;
}
