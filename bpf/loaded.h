// Finds where other files than the probed one lie in the process.
#pragma once
#include "machine.h"

// Where a task keeps its address space, and that the start of its program's code.
// Both are 0 if no value needs them.
SETTING u32 space_offset;
SETTING u32 code_offset;
SETTING u32 finds_files;

// The public part of an element in the dynamic loader's list of files.
struct link_map {
	u64 bias, name, dynamic, next;
};

INLINE u64 program_code(struct machine *m)
{
	u64 space = 0, start = 0;
	if (!space_offset || read_kernel(&space, sizeof(space), current_task() + space_offset) ||
	    read_kernel(&start, sizeof(start), space + code_offset))
		fail(m, OUTCOME_UNREADABLE);
	return start;
}

// Looks at one file of the list; see fetch.FindFile. The top word counts the
// files that may still be looked at.
GLOBAL int find_file(u32 slot, u64 dynamic)
{
	if (!finds_files)
		return NEXT;
	USE_SLOT(slot);
	struct link_map file = {};
	u64 node = WORD(m, 1), mark = 0;
	if (m->failure || !node || !WORD(m, 0) || READ_OBJECT(&file, node)) {
		file.bias = 0;
	} else if (file.dynamic - file.bias != dynamic || READ_OBJECT(&mark, file.bias + WORD(m, 3)) || mark != WORD(m, 2)) {
		WORD(m, 0)--;
		WORD(m, 1) = file.next;
		return AGAIN;
	}
	m->top -= 3;
	WORD(m, 0) = file.bias;
	return NEXT;
}
