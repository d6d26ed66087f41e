/* SPDX-License-Identifier: MIT */
/*
 * Places Python frames among the native ones. From 3.11 one call of the interpreter's loop runs
 * many frames, and keeps a struct on the C stack whose address, the anchor, tells which native
 * frame that call is. Before 3.11 each frame has a call of its own, so the two kinds are paired off
 * in order.
 */
#pragma once

#include "store/runtime_stacks.h"
#include "unwind/cpython_objects.h"

/* Two frames that are further apart are on different stacks. */
#define MAX_NATIVE_FRAME_SIZE (16 << 20)

#define PLACES_PER_CALL 8
#define PLACE_BITS	(PERFPIN_RUNTIME_STEP_MASK | PERFPIN_RUNTIME_REPLACES)

static __always_inline __u32 native_depth(const struct scratch *s)
{
	return has_deep_stack(s) ? s->deep.walked : s->sample.user.depth;
}

static __always_inline __u64 native_frame(const struct scratch *s, __u32 depth)
{
	return has_deep_stack(s) ? s->deep.frames[deep_index(depth)] :
				   s->sample.user.frames[bounded(depth, RECORD_WORDS)];
}

static __always_inline __u32 native_sp(const struct scratch *s, __u32 depth)
{
	return has_deep_stack(s) ? s->deep.sps[deep_index(depth)] :
				   s->unwinder.walk.sps[bounded(depth, RECORD_WORDS)];
}

/* Returns the depth of the next native frame that is kept. */
static __always_inline __u32 native_caller(const struct scratch *s, __u32 depth)
{
	if (depth + 1 == PERFPIN_DEPTH_AT_EACH_END && deep_stack_omits_frames(&s->deep))
		return s->deep.walked - PERFPIN_DEPTH_AT_EACH_END;
	return depth + 1;
}

static __always_inline bool is_in_interpreter(const struct scratch *s, __u64 frame)
{
	return frame >> PERFPIN_FRAME_REF_SHIFT == s->runtime.file;
}

static __always_inline bool is_in_loop(const struct scratch *s, __u64 frame)
{
	const struct cpython_range *loop = cpython_layout(s)->loop;

	return is_in_interpreter(s, frame) && ((__u32)frame - loop[0].offset < loop[0].size ||
					       (__u32)frame - loop[1].offset < loop[1].size);
}

static long find_anchor(__u32 index, struct scratch **context)
{
	struct scratch *s = *context;
	struct cpython_state *python = &s->cpython;
	const __u32 depth = python->native, caller = native_caller(s, depth);
	const __u32 sp = native_sp(s, depth), size = native_sp(s, caller) - sp;

	if (caller >= native_depth(s))
		return 1;
	if (python->anchor - sp >= size || size > MAX_NATIVE_FRAME_SIZE) {
		python->native = caller;
		return 0;
	}
	/* Otherwise the loop's frame is omitted, or a walk by frame pointers has skipped it. */
	if (caller == depth + 1 && is_in_interpreter(s, native_frame(s, depth)))
		python->place = depth | PERFPIN_RUNTIME_REPLACES;
	else
		python->place = depth + 1;
	return 1;
}

static long find_loop(__u32 index, struct scratch **context)
{
	struct scratch *s = *context;
	struct cpython_state *python = &s->cpython;
	const __u32 depth = python->native;

	if (depth >= native_depth(s))
		return 1;
	/* The loop's frames beyond the gap are paired off from the other end. */
	if (native_caller(s, depth) != depth + 1) {
		python->place = depth + 1;
		return 1;
	}
	python->native++;
	if (!is_in_loop(s, native_frame(s, depth)))
		return 0;
	python->place = depth | PERFPIN_RUNTIME_REPLACES;
	return 1;
}

static __always_inline void give_place(struct scratch *s, __u32 depth)
{
	__u64 *frame = runtime_frame(s, depth);

	*frame = (*frame & ~(__u64)PLACE_BITS) | s->cpython.place;
}

/* A call for each frame would take longer than the work. */
static long give_places(__u32 index, struct scratch **context)
{
	struct scratch *s = *context;
	__u32 depth = s->cpython.placed;

#pragma nounroll
	for (int i = 0; i < PLACES_PER_CALL && depth != s->runtime.walked; i++)
		give_place(s, depth++);
	s->cpython.placed = depth;
	return depth == s->runtime.walked;
}

/* Places the frames that have no place yet. With an anchor of 0, they follow all native frames. */
__global int cpython_place_at(struct scratch *s, __u64 anchor)
{
	if (!s || !cpython_is_on() || s->cpython.placed == s->runtime.walked)
		return 0;
	s->cpython.anchor = anchor;
	s->cpython.place = native_depth(s);
	if (anchor)
		bpf_loop(PERFPIN_MAX_USER_DEPTH, find_anchor, &s, 0);
	bpf_loop(s->runtime.walked - s->cpython.placed, give_places, &s, 0);
	return 0;
}

/* Sets the place to the next native frame of the loop. Returns whether there is one. */
__global int cpython_next_loop(struct scratch *s)
{
	if (!s || !cpython_is_on())
		return false;
	s->cpython.place = native_depth(s);
	bpf_loop(PERFPIN_MAX_USER_DEPTH, find_loop, &s, 0);
	return (s->cpython.place & PERFPIN_RUNTIME_REPLACES) != 0;
}

static long count_outer_loop(__u32 index, struct scratch **context)
{
	if (!cpython_next_loop(*context))
		return 1;
	(*context)->cpython.outer_loops++;
	return 0;
}

/* A frame that has a call of its own has been pushed with PERFPIN_RUNTIME_REPLACES. */
static long pair_frame(__u32 index, struct scratch **context)
{
	struct scratch *s = *context;
	struct cpython_state *python = &s->cpython;
	const __u32 left = s->runtime.walked - python->placed;

	/* An outer frame has taken this one's slot. */
	if (python->placed >= PERFPIN_DEPTH_AT_EACH_END && left > PERFPIN_DEPTH_AT_EACH_END) {
		python->placed++;
		return 0;
	}
	if (python->native == PERFPIN_DEPTH_AT_EACH_END - 1 && left <= python->outer_loops)
		python->native = native_caller(s, python->native);
	if (*runtime_frame(s, python->placed) & PERFPIN_RUNTIME_REPLACES)
		cpython_next_loop(s);
	else if (python->place & PERFPIN_RUNTIME_REPLACES)
		python->place = python->native;
	give_place(s, python->placed++);
	return 0;
}

/* Places all the frames of a version before 3.11. */
__global int cpython_place_in_order(struct scratch *s)
{
	if (!s || !cpython_is_on())
		return 0;
	s->cpython.outer_loops = 0;
	if (has_deep_stack(s) && deep_stack_omits_frames(&s->deep)) {
		s->cpython.native = s->deep.walked - PERFPIN_DEPTH_AT_EACH_END;
		bpf_loop(PERFPIN_DEPTH_AT_EACH_END, count_outer_loop, &s, 0);
		s->cpython.native = 0;
	}
	s->cpython.place = 0;
	bpf_loop(s->runtime.walked, pair_frame, &s, 0);
	/* If a call is left over, the innermost one has not yet linked its frame, or has unlinked
	 * it. */
	if (is_in_loop(s, native_frame(s, 0)) && cpython_next_loop(s) && !cpython_next_loop(s)) {
		s->cpython.native = 1;
		s->cpython.placed = 0;
		s->cpython.place = 0;
		bpf_loop(s->runtime.walked, pair_frame, &s, 0);
	}
	return 0;
}
