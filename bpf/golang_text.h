// Writes what the Error method of a known Go type would return. The status of
// the first frame says whether that text is whole.
#pragma once
#include "golang_walk.h"

// Goes back to the op after the one that asked for the text.
INLINE void go_end_text(struct go_walk *w, enum go_status why)
{
	w->frames[0].status = why;
	if (w->depth)
		w->next = w->frames[1].return_to;
	w->depth = 0;
}

INLINE void go_put_text(struct go_walk *w, struct record *r, u64 bytes, u32 size)
{
	u32 fits = go_least(size, w->text_end - w->used);
	go_put(w, r, bytes, fits);
	if (fits < size)
		go_end_text(w, GO_CUT);
}

INLINE void go_text_string(struct go_walk *w, struct record *r, struct go_frame *f, struct go_op *op)
{
	if (go_load(w, f, op->offset, 2 * sizeof(u64)))
		return go_end_text(w, GO_UNREADABLE);
	u64 fits = go_least(w->words[1], w->text_end - w->used);
	if (fits && go_read(go_output(w, r, w->used), fits, read_limit, w->words[0]))
		return go_end_text(w, GO_UNREADABLE);
	w->used += fits;
	if (fits < w->words[1])
		go_end_text(w, GO_CUT);
}

// Finds the first longest run of two or more groups of zeros, which IPv6 writes as "::".
INLINE u32 go_ip_gap(struct go_walk *w)
{
	u32 runs = 0, length = 1;
#pragma unroll
	for (int i = 0; i < 8; i++)
		runs |= ((w->ip[2 * i] | w->ip[2 * i + 1]) - 1u) >> 31 << i;
#pragma nounroll
	for (; length < 8 && (runs & runs >> 1); length++)
		runs &= runs >> 1;
	return length < 2 ? 0 : (runs & -runs) * ((1 << length) - 1);
}

// Goes on to the ops for IPv6, or jumps to those for IPv4 or for no address.
INLINE void go_load_ip(struct go_walk *w, struct go_frame *f, struct go_op *op)
{
	const u64 mapped_ipv4 = 0xffff0000;
	u64 *halves = (u64 *)w->ip;

	if (go_load(w, f, op->offset, 2 * sizeof(u64)))
		return go_end_text(w, GO_UNREADABLE);
	if (!w->words[1]) {
		w->next = op->size;
		return;
	}
	halves[0] = 0;
	halves[1] = mapped_ipv4;
	if (w->words[1] != 4 && w->words[1] != 16)
		return go_end_text(w, GO_NO_TEXT);
	if (w->words[1] == 4 ? go_read(w->ip + 12, 4, 4, w->words[0]) : GO_READ(&w->ip, w->words[0]))
		return go_end_text(w, GO_UNREADABLE);
	if (!halves[0] && (u32)halves[1] == mapped_ipv4)
		w->next = op->target;
	else
		w->ip_gap = go_ip_gap(w);
}

// Returns the colons that come before a group. One in the gap has no digits.
INLINE u32 go_ip_group(struct go_walk *w, struct go_op *op)
{
	u32 group = op->offset & 7, gap = w->ip_gap;
	w->number = w->ip[2 * group] << 8 | w->ip[2 * group + 1];
	if (!(gap >> group & 1))
		return group != 0;
	w->next = op->target;
	return !(gap << 1 >> group & 1) + (group == 7);
}

INLINE void go_text_op(struct go_walk *w, struct record *r, struct go_frame *f, struct go_op *op)
{
	u64 bytes = op->arg, size = op->size;

	switch (op->code) {
	case GO_OPEN_TEXT:
		// The target is set where the text is one part of the output, after a header.
		if (op->target)
			go_put(w, r, GO_UNFINISHED, sizeof(u32));
		w->text_start = w->used;
		w->text_end = go_least(w->used + size, w->room);
		return;
	case GO_CLOSE_TEXT:
		*(u32 *)go_output(w, r, w->text_start - sizeof(u32)) = f->status | (w->used - w->text_start) << 8;
		if (op->target && f->status <= GO_CUT)
			w->next = op->target;
		return;
	case GO_TEXT_STRING:
		return go_text_string(w, r, f, op);
	case GO_LOAD_NUMBER:
		if (go_load(w, f, op->offset, sizeof(u64)))
			go_end_text(w, GO_UNREADABLE);
		else if (w->words[0] >= op->arg)
			go_end_text(w, GO_NO_TEXT);
		w->number = w->words[0];
		return;
	case GO_SWITCH:
		w->next += go_least(w->number, size);
		return;
	case GO_LOAD_IP:
		return go_load_ip(w, f, op);
	case GO_IP_OCTET:
		w->number = w->ip[op->offset & 15];
		return;
	case GO_IP_GROUP:
		size = go_ip_group(w, op);
		bytes = (':' << 8 | ':') >> 8 * (2 - size);
		break;
	case GO_TEXT_DIGIT:
		if (w->number < op->arg && op->arg > 1)
			return;
		bytes = w->number / op->arg % size;
		bytes += bytes < 10 ? '0' : 'a' - 10;
		size = 1;
	}
	go_put_text(w, r, bytes, size);
}
