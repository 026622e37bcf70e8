// The state of a walk through a Go value, and how it reads and writes.
#pragma once
#include "machine.h"

// internal/backend/gowalk says what each does, and writes the programs.
enum go_code {
	GO_RETURN,
	GO_JUMP,
	GO_JUMP_IF_ZERO,
	GO_FAIL_IF,
	GO_YIELD_PART,
	GO_CALL_FIELD,
	GO_CALL_PART,
	GO_CALL_VALUE,
	GO_CALL_TEXT,
	GO_CALL_SAME,
	GO_OPEN_INTERFACE,
	GO_OPEN_ARRAY,
	GO_OPEN_SLICE,
	GO_OPEN_MAP,
	GO_NEXT_ELEMENT,
	GO_NEXT_ENTRY,
	GO_ENTRY_PART,
	GO_MATCH_INTEGER,
	GO_MATCH_LENGTH,
	GO_MATCH_BYTES,
	GO_PUT_SCALAR,
	GO_PUT_STRING,
	GO_PUT_WORDS,
	GO_PUT_TYPE,
	GO_PUT_COUNT,
	GO_PUT_STATUS,
	GO_OPEN_TEXT,
	GO_CLOSE_TEXT,
	GO_TEXT_LITERAL,
	GO_TEXT_STRING,
	GO_TEXT_DIGIT,
	GO_LOAD_NUMBER,
	GO_SWITCH,
	GO_LOAD_IP,
	GO_IP_OCTET,
	GO_IP_GROUP,
};

enum go_status {
	GO_OK,
	GO_CUT,
	GO_NIL,
	GO_NIL_POINTER,
	GO_UNREADABLE,
	GO_TOO_DEEP,
	GO_UNKNOWN_TYPE,
	GO_NO_TEXT,
	GO_BEING_WRITTEN,
	GO_INCONSISTENT,
	GO_UNFINISHED,
};

struct go_op {
	u32 code, offset, target, size;
	u64 arg;
};

// A frame reads one value, and keeps its place in that value's parts.
struct go_frame {
	// The value's address; if it is held, its first word.
	u64 base;
	// The same for the part that is next.
	u64 part;
	u32 held, part_held;
	u32 return_to;
	enum go_status status;
	// The op that describes an interface's dynamic type.
	u32 type;
	u32 table;
	u64 count, left;
	u64 map, group, next_group, groups_left;
	// The top bit of each byte marks a slot of the group that is yet to be visited.
	u64 full;
	u64 slot;
};

#define GO_FRAMES 8

struct go_walk {
	// The op that is next, or 0 between walks.
	u32 next;
	u32 depth, steps_left;
	// Where the output starts among the record's values, and its bytes.
	u32 start, used, room;
	u32 text_start, text_end;
	u32 types, type_mask;
	u32 ip_gap, unused;
	// The second word that the walk was given, and where the file is loaded.
	u64 second, bias;
	u64 words[5];
	u64 number;
	u8 ip[16];
	struct go_frame frames[GO_FRAMES];
};

TYPED_MAP(go_ops, ARRAY, MMAPABLE, u32, struct go_op);
TYPED_MAP(go_walks, ARRAY, 0, u32, struct go_walk);

const enum go_code *const go_code_type __attribute__((unused));

// Inline, since calls may nest only eight deep, and a read of an absent page takes three.
INLINE long go_read(void *to, u64 size, u64 room, u64 from)
{
	return read_memory(to, size, room, from);
}

#define GO_READ(to, from) go_read(to, sizeof(*(to)), sizeof(*(to)), from)

// Fills w->words. Only a pointer or an interface is ever held.
INLINE long go_load(struct go_walk *w, struct go_frame *f, u64 offset, u64 size)
{
	w->words[0] = f->held ? f->base : 0;
	w->words[1] = w->second;
	return f->held ? 0 : go_read(w->words, size, sizeof(w->words), f->base + offset);
}

INLINE void *go_output(struct go_walk *w, struct record *r, u64 offset)
{
	return r->values + BOUNDED(w->start + offset, values_size);
}

// Writes a whole word, of which size bytes count. The rest must be 0. A walk ends with its room.
INLINE void go_put(struct go_walk *w, struct record *r, u64 word, u32 size)
{
	if (!w->next || w->used + size > w->room) {
		w->next = 0;
		return;
	}
	*(u64 *)go_output(w, r, w->used) = word;
	w->used += size;
}

INLINE u64 go_least(u64 a, u64 b)
{
	return a < b ? a : b;
}
