/* SPDX-License-Identifier: MIT */
/* Walks the sampled thread's Python frames, once its native stack is known. */
#pragma once

#include "unwind/cpython_names.h"
#include "unwind/cpython_places.h"
#include "unwind/cpython_threads.h"
#include "unwind/steps.h"

/* This bounds the time that one sample takes. */
#define CPYTHON_MAX_FRAMES 4096

/* From 3.12, a frame with this owner or a higher one is the anchor of a call of the loop. */
#define FRAME_OWNED_BY_C_STACK 3

/* From 3.14 the low bits of a frame's reference to its code are tags. */
#define STACK_REF_TAGS 7ULL

/* From 3.11 a frame's callers lie just below it as a rule, so one read gets several. */
static __always_inline bool copy_frames(struct scratch *s)
{
	const struct cpython_layout *layout = cpython_layout(s);
	struct cpython_state *python = &s->cpython;
	__u64 below = 0;

	if (python->frame - python->frames_start < python->frames_size)
		return true;
	if (layout->minor >= 11)
		below = MIN(python->frame % SMALLEST_PAGE,
			    CPYTHON_WINDOW_SIZE - CPYTHON_FRAME_SIZE);
	python->frames_start = python->frame - below;
	python->frames_size = below + 1;
	return !read_user(python->frames, bounded(below + layout->frame_size, CPYTHON_WINDOW_SIZE),
			  python->frames_start);
}

static __always_inline const void *frame_copy(const struct cpython_state *python)
{
	return (const void *)python->frames +
	       bounded(python->frame - python->frames_start, CPYTHON_WINDOW_SIZE);
}

/* Before 3.11. throw() links the generators that it passes through, but does not run them. */
static __always_inline bool has_own_call(const struct scratch *s)
{
	const __u64 state = field_at(frame_copy(&s->cpython), cpython_offsets(s)->frame.state);

	return cpython_layout(s)->minor == 9 ? (__u8)state != 0 : (__s32)state <= 0;
}

/* 3.11: finds the frame at which the current cframe's frames end. */
__global int cpython_read_outer_cframe(struct scratch *s)
{
	if (!s || !cpython_is_on())
		return 0;
	s->cpython.outer_cframe = s->cpython.next_cframe;
	s->cpython.outer_frame = cframe_read(s, s->cpython.outer_cframe);
	return 0;
}

/* Stores the walk's frame. Returns false if it is corrupt. */
static __always_inline bool cpython_take_frame(struct scratch *s)
{
	const struct cpython_offsets *offsets = cpython_offsets(s);
	struct cpython_state *python = &s->cpython;
	const void *frame;
	int code;

	if (python->frame % 8 || python->frame == python->cycle_mark || !copy_frames(s))
		return false;
	frame = frame_copy(python);
	if (offsets->frame.owner &&
	    (__u8)field_at(frame, offsets->frame.owner) >= FRAME_OWNED_BY_C_STACK) {
		cpython_place_at(s, python->frame);
	} else {
		python->instruction = field_at(frame, offsets->frame.instruction);
		if (cpython_layout(s)->minor <= 10)
			python->instruction = (__u32)python->instruction;
		if (offsets->frame.tlbc_index)
			python->tlbc_index = (__u32)field_at(frame, offsets->frame.tlbc_index);
		code = cpython_function(s, field_at(frame, offsets->frame.code) & ~STACK_REF_TAGS);
		if (code == CODE_IS_CORRUPT)
			return false;
		if (code == CODE_IS_SHOWN)
			runtime_push(s, 0,
				     cpython_layout(s)->minor <= 10 && has_own_call(s) ?
					     PERFPIN_RUNTIME_REPLACES :
					     0);
	}
	return true;
}

static long cpython_step(__u32 index, struct scratch **context)
{
	struct scratch *s = *context;
	struct cpython_state *python = &s->cpython;

	if (!cpython_take_frame(s)) {
		s->runtime.end = PERFPIN_RUNTIME_BROKEN;
		return 1;
	}
	/* Brent's method finds a cycle with one mark. */
	if (!(index & (index + 1)))
		python->cycle_mark = python->frame;
	python->frame = field_at(frame_copy(python), cpython_offsets(s)->frame.previous);
	if (cpython_layout(s)->minor == 11 && python->frame == python->outer_frame) {
		cpython_place_at(s, python->cframe);
		python->cframe = python->outer_cframe;
		if (python->frame)
			cpython_read_outer_cframe(s);
	}
	if (python->frame)
		return 0;
	s->runtime.end = PERFPIN_RUNTIME_COMPLETE;
	return 1;
}

/* Walks the frames of one thread state. */
static __always_inline void cpython_walk_frames(struct scratch *s)
{
	if (cpython_layout(s)->minor == 11)
		cpython_read_outer_cframe(s);
	s->runtime.end = PERFPIN_RUNTIME_TOO_DEEP;
	bpf_loop(CPYTHON_MAX_FRAMES, cpython_step, &s, 0);
}

/* How many interpreters' frames one stack can have. */
#define CPYTHON_MAX_NESTING 3

__global int cpython_walk(struct scratch *s)
{
	struct cpython_state *python;

	if (!s || !cpython_is_on())
		return 0;
	python = &s->cpython;
	python->cycle_mark = python->cframe = python->frames_size = 0;
	python->code = python->filename = python->tlbc_index = 0;
	python->placed = python->native = python->codes.size = python->strings.size = 0;
	if (!cpython_thread_find(s)) {
		s->runtime.end = python->search.is_idle ? PERFPIN_RUNTIME_NO_FRAMES :
							  PERFPIN_RUNTIME_NO_THREAD;
		return 0;
	}
	for (int i = 1; i <= CPYTHON_MAX_NESTING; i++) {
		cpython_walk_frames(s);
		if (s->runtime.end != PERFPIN_RUNTIME_COMPLETE || !python->search.interpreter ||
		    !cpython_thread_search(s))
			break;
		s->runtime.end = PERFPIN_RUNTIME_TOO_DEEP;
	}
	/* Memory that was once a thread's state can go on looking like it. */
	if (s->runtime.end == PERFPIN_RUNTIME_BROKEN || !s->runtime.walked)
		*known_thread(s) = 0;
	if (cpython_layout(s)->minor <= 10)
		return cpython_place_in_order(s);
	return cpython_place_at(s, python->cframe);
}
