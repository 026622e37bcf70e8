// The stack machine that reads values and decides conditions. User space has
// settled every location; each site has its own short list of steps.
#pragma once
#include "entries.h"
#include "golang.h"
#include "loaded.h"
#include "machine.h"
#include "scope.h"
#include "tally.h"
#include "texts.h"

INLINE u64 produce(struct machine *m, struct record *r, struct step *step)
{
	u64 word = 0, index = step->arg;
	struct field *field;
	struct task_ids ids;

	switch (step->op) {
	case OP_REGISTER:
		return m->registers.word[BOUNDED(index, REGISTER_COUNT - 1)];
	case OP_THREAD_POINTER:
		if (!thread_pointer_offset || read_kernel(&word, sizeof(word), current_task() + thread_pointer_offset) || !word)
			fail(m, OUTCOME_UNREADABLE);
		return word;
	case OP_PROGRAM_CODE:
		return program_code(m);
	case OP_PROCESS_ID:
	case OP_THREAD_ID:
		ids = visible_ids();
		if (!ids.pid)
			fail(m, OUTCOME_FOREIGN_NAMESPACE);
		return step->op == OP_PROCESS_ID ? ids.pid : ids.tid;
	case OP_PICK:
		return WORD(m, index);
	case OP_FIELD:
	case OP_TEXT_LENGTH:
	case OP_WAS_CUT:
		field = field_at(r, step->offset);
		// The argument is the worst outcome that will do.
		if (field->outcome > index)
			fail(m, field->outcome);
		if (step->op == OP_WAS_CUT)
			return field->outcome == OUTCOME_CUT;
		return step->op == OP_FIELD ? field->data[0] : field->length;
	case OP_FACT:
		return r->facts >> (2 * index) & TRUTH_YES;
	default:
		return step->arg;
	}
}

INLINE void rearrange(struct machine *m, struct record *r, struct step *step)
{
	u64 top = WORD(m, 0), unused_bits = 64 - step->arg, word = 0;

	switch (step->op) {
	case OP_LOAD:
		if (!m->failure)
			check_read(m, read_memory(&word, step->arg, sizeof(word), top), top);
		break;
	case OP_SIGN_EXTEND:
		word = (s64)(top << unused_bits) >> unused_bits;
		break;
	case OP_ZERO_EXTEND:
		word = top << unused_bits >> unused_bits;
		break;
	case OP_TEXT_WORD:
		word = field_at(r, step->offset + top)->data[0];
		break;
	case OP_SWAP:
		word = WORD(m, 1);
		WORD(m, 1) = top;
		break;
	case OP_SELECT:
		word = WORD(m, top ? 2 : 1);
		m->top -= 2;
		break;
	default:
		if (step->op == OP_REQUIRE && !top)
			fail(m, OUTCOME_REQUIRED + step->arg);
		m->top--;
		return;
	}
	WORD(m, 0) = word;
}

INLINE u64 magnitude(s64 n)
{
	return n < 0 ? -n : n;
}

INLINE u64 join(struct machine *m, enum op op, u64 a, u64 b)
{
	if (op >= OP_DIVIDE_SIGNED && op <= OP_MODULO_UNSIGNED && !b)
		fail(m, OUTCOME_DIVISION);
	switch (op) {
	case OP_ADD:
		return a + b;
	case OP_SUBTRACT:
		return a - b;
	case OP_MULTIPLY:
		return a * b;
	case OP_DIVIDE_SIGNED:
		return (s64)(a ^ b) < 0 ? -(magnitude(a) / magnitude(b)) : magnitude(a) / magnitude(b);
	case OP_DIVIDE_UNSIGNED:
		return a / b;
	case OP_MODULO_UNSIGNED:
		return a % b;
	case OP_AND:
		return a & b;
	case OP_OR:
		return a | b;
	case OP_XOR:
		return a ^ b;
	case OP_SHIFT_LEFT:
		return b < 64 ? a << b : 0;
	case OP_SHIFT_RIGHT:
		return b < 64 ? a >> b : 0;
	case OP_SHIFT_RIGHT_SIGNED:
		return (s64)a >> (b < 64 ? b : 63);
	case OP_EQUAL:
		return a == b;
	case OP_LESS_SIGNED:
		return (s64)a < (s64)b;
	default:
		return a < b;
	}
}

