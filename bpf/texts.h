// Reads and compares strings.
#pragma once
#include "machine.h"

#define BYTES_PER_TURN 32

// A pattern with stars, for the shift-and method. Bit N of a state says that
// the text so far can end where the pattern's Nth plain byte does.
struct pattern {
	// The bits of the plain bytes that have each value.
	u64 places[256];
	// The bits that a star follows, and that of the pattern's end.
	u64 stars, end;
};

SETTING u32 has_patterns;
SETTING u32 compares_texts;

TYPED_MAP(patterns, ARRAY, MMAPABLE, u32, struct pattern);

// Text gets at most step->arg bytes. Returns the bytes stored.
INLINE u64 store_text(struct machine *m, struct field *field, struct step *step)
{
	u64 limit = step->arg, address = WORD(m, 0), length, size;

	if (step->op == OP_STORE_COUNTED) {
		length = address;
		address = WORD(m, 1);
		size = length < limit ? length : limit;
		if (size)
			check_read(m, read_memory(field->data, size, read_limit, address), address);
		if (length > limit)
			fail(m, OUTCOME_CUT);
		return size;
	}
	// One byte past the limit tells whether the string goes on.
	size = limit + (step->op == OP_STORE_STRING ? 2 : 1);
	long with_nul = read_string(field->data, size, address);
	check_read(m, with_nul, address);
	// Linux 6.12 and older give 0 for an empty string, not 1.
	if (with_nul <= 0)
		return 0;
	if (with_nul - 1 <= limit)
		return with_nul - 1;
	fail(m, OUTCOME_CUT);
	return limit;
}

// The bytes of a field from a position on, of which a turn's worth can be read.
INLINE u8 *text_at(struct record *r, u64 offset, u64 position)
{
	return (u8 *)field_at(r, offset + position)->data;
}

// Replaces a state and a position by whether the field fits the pattern.
GLOBAL int match_text(u32 slot, u32 offset, u32 number)
{
	if (!has_patterns)
		return NEXT;
	USE_SLOT(slot);
	u32 key = number;
	struct pattern *pattern = map_lookup(&patterns, &key);
	if (!pattern)
		return NEXT;

	struct field *field = field_at(r, offset);
	u64 state = WORD(m, 1), position = WORD(m, 0), left = field->length - position;
	u8 *text = text_at(r, offset, position);
#pragma nounroll
	for (u64 i = 0; i < BYTES_PER_TURN && i < left; i++)
		state = (state << 1 & pattern->places[text[i]]) | (state & pattern->stars);

	int settled = !state || state & pattern->stars & pattern->end;
	if (!settled && left > BYTES_PER_TURN) {
		WORD(m, 1) = state;
		WORD(m, 0) = position + BYTES_PER_TURN;
		return AGAIN;
	}
	// The rest of a cut text could change the answer.
	if (field->outcome > (settled ? OUTCOME_CUT : OUTCOME_WHOLE))
		fail(m, field->outcome);
	m->top--;
	WORD(m, 0) = (state & pattern->end) != 0;
	return NEXT;
}

// Replaces a position by whether two fields of one length are equal from there on.
GLOBAL int same_text(u32 slot, u32 offset, u32 other_offset)
{
	if (!compares_texts)
		return NEXT;
	USE_SLOT(slot);
	u64 position = WORD(m, 0), left = field_at(r, offset)->length - position;
	u8 *text = text_at(r, offset, position), *other = text_at(r, other_offset, position), difference = 0;
#pragma nounroll
	for (u64 i = 0; i < BYTES_PER_TURN && i < left; i++)
		difference |= text[i] ^ other[i];

	int goes_on = !difference && left > BYTES_PER_TURN;
	WORD(m, 0) = goes_on ? position + BYTES_PER_TURN : !difference;
	return goes_on ? AGAIN : NEXT;
}
