/* SPDX-License-Identifier: MIT */
/*
 * Collecting and storing a sample's runtime frames. The callers are a chain of records, which is
 * cut from the outermost frame inwards, so that stacks share the records of their common callers.
 */
#pragma once

#include "store/callers.h"
#include "store/functions.h"

#define RUNTIME_RECORDS (PERFPIN_MAX_USER_DEPTH / PERFPIN_RUNTIME_CALLERS_PER_RECORD)

static __always_inline __u64 *runtime_frame(struct scratch *s, __u32 depth)
{
	return &s->runtime.frames[deep_index(depth)];
}

/* The place that the walk's next native frame will have. */
static __always_inline __u32 next_place(const struct scratch *s)
{
	return s->unwinder.walk.first_place + s->sample.user.depth;
}

/*
 * Adds a caller, which is s->runtime.function. That may be zeros, for a frame without a name. flags
 * is PERFPIN_RUNTIME_REPLACES or 0. Places must not fall from one frame to the next.
 */
static __always_inline void runtime_push(struct scratch *s, __u32 place, __u32 flags)
{
	const struct name_ref *function = &s->runtime.function;
	const __u64 line = function->line & PERFPIN_RUNTIME_LINE_MASK;

	s->runtime.has_unnamed |= !function->ref;
	*runtime_frame(s, s->runtime.walked++) = (__u64)function->ref << PERFPIN_RUNTIME_REF_SHIFT |
						 line << PERFPIN_RUNTIME_LINE_SHIFT | flags |
						 (place & PERFPIN_RUNTIME_STEP_MASK);
}

static __always_inline bool runtime_omits_frames(const struct scratch *s)
{
	return s->runtime.walked > ARRAY_SIZE(s->runtime.frames);
}

/* Returns a frame of the stack as it is stored, with its place among the stored native frames. */
static __always_inline __u64 stored_runtime_frame(struct scratch *s, __u32 depth)
{
	const __u64 kept = PERFPIN_DEPTH_AT_EACH_END;
	__u64 frame, place;

	if (likely(depth < kept) || !runtime_omits_frames(s))
		frame = *runtime_frame(s, depth);
	else if (depth == kept)
		frame = (*runtime_frame(s, kept - 1) & PERFPIN_RUNTIME_STEP_MASK) |
			PERFPIN_RUNTIME_OMITTED;
	else
		frame = *runtime_frame(s, depth + s->runtime.walked - PERFPIN_MAX_USER_DEPTH);

	place = frame & PERFPIN_RUNTIME_STEP_MASK;
	if (likely(place < kept) || !has_deep_stack(s) || !deep_stack_omits_frames(&s->deep))
		return frame;
	if (place + kept >= s->deep.walked)
		return frame - (s->deep.walked - PERFPIN_MAX_USER_DEPTH);
	return (frame - place + kept) & ~(__u64)PERFPIN_RUNTIME_REPLACES;
}

struct runtime_copy {
	struct scratch *scratch;
	__u32 first;
};

/* Writes the draft's word at this index, from the frame that is index - 1 after the first. */
static long copy_runtime_frame(__u32 index, struct runtime_copy *copy)
{
	struct scratch *s = copy->scratch;
	const __u64 frame = stored_runtime_frame(s, copy->first - 1 + index);
	__u64 *callee_place = &s->builder.draft.words[RECORD_WORDS - 1];

	s->builder.draft.words[bounded(index, RECORD_WORDS)] = frame - *callee_place;
	*callee_place = frame & PERFPIN_RUNTIME_STEP_MASK;
	return 0;
}

/* Does the same for all the frames of a record, if none of either kind is omitted before them. */
static __always_inline void copy_inner_frames(struct scratch *s, __u32 first, __u32 count)
{
	const __u64 *frames = &s->runtime.frames[bounded(first - 1, PERFPIN_DEPTH_AT_EACH_END)];

#pragma nounroll
	for (__u32 i = 1; i <= PERFPIN_RUNTIME_CALLERS_PER_RECORD; i++) {
		s->builder.draft.words[i] = frames[i] - (frames[i - 1] & PERFPIN_RUNTIME_STEP_MASK);
		if (i == count)
			break;
	}
}