GLOBAL int store(u32 slot, u32 index)
{
	USE_SLOT(slot);
	struct step *step = map_lookup(&steps, &index);
	if (!step)
		return 0;

	struct field *field = field_at(r, step->offset);
	u64 length = sizeof(u64);
	if (m->failure > OUTCOME_CUT || (m->failure && step->op != OP_STORE_WALKED)) {
		length = 0;
	} else if (step->op == OP_STORE) {
		field->data[0] = WORD(m, 0);
	} else if (walks_go && step->op == OP_STORE_WALKED) {
		length = WORD(m, 0);
	} else if (step->op == OP_STORE_COMM) {
		u8 *comm = (u8 *)field->data;
		current_comm(comm, sizeof(r->envelope.comm));
#pragma nounroll
		for (length = 0; length < sizeof(r->envelope.comm) - 1 && comm[length];)
			length++;
	} else {
		length = store_text(m, field, step);
	}
	field->outcome = m->failure;
	field->length = m->failure > OUTCOME_CUT ? 0 : length;
	u32 end = step->offset + sizeof(*field) + field->length;
	if (step->offset < shown_size && end > r->used)
		r->used = end;
	return 0;
}

INLINE void conclude(struct machine *m, struct record *r, struct step *step)
{
	u64 top = WORD(m, 0), shift = 2 * step->arg;

	if (m->failure)
		return;
	switch (step->op) {
	case OP_SET_FACT:
		r->facts = (r->facts & ~((u64)TRUTH_YES << shift)) | (u64)(top ? TRUTH_YES : TRUTH_NO) << shift;
		break;
	case OP_SET_VERDICT:
		r->verdict = top;
		break;
	case OP_SET_BUCKET:
		// The argument says whether the value is signed.
		r->bucket = step->arg && (s64)top < 0 ? -bucket_of(-top) : bucket_of(top);
		break;
	default:
		r->weight = top;
	}
}

INLINE int skip(struct machine *m, struct record *r, struct step *step)
{
	struct field *field = field_at(r, step->offset);
	u64 member = (u64)step->arg >> 32, past = NEXT + (u32)step->arg, top = WORD(m, 0);

	if (step->op == OP_SKIP)
		return past;
	if (step->op == OP_SKIP_UNLESS) {
		m->top--;
		return top ? NEXT : past;
	}
	if (field->outcome || (step->op == OP_SKIP_UNLESS_WITHIN ? member >= field->data[0] : member != field->data[0]))
		return past;
	return NEXT;
}

GLOBAL int run_step(u32 slot, u32 index)
{
	USE_SLOT(slot);
	u32 key = index;
	struct step *step = map_lookup(&steps, &key);
	if (!step)
		return NEXT;

	if (step->op < OP_LOAD) {
		u64 word = produce(m, r, step);
		m->top++;
		WORD(m, 0) = word;
	} else if (step->op < OP_ADD) {
		rearrange(m, r, step);
	} else if (step->op < OP_STORE) {
		u64 word = join(m, step->op, WORD(m, 1), WORD(m, 0));
		m->top--;
		WORD(m, 0) = word;
	} else if (step->op < OP_AT_ENTRY) {
		if (step->op < OP_SET_FACT)
			store(slot, index);
		else
			conclude(m, r, step);
		m->failure = OUTCOME_WHOLE;
	} else if (step->op == OP_AT_ENTRY) {
		if (has_entries)
			recall_entry(slot, step->arg);
	} else if (step->op < OP_MATCH) {
		if (has_skips)
			return skip(m, r, step);
	} else if (has_patterns && step->op == OP_MATCH) {
		return match_text(slot, step->offset, step->arg);
	} else if (compares_texts && step->op == OP_SAME_TEXT) {
		return same_text(slot, step->offset, step->arg);
	} else if (finds_files && step->op == OP_FIND_FILE) {
		return find_file(slot, step->arg);
	} else if (walks_go && step->op == OP_WALK_GO) {
		return walk_go(slot, step->offset, step->arg);
	}
	return NEXT;
}

#define STEPS_PER_BATCH 64
#define MAX_BATCHES 1024

// The most steps that any site runs, repeats included.
SETTING u32 most_steps;

// Returns the step that is next.
GLOBAL int run_batch(u32 slot, u32 next, u32 end)
{
#pragma nounroll
	for (u32 i = 0; i < STEPS_PER_BATCH && i < most_steps && next < end; i++)
		next += run_step(slot, next);
	return next;
}

// Inline, since calls may nest only eight deep on most kernels.
INLINE int run_steps(u32 slot, u32 first, u32 count)
{
	u32 next = first, end = first + count;
#pragma nounroll
	for (u32 done = 0; done < MAX_BATCHES * STEPS_PER_BATCH && done < most_steps && next < end; done += STEPS_PER_BATCH)
		next = run_batch(slot, next, end);
	return 0;
}
