// Reads Go values whose shape is known only at a hit: interfaces and maps.
//
// User space turns each of the program's types into a few ops. A walk runs one
// op for each turn of the stack machine, calls the ops of whatever type an
// interface holds, and packs what it finds into one field of the record. It is
// bounded by that field's room, by GO_FRAMES and by a number of steps.
#pragma once
#include "golang_maps.h"
#include "golang_text.h"

SETTING u32 walks_go;

// The code of an op that describes a type holds these.
enum go_type_flag { GO_TYPE_HELD = 1, GO_TYPE_POINTER = 2, GO_TYPE_ERROR = 4 };

enum go_first_word { GO_FIRST_IS_TYPE, GO_FIRST_IS_ITAB, GO_FIRST_IS_ITAB_IF_UNKNOWN };

#define GO_TYPES_PER_BUCKET 8

// Returns the op that describes the type at a link-time address, or 0.
INLINE u32 go_find_type(struct go_walk *w, u64 address)
{
	u32 index = w->types + (address * 0x9e3779b97f4a7c15 >> 32 & w->type_mask);
	struct go_op *op = map_lookup(&go_ops, &index);
	if (!op)
		return 0;
	u32 first = op->target;
#pragma nounroll
	for (u32 i = 0; i < GO_TYPES_PER_BUCKET; i++) {
		index = first + i;
		if (!(op = map_lookup(&go_ops, &index)))
			break;
		if (op->arg == address)
			return first + i;
	}
	return 0;
}

INLINE enum go_status go_open_interface(struct go_walk *w, struct go_frame *f, struct go_op *op)
{
	if (op->size == GO_FIRST_IS_ITAB_IF_UNKNOWN && f->status != GO_UNKNOWN_TYPE)
		return f->status;
	f->type = 0;
	if (go_load(w, f, op->offset, 2 * sizeof(u64)))
		return GO_UNREADABLE;
	f->part = w->words[1];
	if (!w->words[0])
		return GO_NIL;
	if (op->size != GO_FIRST_IS_TYPE && GO_READ(&w->words[0], w->words[0] + sizeof(u64)))
		return GO_UNREADABLE;
	f->type = go_find_type(w, w->words[0] - w->bias);
	return f->type ? GO_OK : GO_UNKNOWN_TYPE;
}

INLINE void go_enter(struct go_walk *w, u32 program, u64 base, u32 held)
{
	struct go_frame *callee = &w->frames[++w->depth % GO_FRAMES];
	callee->base = base;
	callee->held = held;
	callee->return_to = w->next;
	w->next = program;
}

// A call for a value starts with a status in the output.
INLINE void go_call(struct go_walk *w, struct record *r, struct go_frame *f, struct go_op *op, struct go_op *type)
{
	int too_deep = w->depth + 1 >= GO_FRAMES;
	u64 base = f->part;
	u32 program = op->target, held = f->part_held;

	if (op->code == GO_CALL_FIELD || op->code == GO_CALL_SAME) {
		base = f->base + (f->held ? 0 : op->offset);
		held = f->held;
	} else if (op->code == GO_CALL_VALUE) {
		program = type->target;
		held = type->code & GO_TYPE_HELD;
	} else if (op->code == GO_CALL_TEXT) {
		// The op's own target is the text of nil.
		if (f->status != GO_NIL)
			program = type->offset;
		f->status = GO_OK;
		held = 0;
	}
	if (op->code < GO_CALL_TEXT)
		go_put(w, r, too_deep ? GO_TOO_DEEP : GO_OK, 1);
	else if (too_deep || !program)
		return go_end_text(w, GO_NO_TEXT);
	if (w->next && !too_deep)
		go_enter(w, program, base, held);
}

INLINE void go_open_sequence(struct go_walk *w, struct go_frame *f, struct go_op *op)
{
	f->status = GO_OK;
	f->next_group = f->base;
	f->count = op->arg;
	f->part_held = f->held;
	if (op->code == GO_OPEN_SLICE) {
		if (go_load(w, f, 0, 3 * sizeof(u64)))
			f->status = GO_UNREADABLE;
		else if (w->words[1] > w->words[2])
			f->status = GO_INCONSISTENT;
		f->next_group = w->words[0];
		f->count = w->words[1];
	}
	f->left = go_least(f->count, op->size);
}

INLINE void go_put_string(struct go_walk *w, struct record *r, struct go_frame *f, struct go_op *op)
{
	const u32 header = sizeof(u32);
	enum go_status status = GO_UNREADABLE;
	u64 fits = 0, at = w->used;

	go_put(w, r, 0, header);
	if (!w->next)
		return;
	if (!go_load(w, f, op->offset, 2 * sizeof(u64))) {
		fits = go_least(go_least(w->words[1], op->size), w->room - w->used);
		status = fits < w->words[1] ? GO_CUT : GO_OK;
	}
	if (fits && go_read(go_output(w, r, w->used), fits, read_limit, w->words[0])) {
		status = GO_UNREADABLE;
		fits = 0;
	}
	*(u32 *)go_output(w, r, at) = status | fits << 8;
	w->used += fits;
}

