// Copies a thread's stack to user space, which unwinds it.
//
// Little of a stack changes from one hit to the next. So each slot has a shadow
// of what it last sent, user space keeps a mirror of that shadow, and only the
// lines that differ go through the ring. Both hold a page at its number modulo
// stack_pages. Whose stack they held before matters only for the size.
#pragma once
#include "fetch.h"
#include "hits.h"
#include "ring.h"
#include "work.h"

// The most pages that a stack is copied to; a power of two, or 0 for no stacks.
SETTING u32 stack_pages;
// Only a CPU's first slots have a shadow. The others send every line.
SETTING u32 shadows_per_cpu;
// User space then takes the bytes of a record as a key, so none may be left over.
SETTING u32 groups_by_stack;

#define LINE_WORDS 8
#define LINE_SIZE (LINE_WORDS * 8)
#define PAGE_LINES (PAGE_SIZE / LINE_SIZE)
// A function's last instructions leave saved registers below the stack pointer.
#define RED_ZONE 128
#define MAX_LINKS 128
// A copy that takes longer than this has waited for its CPU.
#define PREEMPTED_NS_PER_PAGE 4000
// Before ARMv8.1, the first access to a page after a fork takes a fault.
#if defined(__TARGET_ARCH_arm64)
#define FAULTS_AFTER_FORK 1
#else
#define FAULTS_AFTER_FORK 0
#endif

struct line {
	u64 word[LINE_WORDS];
};

// Starts each record of this file. No hit has the time 0.
struct stack_header {
	u64 no_time;
	u32 slot;
	// A page of the mirror, or STATE_PAGE.
	u32 page;
};
#define STATE_PAGE 0xffffffff

struct stack_lines {
	struct stack_header header;
	// A bit for each line that follows.
	u64 changed;
	struct line lines[PAGE_LINES];
};

// The record that a frame pointer points to.
struct link {
	u64 address, frame_pointer, return_address;
};

// Comes after a hit's lines, and before the hit.
struct stack_state {
	struct stack_header header;
	u64 start, end;
	// What the tallies would take from the record.
	u64 weight, self_ns;
	// The key in stack_ends that was looked up, if any, and whether it was there.
	u64 hint_key;
	u32 hinted;
	s32 bucket;
	// Where the call from Go lies that the links start from, or 0.
	u64 cgo_call;
	u64 link_count;
	struct registers registers;
	struct link links[MAX_LINKS];
};

struct stack_scratch {
	struct stack_state state;
	// A page is read into lines, and the changed ones are then moved to the front.
	struct stack_lines page;
	u64 kept;
	// The frame pointer that links start from.
	u64 next_link;
};

struct shadow_page {
	struct line lines[PAGE_LINES];
	// Set if the mirror missed a change.
	u64 stale;
};

TYPED_MAP(stack_scratches, ARRAY, 0, u32, struct stack_scratch);
TYPED_MAP(shadows, ARRAY, 0, u32, struct shadow_page);
// Where the stack ends that a page of a process is part of. User space knows once
// it has unwound a first copy, for which every page within reach is tried.
TYPED_MAP(stack_ends, LRU_HASH, 0, u64, u64);
// The low bits of an end: Go called into C there; frame pointers lead beyond it.
#define CALLED_FROM_GO 1
#define HAS_LINKS 2

// Declares s. Older kernels verify functions that nothing calls, so this cuts them short.
#define USE_SCRATCH(slot)                                                     \
	u32 scratch_key = (slot);                                             \
	struct stack_scratch *s = map_lookup(&stack_scratches, &scratch_key); \
	if (!stack_pages || !s)                                               \
	return 0

// runtime.g starts with these.
struct go_stack {
	u64 low, high;
};
#define G_THREAD 48

// What runtime.asmcgocall leaves at the base of the C frames.
struct cgo_call {
#if defined(__TARGET_ARCH_x86)
	u64 depth, goroutine;
#define GO_FRAME_POINTER_BELOW_SP 0
#else
	u64 goroutine, depth;
#define GO_FRAME_POINTER_BELOW_SP 8
#endif
};

// Until a stack's end is known, an address may be any of the target's. Waiting for
// its page could then read a file, or wake the target's own fault handler.
INLINE long read_stack(void *to, u64 size, u64 from, int end_known)
{
	return end_known ? read_memory(to, size, size, from) : read_user(to, size, from);
}

