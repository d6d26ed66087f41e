/* SPDX-License-Identifier: MIT */
/*
 * Storing a stack's callers. Those of a deep user stack are a chain of records, which is cut from
 * the outermost frame inwards, so that stacks which differ only in how deep they recurse share
 * their outer records.
 */
#pragma once

#include "store/files.h"

#define CALLERS_PER_RECORD (PERFPIN_MAX_DEPTH - 1)
#define MAX_OUTER_RECORDS  ((PERFPIN_MAX_USER_DEPTH - 2) / CALLERS_PER_RECORD)

/*
 * Callers are the longest keys, so they are hashed and compared a group of words at a time. The one
 * to four words that are left over come first. Their number is passed as lead, because Linux 6.1
 * refuses an index that comes from a count which two loops have compared with.
 */
#define GROUP_WORDS 4
#define MOST_GROUPS (RECORD_WORDS / GROUP_WORDS - 1)

static __always_inline __u64 callers_hash(const __u64 *words, __u32 count, __u64 lead)
{
	const __u64 *group = words + lead;
	__u64 hash = 0;

#pragma unroll
	for (__u32 i = 0; i < GROUP_WORDS; i++)
		if (i < count)
			hash = (hash + words[i]) * HASH_MULTIPLIER;
#pragma nounroll
	for (__u32 i = 0; i < MOST_GROUPS && i < (count - 1) / GROUP_WORDS;
	     i++, group += GROUP_WORDS) {
		hash += group[0] + group[1] * 0x6b43a9b5 + group[2] * 0x3c6ef373 +
			group[3] * 0x1b873593;
		hash *= HASH_MULTIPLIER;
	}
	return (hash ^ hash >> 32) * HASH_MULTIPLIER;
}

static __always_inline bool group_is_stored(const __u64 *group, const struct perfpin_block *block,
					    __u64 index)
{
	const __u64 *stored;

	barrier_var(index);
	if (index > BLOCK_WORDS - GROUP_WORDS)
		return false;
	stored = &block->words[index];
	return !((group[0] ^ stored[0]) | (group[1] ^ stored[1]) | (group[2] ^ stored[2]) |
		 (group[3] ^ stored[3]));
}

static __always_inline bool callers_are_stored(const __u64 *words, __u32 count, __u64 lead,
					       struct perfpin_block *block, __u64 position)
{
	const __u64 *group = words + lead;
	__u64 index = position / 8 % BLOCK_WORDS + lead;

#pragma unroll
	for (__u32 i = 0; i < GROUP_WORDS; i++)
		if (i < count && words[i] != *block_word(block, position, i))
			return false;
#pragma nounroll
	for (__u32 i = 0; i < MOST_GROUPS && i < (count - 1) / GROUP_WORDS;
	     i++, group += GROUP_WORDS, index += GROUP_WORDS)
		if (!group_is_stored(group, block, index))
			return false;
	return true;
}

/* Interns the record that has been built in a stack's buffer. Returns its ref, or 0. */
__global __u32 intern_callers(struct sample *sample, struct stack *stack, __u32 words)
{
	struct perfpin_block *block;
	struct writer *writer;
	__u64 hash, position, lead = (words - 1) % GROUP_WORDS + 1;

	if (!sample || !stack || !(writer = array_at(&writers, sample->bank)))
		return 0;
	barrier_var(lead);
	hash = callers_hash(stack->frames, words, lead);
	position = cache_find(sample, writer, hash);
	if (position && (block = ring_block(sample, writer, position)) &&
	    callers_are_stored(stack->frames, words, lead, block, position))
		return ring_ref(position);
	return ring_ref(ring_store(sample, writer, (union draft *)stack->frames, hash));
}

/* Where the frame at this depth is kept. */
static __always_inline __u64 deep_index(__u32 depth)
{
	if (depth >= PERFPIN_DEPTH_AT_EACH_END)
		depth = PERFPIN_DEPTH_AT_EACH_END + depth % PERFPIN_DEPTH_AT_EACH_END;
	return bounded(depth, 2ULL * PERFPIN_DEPTH_AT_EACH_END);
}

static __always_inline __u64 *deep_frame(struct deep_stack *deep, __u32 depth)
{
	return &deep->frames[deep_index(depth)];
}

static __always_inline bool has_deep_stack(const struct scratch *s)
{
	return unlikely(s->sample.user.end == PERFPIN_END_TOO_DEEP) && s->deep.walked;
}

static __always_inline bool deep_stack_omits_frames(const struct deep_stack *deep)
{
	return deep->walked > ARRAY_SIZE(deep->frames);
}

struct callers_copy {
	struct scratch *scratch;
	__u32 first; /* in the stack as it is stored, where the omitted frames count as one */
};

static long copy_caller(__u32 index, struct callers_copy *copy)
{
	struct deep_stack *deep = &copy->scratch->deep;
	__u32 depth = copy->first + index;
	__u64 frame;

	if (!deep_stack_omits_frames(deep) || depth < PERFPIN_DEPTH_AT_EACH_END)
		frame = *deep_frame(deep, depth);
	else if (depth == PERFPIN_DEPTH_AT_EACH_END)
		frame = FRAME(PERFPIN_FRAME_OMITTED);
	else
		frame = *deep_frame(deep, depth + deep->walked - PERFPIN_MAX_USER_DEPTH);
	copy->scratch->sample.user.frames[bounded(1 + index, RECORD_WORDS)] = frame;
	return 0;
}

/*
 * Interns count frames and a link to the record of their callers. Returns the ref, or 0. The record
 * is built in the sample's user stack, because the draft already holds part of the count record.
 */
__global __u32 intern_linked_callers(struct scratch *s, __u32 first, __u32 count,
				     __u32 outer_callers)
{
	const __u16 type = first == 1 ? PERFPIN_RECORD_CALLERS : PERFPIN_RECORD_OUTER_CALLERS;
	struct callers_copy copy = { .scratch = s, .first = first };
	__u64 *words;

	if (!s)
		return 0;
	words = s->sample.user.frames;
	words[0] = record_header(type, (count + 2) * 8ULL, count);
	bpf_loop(count, copy_caller, &copy, 0);
	words[bounded(1 + count, RECORD_WORDS)] = (__u64)s->deep.end << 32 | outer_callers;
	return intern_callers(&s->sample, &s->sample.user, count + 2);
}

/* Returns the ref of the innermost callers record, or 0. */
__global __u32 intern_deep_callers(struct scratch *s)
{
	__u32 depth, outer_callers = 0;

	if (!s)
		return 0;
	depth = MIN(s->deep.walked, PERFPIN_MAX_USER_DEPTH);
	for (__u32 i = 0; i < MAX_OUTER_RECORDS && depth > PERFPIN_MAX_DEPTH; i++) {
		__u32 count = MIN(depth - PERFPIN_MAX_DEPTH, CALLERS_PER_RECORD);

		depth -= count;
		outer_callers = intern_linked_callers(s, depth, count, outer_callers);
		if (!outer_callers)
			return 0;
	}
	return intern_linked_callers(s, 1, depth - 1, outer_callers);
}
