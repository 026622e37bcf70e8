// The stack machine that reads values and decides conditions. User space has
// settled every location; each site has its own short list of steps.
#pragma once
#include "entries.h"
#include "scope.h"
#include "tally.h"
#include "work.h"

enum op {
	// These push a word.
	OP_CONST,
	OP_REGISTER,
	OP_THREAD_POINTER,
	OP_PROCESS_ID,
	OP_THREAD_ID,
	OP_PICK,
	OP_FIELD,
	OP_TEXT_LENGTH,
	OP_WAS_CUT,
	OP_FACT,
	// These change the stack in other ways.
	OP_LOAD,
	OP_SIGN_EXTEND,
	OP_ZERO_EXTEND,
	OP_TEXT_WORD,
	OP_DROP,
	OP_SWAP,
	OP_SELECT,
	OP_REQUIRE,
	// These join the top two words.
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE_SIGNED,
	OP_DIVIDE_UNSIGNED,
	OP_MODULO_UNSIGNED,
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_SHIFT_RIGHT_SIGNED,
	OP_EQUAL,
	OP_LESS_SIGNED,
	OP_LESS_UNSIGNED,
	// These end an expression: they use its result, or record its failure.
	OP_STORE,
	OP_STORE_STRING,
	OP_STORE_CHARS,
	OP_STORE_COUNTED,
	OP_STORE_COMM,
	OP_SET_FACT,
	OP_SET_VERDICT,
	OP_SET_BUCKET,
	OP_SET_WEIGHT,
	// This takes the three words that name a call.
	OP_AT_ENTRY,
};

struct step {
	enum op op;
	// Where the field lies among the record's values.
	u32 offset;
	s64 arg;
};

enum outcome {
	OUTCOME_WHOLE,
	OUTCOME_CUT,
	OUTCOME_NULL,
	OUTCOME_UNREADABLE,
	OUTCOME_DIVISION,
	OUTCOME_FOREIGN_NAMESPACE,
	// OP_REQUIRE adds its argument to this.
	OUTCOME_REQUIRED,
};

struct field {
	enum outcome outcome;
	u32 length;
	u64 data[];
};
const struct field *const field_type __attribute__((unused));

SETTING u32 may_sleep;
// Where a task keeps its thread pointer; 0 if no value needs it.
SETTING u32 thread_pointer_offset;

TYPED_MAP(steps, ARRAY, MMAPABLE, u32, struct step);

#define MAX_STRING_PAGES 6
#define STEPS_PER_BATCH 64
#define MAX_BATCHES 256

INLINE void fail(struct machine *m, enum outcome why)
{
	if (!m->failure)
		m->failure = why;
}

INLINE enum outcome bad_address(u64 address)
{
	return address < PAGE_SIZE ? OUTCOME_NULL : OUTCOME_UNREADABLE;
}

INLINE struct field *field_at(struct record *r, u64 offset)
{
	return (struct field *)(r->values + BOUNDED(offset, values_size));
}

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
		if (m->failure || read_memory(&word, step->arg, sizeof(word), top))
			fail(m, bad_address(top));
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

// Text gets at most step->arg bytes. Returns the bytes stored.
INLINE u64 store_text(struct machine *m, struct field *field, struct step *step)
{
	u64 limit = step->arg, address = WORD(m, 0), length, size;

	if (step->op == OP_STORE_COUNTED) {
		length = address;
		address = WORD(m, 1);
		size = length < limit ? length : limit;
		if (size && read_memory(field->data, size, read_limit, address))
			fail(m, bad_address(address));
		else if (length > limit)
			fail(m, OUTCOME_CUT);
		return size;
	}
	// One byte past the limit tells whether the string goes on.
	size = limit + (step->op == OP_STORE_STRING ? 2 : 1);
	long with_nul = read_string(field->data, size, address);
	// Linux 6.12 and older give 0 for an empty string, not 1.
	if (with_nul < 0)
		fail(m, bad_address(address));
	if (with_nul <= 0)
		return 0;
	if (with_nul - 1 <= limit)
		return with_nul - 1;
	fail(m, OUTCOME_CUT);
	return limit;
}

GLOBAL int store(u32 slot, u32 index)
{
	USE_SLOT(slot);
	struct step *step = map_lookup(&steps, &index);
	if (!step)
		return 0;

	struct field *field = field_at(r, step->offset);
	u64 length = sizeof(u64);
	if (m->failure) {
		length = 0;
	} else if (step->op == OP_STORE) {
		field->data[0] = WORD(m, 0);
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

GLOBAL int run_step(u32 slot, u32 index)
{
	USE_SLOT(slot);
	u32 key = index;
	struct step *step = map_lookup(&steps, &key);
	if (!step)
		return 0;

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
	} else if (step->op == OP_AT_ENTRY) {
		if (has_entries)
			recall_entry(slot, step->arg);
	} else {
		if (step->op < OP_SET_FACT)
			store(slot, index);
		else
			conclude(m, r, step);
		m->failure = OUTCOME_WHOLE;
	}
	return 0;
}

// The longest list of steps in this run: the verifier walks every turn of a loop.
SETTING u32 most_steps;

GLOBAL int run_batch(u32 slot, u32 first, u32 end)
{
#pragma nounroll
	for (u32 i = 0; i < STEPS_PER_BATCH && i < most_steps && first + i < end; i++)
		run_step(slot, first + i);
	return 0;
}

GLOBAL int run_steps(u32 slot, u32 first, u32 count)
{
#pragma nounroll
	for (u32 done = 0; done < MAX_BATCHES * STEPS_PER_BATCH && done < most_steps && done < count; done += STEPS_PER_BATCH)
		run_batch(slot, first + done, first + count);
	return 0;
}