// Leaves the frame pointer of a call from Go in next_link, if these words are one.
INLINE void try_cgo_call(struct stack_scratch *s, struct cgo_call *call, u64 address, int end_known)
{
	struct go_stack stack;
	if (s->next_link || read_stack(&stack, sizeof(stack), call->goroutine, end_known))
		return;
	u64 size = stack.high - stack.low;
	if (size >= 2048 && !(size & (size - 1)) && !(stack.low % 2048) && call->depth < size) {
		s->next_link = stack.high - call->depth - GO_FRAME_POINTER_BELOW_SP;
		s->state.cgo_call = address;
	}
}

// A wrong find does no harm: user space checks the address.
GLOBAL int find_cgo_call(u32 slot, u64 address)
{
	USE_SCRATCH(slot);
	struct cgo_call *call = (void *)&s->page.lines[address / LINE_SIZE % PAGE_LINES];
#pragma unroll
	for (u32 i = 0; i < LINE_SIZE / sizeof(*call); i++)
		if (call[i].depth - 64 < 1 << 30 && call[i].goroutine >> 32 && !(call[i].goroutine >> 48) &&
		    !(call[i].depth % 8) && !(call[i].goroutine % 32))
			try_cgo_call(s, &call[i], address + i * sizeof(*call), 0);
	return 0;
}

// Go always keeps frame pointers, and they lead across its changes of stack.
GLOBAL int add_link(u32 slot, int end_known)
{
	USE_SCRATCH(slot);
	struct link *link = &s->state.links[s->state.link_count % MAX_LINKS];
	link->address = s->next_link;
	if (!link->address || read_stack(&link->frame_pointer, 2 * sizeof(u64), link->address, end_known))
		return 0;
	s->next_link = link->frame_pointer;
	s->state.link_count++;
	return 1;
}

// Without a branch, so that the verifier has one path to follow.
INLINE u64 changed_lines(struct line *now, struct line *before)
{
	u64 changed = 0;
#pragma nounroll
	for (int i = PAGE_LINES - 1; i >= 0; i--) {
		u64 difference = 0;
#pragma unroll
		for (int j = 0; j < LINE_WORDS; j++)
			difference |= now[i].word[j] ^ before[i].word[j];
		u64 negated = -difference;
		OPAQUE(negated);
		changed = changed << 1 | (difference | negated) >> 63;
	}
	return changed;
}

GLOBAL int keep_line(u32 slot, u32 shadow_key, u32 index)
{
	USE_SCRATCH(slot);
	struct shadow_page *shadow = map_lookup(&shadows, &shadow_key);
	struct line *line = &s->page.lines[index % PAGE_LINES];
	if (!shadow)
		return 0;
	shadow->lines[index % PAGE_LINES] = *line;
	s->page.lines[s->kept++ % PAGE_LINES] = *line;
	return 0;
}

// What lies below the start changes all the time, and is of no use.
INLINE u32 first_line(struct stack_scratch *s, u64 address)
{
	return address < s->state.start ? s->state.start % PAGE_SIZE / LINE_SIZE : 0;
}

// Brings a page of the mirror up to date with the one just read.
GLOBAL int send_page(u32 slot, u64 address)
{
	USE_SCRATCH(slot);
	u32 page = address / PAGE_SIZE & (stack_pages - 1);
	s->page.header = (struct stack_header){ .slot = slot, .page = page };
	s->page.changed = ~0ULL;
	u32 cpu = slot / slots_per_cpu, nth = slot % slots_per_cpu;
	u32 shadow_key = (cpu * shadows_per_cpu + nth) * stack_pages + page;
	struct shadow_page *shadow = nth < shadows_per_cpu ? map_lookup(&shadows, &shadow_key) : NULL;
	if (!shadow)
		return send(&s->page, sizeof(s->page));

	if (!shadow->stale)
		s->page.changed = changed_lines(s->page.lines, shadow->lines) & ~0ULL << first_line(s, address);
	if (!s->page.changed)
		return 0;
	s->kept = 0;
#pragma nounroll
	for (u32 i = 0; i < PAGE_LINES; i++)
		if (*(volatile u64 *)&s->page.changed >> i & 1)
			keep_line(slot, shadow_key, i);
	u64 size = sizeof(s->page) - PAGE_SIZE + ((s->kept - 1) % PAGE_LINES + 1) * LINE_SIZE;
	shadow->stale = send(&s->page, size);
	return shadow->stale;
}

