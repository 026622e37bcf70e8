// Totals per event, counts by value, and histograms.
#pragma once
#include "hits.h"
#include "work.h"

// The sums of one event, or of one group of its hits.
struct tally {
	// A group's row in the histograms. An event's row is its number.
	u64 row;
	u64 hits;
	// Calls that finished and passed every filter.
	u64 calls;
	u64 total_ns, self_ns, correction_ns, uncertainty_ns;
	// The minimum is kept inverted, so that 0 stands for none.
	u64 inverted_min_ns, max_ns;
	u64 weight;
};

struct event_tally {
	// But for hits, these leave out what is in a group. User space adds the groups
	// to them, so that its totals agree with them however long they take to read.
	struct tally sums;
	// Calls that finished, filtered or not.
	u64 finished;
	u64 undecided;
	// Calls whose place in the stack a later one took, and exits that ended none.
	u64 abandoned, unpaired;
	// Set once the function was seen to pop its arguments.
	u64 popped;
	// Calls that ended on another clock than they began on, for these two reasons.
	u64 changed_threads, lost_clocks;
	// Hits, and exits, that found no free slot.
	u64 missed, missed_exits;
	// Hits that found no room for their group.
	u64 overflow;
	// Records that were due for the ring, and those that found no room in it.
	u64 streamed, lost;
	// Hits seen by --sample; only the first shard's is used.
	u64 candidates;
};

enum scale { SCALE_DURATION, SCALE_VALUE };

struct bucket_key {
	u64 row;
	enum scale scale;
	s32 bucket;
};

struct bucket {
	u64 count;
	// The sum over its calls.
	u64 uncertainty_ns;
};

#define BUCKET_BITS 5
#define NO_BUCKET 0x7fffffff
#define GROUP_ROW_SHIFT 40

SETTING u32 event_count;

TYPED_MAP(tallies, ARRAY, MMAPABLE, u32, struct event_tally);
MAP(groups, HASH, 0, sizeof(struct key), sizeof(struct tally));
TYPED_MAP(buckets, HASH, 0, struct bucket_key, struct bucket);

INLINE struct event_tally *tally_of(u32 event)
{
	u32 index = (current_cpu() & shard_mask) * event_count + event;
	return map_lookup(&tallies, &index);
}

// The same scale as result.BucketOf.
GLOBAL int bucket_of(u64 value)
{
	u64 shift = 0;
#pragma unroll
	for (int half = 32; half; half /= 2) {
		// Without a branch, so that the verifier has one path to follow.
		u64 high = value >> shift >> BUCKET_BITS >> half, negated = -high;
		OPAQUE(negated);
		shift += ((high | negated) >> 63) * half;
	}
	return (shift << BUCKET_BITS) + (value >> shift);
}

// A full table shows as a histogram that holds less than its tally.
GLOBAL int count_bucket(u64 row, enum scale scale, s32 number, u64 uncertainty)
{
	struct bucket_key key = { row, scale, number };
	struct bucket empty = {}, *bucket = map_lookup(&buckets, &key);
	if (!bucket) {
		map_update(&buckets, &key, &empty, IF_ABSENT);
		bucket = map_lookup(&buckets, &key);
	}
	if (bucket) {
		ADD(bucket->uncertainty_ns, uncertainty);
		ADD(bucket->count, 1);
	}
	return 0;
}

INLINE struct tally *make_group(u32 slot, struct machine *m, struct record *r)
{
	struct tally *group = map_lookup(&groups, &r->key);
	if (group)
		return group;
	struct tally fresh = { .row = (u64)(slot + 1) << GROUP_ROW_SHIFT | ++m->groups_made };
	map_update(&groups, &r->key, &fresh, IF_ABSENT);
	return map_lookup(&groups, &r->key);
}

// Counts the record in its group and histograms. The event's count is not its job.
GLOBAL int tally_values(u32 slot, u32 action_index)
{
	USE_SLOT(slot);
	USE_ACTION(action_index);
	struct event_tally *event = tally_of(action->event);
	if (!event)
		return 0;

	if (action->flags & ACTION_MEASURE)
		count_bucket(action->event, SCALE_VALUE, r->bucket, 0);
	struct tally *group = action->flags & ACTION_GROUP ? make_group(slot, m, r) : NULL;
	if (!group) {
		if (r->weight)
			ADD(event->sums.weight, r->weight);
		if (action->flags & ACTION_GROUP)
			ADD(event->overflow, 1);
		return 0;
	}
	ADD(group->hits, 1);
	if (r->weight)
		ADD(group->weight, r->weight);
	if (action->flags & ACTION_MEASURE)
		count_bucket(group->row, SCALE_VALUE, r->bucket, 0);
	return 0;
}

// Two CPUs can race for an extreme; user space checks both against the histogram.
INLINE void add_call(struct tally *tally, struct envelope *call, u64 self)
{
	u64 duration = call->duration;
	ADD(tally->total_ns, duration);
	ADD(tally->self_ns, self);
	ADD(tally->correction_ns, call->end - call->time - duration);
	ADD(tally->uncertainty_ns, call->uncertainty);
	if (~duration > tally->inverted_min_ns)
		tally->inverted_min_ns = ~duration;
	if (duration > tally->max_ns)
		tally->max_ns = duration;
	ADD(tally->calls, 1);
}

GLOBAL int tally_call(u32 slot, u32 action_index, u64 self)
{
	USE_SLOT(slot);
	USE_ACTION(action_index);
	struct event_tally *event = tally_of(action->event);
	if (!event)
		return 0;

	struct tally *group = action->flags & ACTION_GROUP ? map_lookup(&groups, &r->key) : NULL;
	if ((action->flags & (ACTION_TIME | ACTION_INTERNAL)) == ACTION_TIME) {
		s32 bucket = bucket_of(r->envelope.duration);
		count_bucket(action->event, SCALE_DURATION, bucket, r->envelope.uncertainty);
		if (group)
			count_bucket(group->row, SCALE_DURATION, bucket, r->envelope.uncertainty);
	}
	if (group)
		add_call(group, &r->envelope, self);
	else
		add_call(&event->sums, &r->envelope, self);
	return 0;
}