/* Interns count frames, whose callers are in the link. The link then refers to them. */
__global int intern_runtime_callers(struct scratch *s, __u32 first, __u32 count)
{
	struct runtime_copy copy = { .scratch = s, .first = first };

	if (!s || !settings.runtimes)
		return false;
	if (likely(first + count <= PERFPIN_DEPTH_AT_EACH_END && !has_deep_stack(s)))
		copy_inner_frames(s, first, count);
	else
		bpf_loop(1 + count, copy_runtime_frame, &copy, 0);
	s->builder.draft.words[0] = record_header(PERFPIN_RECORD_RUNTIME_CALLERS,
						  (1 + count) * 8ULL, s->runtime.link.callers);
	intern_draft(s);
	s->runtime.link.callers = ring_ref(s->builder.file_position);
	return s->runtime.link.callers != 0;
}

/* Stores the frames and the runtime's name, and fills in the link that count_sample() adds. */
__global int store_runtime_stack(struct scratch *s)
{
	const struct runtime_descriptor *descriptor;
	__u32 depth;

	if (!s || !settings.runtimes)
		return 0;
	descriptor = &s->unwinder.runtime.descriptor;
	s->builder.draft.words[0] =
		record_header(PERFPIN_RECORD_RUNTIME, sizeof(struct perfpin_runtime_record),
			      descriptor->kind);
	__builtin_memcpy(&s->builder.draft.words[1], (const __u64 *)descriptor->name,
			 PERFPIN_RUNTIME_NAME_SIZE);
	intern_draft(s);

	depth = MIN(s->runtime.walked, PERFPIN_MAX_USER_DEPTH);
	s->runtime.link = (struct perfpin_runtime_link){
		.runtime = ring_ref(s->builder.file_position),
		.leaf = depth ? stored_runtime_frame(s, 0) : PERFPIN_RUNTIME_NO_LEAF,
	};
	if (!s->runtime.link.runtime)
		s->sample.runtime = RUNTIME_NONE;
	for (__u32 i = 0; i < RUNTIME_RECORDS && depth > 1; i++) {
		const __u32 count = MIN(depth - 1, PERFPIN_RUNTIME_CALLERS_PER_RECORD);

		depth -= count;
		if (!intern_runtime_callers(s, depth, count)) {
			s->runtime.end = PERFPIN_RUNTIME_BROKEN;
			break;
		}
	}
	return 0;
}

_Static_assert(RUNTIME_CPYTHON == (int)PERFPIN_LANGUAGE_PYTHON &&
		       RUNTIME_HOTSPOT == (int)PERFPIN_LANGUAGE_JAVA &&
		       RUNTIME_V8 == (int)PERFPIN_LANGUAGE_JAVASCRIPT,
	       "a runtime's kind is stored as its language");

static __always_inline bool has_runtime(const struct scratch *s)
{
	return settings.runtimes && s->sample.runtime;
}

/* Ends the count record in the draft with the link. Returns the record's hash with the link's. */
static __always_inline __u64 runtime_link_draft(struct scratch *s, __u64 hash)
{
	const __u64 *link = (const __u64 *)&s->runtime.link;
	union draft *draft = &s->builder.draft;
	const __u32 at = draft->header.size / 8;

	draft->words[bounded(at, RECORD_WORDS)] = link[0];
	draft->words[bounded(at + 1, RECORD_WORDS)] = link[1];
	draft->header.size += sizeof(s->runtime.link);
	return hash_add(hash_add(hash, link[0]), link[1]) * HASH_MULTIPLIER;
}

/* The link is part of a count record's key, but ring_find() compares only its first words. */
static __always_inline bool runtime_link_matches(const struct scratch *s,
						 struct perfpin_block *block, __u64 position)
{
	const __u64 *link = (const __u64 *)&s->runtime.link;
	const __u32 words = s->builder.draft.header.size / 8;

	return *block_word(block, position, words - 2) == link[0] &&
	       *block_word(block, position, words - 1) == link[1];
}