GLOBAL int read_page(u32 slot, u64 address, int end_known)
{
	USE_SCRATCH(slot);
	// An untouched buffer leaves pages absent in mid-stack. They read as zeros.
	long absent = read_stack(s->page.lines, PAGE_SIZE, address, end_known || FAULTS_AFTER_FORK);
	if (!end_known && !absent) {
#pragma nounroll
		for (u32 line = 0; line < PAGE_LINES; line++)
			if (line >= first_line(s, address))
				find_cgo_call(slot, address + line * LINE_SIZE);
	}
	return 0;
}

// The runtime does some of a goroutine's work on its thread's stack, as g.m.g0.
INLINE int is_system_goroutine(u64 g)
{
	u64 thread = 0, system = 0;
	READ_OBJECT(&thread, g + G_THREAD);
	READ_OBJECT(&system, thread);
	return system == g;
}

// Returns where the stack ends, or 0 if that is not known.
INLINE u64 find_stack_end(struct machine *m, struct stack_scratch *s)
{
	u64 sp = m->registers.word[REGISTER_SP];
	struct go_stack stack;
	if (m->in_goroutine && !READ_OBJECT(&stack, m->registers.word[REGISTER_GOROUTINE]) &&
	    stack.low <= sp && sp < stack.high) {
		if (is_system_goroutine(m->registers.word[REGISTER_GOROUTINE]))
			s->next_link = m->registers.word[REGISTER_FP];
		return stack.high;
	}
	s->state.hint_key = sp / PAGE_SIZE ^ current_pid_tid() >> 32 << 40;
	u64 *known = map_lookup(&stack_ends, &s->state.hint_key);
	u64 end = known ? *known : 0;
	if (end <= sp)
		return 0;
	s->state.hinted = 1;
	struct cgo_call call;
	u64 address = (end & -sizeof(u64)) - sizeof(call);
	if (end & CALLED_FROM_GO && !READ_OBJECT(&call, address))
		try_cgo_call(s, &call, address, 1);
	if (end & HAS_LINKS && !s->next_link)
		s->next_link = m->registers.word[REGISTER_FP];
	return end & -sizeof(u64);
}

// Sends the stack of the hit in a slot. Returns 0 unless the ring was full.
GLOBAL int send_stack(u32 slot, u64 self_ns)
{
	USE_SLOT(slot);
	USE_SCRATCH(slot);
	struct stack_state *state = &s->state;
	state->header = (struct stack_header){ .slot = slot, .page = STATE_PAGE };
	state->weight = r->weight;
	state->bucket = r->bucket;
	state->self_ns = self_ns;
	state->registers = m->registers;
	state->hint_key = state->hinted = state->link_count = state->cgo_call = s->next_link = 0;
	state->start = (m->registers.word[REGISTER_SP] - RED_ZONE) & -LINE_SIZE;

	u64 first = state->start & -PAGE_SIZE, limit = first + stack_pages * PAGE_SIZE;
	u64 end = find_stack_end(m, s);
	state->end = end && end < limit ? (end + PAGE_SIZE - 1) & -PAGE_SIZE : limit;
	int end_known = end != 0;
#pragma nounroll
	for (u64 i = 0; i < stack_pages && first + i * PAGE_SIZE < *(volatile u64 *)&state->end; i++) {
		read_page(slot, first + i * PAGE_SIZE, end_known);
		if (send_page(slot, first + i * PAGE_SIZE))
			return -1;
	}
	if (!end && !s->next_link)
		s->next_link = m->registers.word[REGISTER_FP];
#pragma nounroll
	for (int i = 0; i < MAX_LINKS && add_link(slot, end_known); i++)
		;

	u64 links = state->link_count;
	OPAQUE(links);
	if (links > MAX_LINKS)
		return -1;
	u64 size = sizeof(*state) - sizeof(state->links) + links * sizeof(struct link);
	// The sooner the reader tells the end, the sooner hits get cheap.
	return end ? send(state, size) : ring_output(&ring, state, size, RING_WAKEUP);
}

// A copy costs as much as the stack is large, so no calibration can tell.
INLINE int send_timed_stack(u32 slot, u64 self_ns)
{
	USE_SLOT(slot);
	u64 began = monotonic_ns();
	int failed = send_stack(slot, self_ns);
	u64 spent = monotonic_ns() - began, most = PREEMPTED_NS_PER_PAGE * stack_pages;
	m->spent_ns += spent < most ? spent : most;
	return failed;
}
