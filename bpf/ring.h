// The ring that leads to user space.
#pragma once
#include "kernel.h"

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
