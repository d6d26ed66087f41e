/* SPDX-License-Identifier: MIT */
/*
 * Going on with a user stack that has filled the sample's buffer. The walk stops there without
 * stepping past its last frame, so it can be resumed once the buffer has been emptied.
 */
#pragma once

#include "store/callers.h"
#include "unwind/user.h"

/* This bounds the time that one sample takes: the walk ends after about 8,000 frames. */
#define MAX_RESUMPTIONS 64

struct frames_move {
	struct scratch *scratch;
	__u32 first;
};

static long move_frame(__u32 index, struct frames_move *move)
{
	struct scratch *s = move->scratch;
	const __u64 from = bounded(move->first + index, RECORD_WORDS);
	const __u64 to = deep_index(s->deep.walked++);

	s->deep.frames[to] = s->sample.user.frames[from];
	s->deep.sps[to] = s->unwinder.walk.sps[from];
	return 0;
}

/* Moves the buffer's frames from first on to the deep stack. */
static __always_inline void move_frames(struct scratch *s, __u32 first)
{
	struct frames_move move = { .scratch = s, .first = first };

	bpf_loop(s->sample.user.depth - first, move_frame, &move, 0);
}

static __always_inline void prepare_resumption(struct scratch *s)
{
	/* The last frame is stored again. A depth of 0 would tell the walk that it is the
	 * innermost. */
	s->deep.walked--;
	s->sample.user.depth = 1;
	s->unwinder.walk.first_place = s->deep.walked - 1;
}

/* Fills the buffer once more, and empties it. Returns whether the stack goes on. */
__global int walk_resume(struct scratch *s)
{
	if (!s)
		return false;
	prepare_resumption(s);
	walk_frames(s);
	move_frames(s, 1);
	return s->sample.user.end == PERFPIN_END_TOO_DEEP;
}

/* The sample's own end stays PERFPIN_END_TOO_DEEP. */
static __always_inline void end_deep_stack(struct scratch *s)
{
	s->deep.end = s->sample.user.end;
	s->sample.user.end = PERFPIN_END_TOO_DEEP;
}

static __always_inline void walk_deep_stack(struct scratch *s)
{
	s->deep.walked = 0;
	move_frames(s, 0);
	for (__u32 i = 0; i < MAX_RESUMPTIONS && walk_resume(s); i++)
		;
	end_deep_stack(s);
}

/* Call after unwind_user(). This adds the rest of a deep stack, and the runtime's frames. */
static __always_inline void unwind_deep_stack(struct scratch *s)
{
	if (unlikely(s->sample.user.end == PERFPIN_END_TOO_DEEP))
		walk_deep_stack(s);
	runtime_finish(s);
}
