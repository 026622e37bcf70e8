// Reads the target's memory.
#pragma once
#include "work.h"

SETTING u32 may_sleep;

#define MAX_STRING_PAGES 6

// Waits for a page that the target has not touched, or that the kernel is moving.
INLINE long read_memory(void *to, u64 size, u64 room, u64 from)
{
	if (!read_user(to, BOUNDED(size, room), from))
		return 0;
	return may_sleep && from >= PAGE_SIZE ? read_user_sleeping(to, BOUNDED(size, room), from) : -1;
}

#define READ_OBJECT(to, from) read_memory(to, sizeof(*(to)), sizeof(*(to)), from)

// Brings in one page after another, so that none past the string's end is touched.
INLINE long read_string(void *to, u64 size, u64 from)
{
	long length = read_user_string(to, BOUNDED(size, read_limit), from);
	if (!may_sleep || from < PAGE_SIZE)
		return length;
#pragma nounroll
	for (u64 page = 0; length < 0 && page < MAX_STRING_PAGES; page++) {
		if (read_user_sleeping(to, 1, page ? (from & -PAGE_SIZE) + page * PAGE_SIZE : from))
			break;
		length = read_user_string(to, BOUNDED(size, read_limit), from);
	}
	return length;
}
