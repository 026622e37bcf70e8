// Reads the target's memory.
//
// A page that is not mapped yet, or that the kernel is moving, is waited for. But
// some pages come from a process, through userfaultfd or a FUSE file system, and
// that may be the very thread that the probe has stopped, or one that waits for
// it. So before any wait, the mapping is asked where its pages come from.
#pragma once
#include "work.h"

SETTING u32 may_sleep;
// Where the kernel keeps the end of a mapping, its userfaultfd (0 if it has no
// such thing) and its file, and the way from there to the kind of file system.
SETTING u32 mapping_end_offset;
SETTING u32 userfault_offset;
SETTING u32 file_offset;
SETTING u32 inode_offset;
SETTING u32 file_system_offset;
SETTING u32 magic_offset;

#define MAX_STRING_PAGES 6
// One for each mapping that a read spans, and for each time that the mappings are
// locked. Beside a thread that does nothing but map memory, nine in ten find them so.
#define MAX_LOOKUPS 256
#define FUSE_MAGIC 0x65735546
#define EBUSY 16

// The results of a read that has failed.
#define READ_FAILED -1
#define READ_WITHHELD -11

enum page_source { FROM_NOWHERE, FROM_KERNEL, FROM_USERFAULT, FROM_FUSE };
#define MAPPINGS_LOCKED (FROM_FUSE + 1)

struct mapping {
	u64 end, userfault;
	// The file system, if it is FUSE.
	u64 fuse;
};

INLINE u64 kernel_word(u64 address)
{
	u64 word;
	read_kernel(&word, sizeof(word), address);
	return word;
}

static long describe_mapping(void *task, u64 area, struct mapping *mapping)
{
	mapping->end = kernel_word(area + mapping_end_offset);
	mapping->userfault = userfault_offset ? kernel_word(area + userfault_offset) : 0;
	u64 inode = kernel_word(kernel_word(area + file_offset) + inode_offset);
	u64 file_system = kernel_word(inode + file_system_offset);
	mapping->fuse = kernel_word(file_system + magic_offset) == FUSE_MAGIC ? file_system : 0;
	return 0;
}

// Returns the end of the mapping at address, with its page_source in the low bits.
//
// A FUSE file system that the probed code itself comes from counts as the kernel:
// its server cannot depend on a thread that needs it for any next instruction.
//
// It is global since Linux 6.12 cannot verify a callback that is within a loop.
GLOBAL u64 look_up_mapping(u64 address)
{
	if (!may_sleep)
		return FROM_NOWHERE;
	void *task = current_task_typed();
	u64 code = kernel_word((u64)task_registers(task) + REGISTER_PC * sizeof(u64));
	struct mapping mapping = {}, of_code = {};
	long error = find_mapping(task, address, describe_mapping, &mapping, 0);
	if (!error && mapping.fuse)
		error = find_mapping(task, code, describe_mapping, &of_code, 0);
	if (error == -EBUSY) {
		// The search never waits for the lock, but this read does.
		read_task(&mapping.end, 1, code, task, 0);
		return MAPPINGS_LOCKED;
	}
	if (error)
		return FROM_NOWHERE;
	if (mapping.fuse != of_code.fuse)
		return FROM_FUSE;
	return mapping.end | (mapping.userfault ? FROM_USERFAULT : FROM_KERNEL);
}

GLOBAL enum page_source source_of(u64 address, u64 size)
{
	if (!may_sleep)
		return FROM_NOWHERE;
	// In memory, so that the verifier follows one path for all their values.
	volatile struct {
		u64 next, end, userfault;
	} seen = { .next = address, .end = address + size };
#pragma nounroll
	for (int i = 0; i < MAX_LOOKUPS; i++) {
		u64 found = look_up_mapping(seen.next);
		if (found == MAPPINGS_LOCKED)
			continue;
		if (found < PAGE_SIZE)
			return found;
		seen.next = found & -PAGE_SIZE;
		seen.userfault |= found & FROM_USERFAULT;
		if (seen.next >= seen.end)
			return seen.userfault ? FROM_USERFAULT : FROM_KERNEL;
	}
	return FROM_NOWHERE;
}

// Leaves zeros if it fails, given that a plain read has just failed.
INLINE long read_absent(void *to, u64 size, u64 room, u64 from)
{
	if (!may_sleep || from < PAGE_SIZE)
		return READ_FAILED;
	enum page_source source = source_of(from, size);
	if (source == FROM_KERNEL)
		return read_user_sleeping(to, BOUNDED(size, room), from) ? READ_FAILED : 0;
	// A debugger's way of reading waits for the kernel, but never for a userfaultfd.
	if (source == FROM_USERFAULT)
		return read_task(to, BOUNDED(size, room), from, current_task_typed(), 0) ? READ_WITHHELD : 0;
	return source == FROM_FUSE ? READ_WITHHELD : READ_FAILED;
}

INLINE long read_memory(void *to, u64 size, u64 room, u64 from)
{
	return read_user(to, BOUNDED(size, room), from) ? read_absent(to, size, room, from) : 0;
}

#define READ_OBJECT(to, from) read_memory(to, sizeof(*(to)), sizeof(*(to)), from)

// Brings in one page after another, so that none past the string's end is touched.
INLINE long read_string(void *to, u64 size, u64 from)
{
	long length = read_user_string(to, BOUNDED(size, read_limit), from);
#pragma nounroll
	for (u64 page = 0; length < 0 && page < MAX_STRING_PAGES; page++) {
		u64 address = page ? (from & -PAGE_SIZE) + page * PAGE_SIZE : from;
		long error = read_memory(to, 1, 1, address);
		if (error)
			return error;
		length = read_user_string(to, BOUNDED(size, read_limit), from);
	}
	return length;
}
