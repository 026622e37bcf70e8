// Visits the entries of a Go map, of either layout. User space has checked the
// structs below against the program's own descriptors.
#pragma once
#include "golang_walk.h"

// runtime.hmap, up to Go 1.23.
struct go_bucket_map {
	u64 count;
	u8 flags, log_buckets;
	u64 buckets, old_buckets;
};
#define GO_MAP_WRITING 4
#define GO_MAP_SAME_SIZE 8

// internal/runtime/maps.Map and its table.
struct go_swiss_map {
	u64 count, seed, directory, tables;
	u8 depth, shift, writing;
};
struct go_swiss_table {
	u64 counts, index, groups, group_mask;
};

#define EACH_BYTE 0x0101010101010101ull

INLINE long go_load_header(struct go_walk *w, struct go_frame *f)
{
	return go_read(w->words, sizeof(struct go_swiss_map), sizeof(w->words), f->map);
}

INLINE void go_open_map(struct go_walk *w, struct go_frame *f, struct go_op *op)
{
	struct go_swiss_map *swiss = (void *)w->words;
	struct go_bucket_map *old = (void *)w->words;

	f->count = f->left = f->full = f->groups_left = f->group = f->table = 0;
	f->status = GO_UNREADABLE;
	if (go_load(w, f, 0, sizeof(u64)))
		return;
	f->map = w->words[0];
	if (!f->map)
		f->status = GO_NIL;
	if (!f->map || go_load_header(w, f))
		return;
	f->status = (op->offset ? swiss->writing : old->flags & GO_MAP_WRITING) ? GO_BEING_WRITTEN : GO_OK;
	if (f->status == GO_OK)
		f->count = w->words[0];
	f->left = go_least(f->count, op->size);
}

// A map that is growing has the entries that have not moved yet in its old buckets.
INLINE enum go_status go_next_buckets(struct go_walk *w, struct go_frame *f, u32 table)
{
	struct go_bucket_map *map = (void *)w->words;
	if (table > 1 || (table && !map->old_buckets))
		return GO_INCONSISTENT;
	f->next_group = table ? map->old_buckets : map->buckets;
	f->groups_left = 1ull << (map->log_buckets & 63) >> (table && !(map->flags & GO_MAP_SAME_SIZE));
	return GO_OK;
}

// A small map has one group in place of a directory. A directory may list a table several times.
INLINE enum go_status go_next_table(struct go_walk *w, struct go_frame *f, u32 index)
{
	struct go_swiss_map *map = (void *)w->words;
	struct go_swiss_table *table = (void *)w->words;
	if (!map->tables && !index) {
		f->next_group = map->directory;
		f->groups_left = 1;
		return GO_OK;
	}
	if (index >= map->tables)
		return GO_INCONSISTENT;
	if (GO_READ(&f->next_group, map->directory + sizeof(u64) * index) || GO_READ(table, f->next_group))
		return GO_UNREADABLE;
	f->next_group = table->groups;
	f->groups_left = table->index == index ? table->group_mask + 1 : 0;
	return GO_OK;
}

INLINE enum go_status go_next_group(struct go_walk *w, struct go_frame *f, int swiss, u64 size)
{
	// A bucket ends in a pointer to its overflow.
	if (swiss || !f->group)
		f->group = 0;
	else if (GO_READ(&f->group, f->group + size - sizeof(u64)))
		return GO_UNREADABLE;
	if (!f->group && !f->groups_left) {
		if (go_load_header(w, f))
			return GO_UNREADABLE;
		return swiss ? go_next_table(w, f, f->table++) : go_next_buckets(w, f, f->table++);
	}
	if (!f->group) {
		f->group = f->next_group;
		f->next_group += size;
		f->groups_left--;
	}
	if (GO_READ(&f->full, f->group))
		return GO_UNREADABLE;
	// A slot is in use if its byte is below 128; in a bucket, if it is at least 5.
	u64 control = f->full;
	f->full = (swiss ? ~control : ((control & 127 * EACH_BYTE) + (128 - 5) * EACH_BYTE) | control) & 128 * EACH_BYTE;
	return GO_OK;
}

INLINE void go_next_entry(struct go_walk *w, struct go_frame *f, struct go_op *op)
{
	if (!f->left || f->status != GO_OK) {
		if (f->status == GO_OK && f->count > op->size)
			f->status = GO_CUT;
		w->next = op->target;
	} else if (f->full) {
		// The product has the index of the lowest marked byte in its highest.
		f->slot = ((f->full & -f->full) >> 7) * 0x0001020304050607 >> 56;
		f->full &= f->full - 1;
		f->left--;
	} else {
		f->status = go_next_group(w, f, op->offset, op->arg);
		w->next--;
	}
}

// Reports whether the key that is the frame's part passes one test.
INLINE int go_key_matches(struct go_walk *w, struct go_frame *f, struct go_op *op)
{
	u64 from = f->part, size = op->size, wanted = w->second;
	if (op->code == GO_MATCH_LENGTH) {
		size = 2 * sizeof(u64);
	} else if (op->code == GO_MATCH_BYTES) {
		from = w->number + op->offset;
		wanted = op->arg;
	}
	w->words[0] = 0;
	if (go_read(w->words, size, sizeof(w->words), from)) {
		f->status = GO_UNREADABLE;
		return 0;
	}
	if (op->code == GO_MATCH_LENGTH) {
		w->number = w->words[0];
		return w->words[1] == op->arg;
	}
	// The offset of an integer's test is the number of bits to extend its sign by.
	u64 shift = op->code == GO_MATCH_INTEGER ? op->offset & 63 : 0;
	return (s64)(w->words[0] << shift) >> shift == wanted;
}