// Writes a status, and if that is GO_OK, a word.
INLINE void go_put_op(struct go_walk *w, struct record *r, struct go_frame *f, struct go_op *op, struct go_op *type)
{
	enum go_status status = f->status;
	u64 word = f->count;
	u32 size = sizeof(u64);

	switch (op->code) {
	case GO_PUT_STRING:
		return go_put_string(w, r, f, op);
	case GO_PUT_WORDS:
		go_put(w, r, f->base, size);
		return go_put(w, r, op->size ? w->second : 0, size);
	case GO_PUT_STATUS:
		return go_put(w, r, status, 1);
	case GO_PUT_SCALAR:
		status = go_load(w, f, op->offset, op->size) ? GO_UNREADABLE : GO_OK;
		word = w->words[0];
		size = op->size;
		break;
	case GO_PUT_TYPE:
		word = type->size;
		size = sizeof(u32);
		if (status == GO_OK && type->code & GO_TYPE_POINTER && !f->part)
			status = GO_NIL_POINTER;
	}
	go_put(w, r, status, 1);
	if (status == GO_OK || status == GO_NIL_POINTER)
		go_put(w, r, word, size);
	if (status != GO_OK && op->target && w->next)
		w->next = op->target;
}

INLINE void go_run(struct machine *m, struct record *r, struct go_walk *w, struct go_op *op)
{
	struct go_frame *f = &w->frames[w->depth % GO_FRAMES];
	// Op 0 stands in where the frame has no type.
	u32 index = f->type;
	struct go_op *type = map_lookup(&go_ops, &index);
	if (!type)
		return;

	switch (op->code) {
	case GO_RETURN:
		w->next = w->depth-- ? f->return_to : 0;
		break;
	case GO_JUMP_IF_ZERO:
		if (go_load(w, f, op->offset, sizeof(u64)))
			go_end_text(w, GO_UNREADABLE);
		else if (!w->words[0])
			w->next = op->target;
		break;
	case GO_JUMP:
		w->next = op->target;
		break;
	case GO_FAIL_IF:
		if (f->status == op->size)
			fail(m, op->arg);
		break;
	case GO_YIELD_PART:
		w->number = f->part;
		w->next = 0;
		break;
	case GO_CALL_FIELD ... GO_CALL_SAME:
		go_call(w, r, f, op, type);
		break;
	case GO_OPEN_INTERFACE:
		f->status = go_open_interface(w, f, op);
		break;
	case GO_OPEN_ARRAY:
	case GO_OPEN_SLICE:
		go_open_sequence(w, f, op);
		break;
	case GO_OPEN_MAP:
		go_open_map(w, f, op);
		break;
	case GO_NEXT_ELEMENT:
		if (!f->left--)
			w->next = op->target;
		f->part = f->next_group;
		f->next_group += op->arg;
		break;
	case GO_NEXT_ENTRY:
		go_next_entry(w, f, op);
		break;
	case GO_ENTRY_PART:
		f->part = f->group + op->offset + f->slot * op->size;
		f->part_held = 0;
		// A part that cannot be reached shows as unreadable.
		if (op->arg && GO_READ(&f->part, f->part))
			f->part = 0;
		break;
	case GO_MATCH_INTEGER ... GO_MATCH_BYTES:
		if (!go_key_matches(w, f, op))
			w->next = op->target;
		break;
	case GO_PUT_SCALAR ... GO_PUT_STATUS:
		go_put_op(w, r, f, op, type);
		break;
	default:
		if (op->code == GO_OPEN_TEXT && op->target && !(type->code & GO_TYPE_ERROR))
			w->next = op->target;
		else
			go_text_op(w, r, f, op);
	}
}

// The first op of a walk holds its settings.
INLINE void go_begin(struct machine *m, struct go_walk *w, struct go_op *settings, u32 offset, u32 first)
{
	w->next = first + 1;
	w->depth = w->used = 0;
	w->start = offset + sizeof(struct field);
	w->room = settings->offset;
	w->types = settings->target;
	w->type_mask = settings->size;
	w->steps_left = settings->arg;
	w->frames[0].base = WORD(m, 2);
	w->frames[0].held = settings->code;
	w->frames[0].type = 0;
	w->frames[0].status = GO_OK;
	w->second = WORD(m, 1);
	w->bias = WORD(m, 0);
}

// Replaces two words and the load bias by the bytes written; in a walk that
// has no room, by the address that it found.
GLOBAL int walk_go(u32 slot, u32 offset, u32 first)
{
	if (!walks_go)
		return NEXT;
	USE_SLOT(slot);
	struct go_walk *w = map_lookup(&go_walks, &slot_key);
	u32 index = first;
	struct go_op *settings = map_lookup(&go_ops, &index);
	if (!w || !settings)
		return NEXT;

	if (!w->next)
		go_begin(m, w, settings, offset, first);
	index = w->next++;
	struct go_op *op = map_lookup(&go_ops, &index);
	if (op && !m->failure)
		go_run(m, r, w, op);
	if (w->next && !m->failure && --w->steps_left)
		return AGAIN;
	if (w->next)
		fail(m, settings->arg >> 32);
	w->next = 0;
	m->top -= 2;
	WORD(m, 0) = w->room ? w->used : w->number;
	return NEXT;
}
