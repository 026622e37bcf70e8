// What the parts of the stack machine share: its steps, and the fields in which
// it leaves values.
#pragma once
#include "read.h"
#include "work.h"

enum op {
	// These push a word.
	OP_CONST,
	OP_REGISTER,
	OP_THREAD_POINTER,
	OP_PROGRAM_CODE,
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
	OP_STORE_WALKED,
	OP_SET_FACT,
	OP_SET_VERDICT,
	OP_SET_BUCKET,
	OP_SET_WEIGHT,
	// This takes the three words that name a call.
	OP_AT_ENTRY,
	// These pass over as many steps as the low half of their argument says:
	// always; if the word that they pop is 0; or unless the high half is an
	// element that the length in a field has, or is the index in a field.
	OP_SKIP,
	OP_SKIP_UNLESS,
	OP_SKIP_UNLESS_WITHIN,
	OP_SKIP_UNLESS_CHOSEN,
	// These do a part of their work at a time, and keep their place on the stack.
	OP_MATCH,
	OP_SAME_TEXT,
	OP_FIND_FILE,
	OP_WALK_GO,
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
	OUTCOME_WITHHELD,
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

SETTING u32 has_skips;
// Where a task keeps its thread pointer; 0 if no value needs it.
SETTING u32 thread_pointer_offset;

TYPED_MAP(steps, ARRAY, MMAPABLE, u32, struct step);

// A step returns how many steps further the machine goes on. The verifier walks
// every turn of a loop, so a step with a long one asks to be run again instead.
#define AGAIN 0
#define NEXT 1

INLINE void fail(struct machine *m, enum outcome why)
{
	if (!m->failure)
		m->failure = why;
}

INLINE enum outcome bad_address(u64 address)
{
	return address < PAGE_SIZE ? OUTCOME_NULL : OUTCOME_UNREADABLE;
}

// Takes what a read has returned.
INLINE void check_read(struct machine *m, long result, u64 address)
{
	if (result < 0)
		fail(m, result == READ_WITHHELD ? OUTCOME_WITHHELD : bad_address(address));
}

INLINE struct field *field_at(struct record *r, u64 offset)
{
	return (struct field *)(r->values + BOUNDED(offset, values_size));
}
