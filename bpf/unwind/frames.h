/* SPDX-License-Identifier: MIT */
/* Adding a native frame to the user stack, and ending that stack. */
#pragma once

#include "unwind/descriptors.h"

/* What a step of the walk returns. */
enum walk_result {
	WALK_DECLINED = -1, /* nothing was done, and the frame is left to the native unwinder */
	WALK_GOES_ON,
	WALK_ENDED,
	WALK_IN_RUNTIME, /* nothing was done, and the frame may be a runtime's */
};

static __always_inline int end_walk(struct scratch *s, __u32 end)
{
	if (s->unwinder.walk.lacked_table && end == PERFPIN_END_BROKEN)
		end = PERFPIN_END_WAITING;
	else if (s->unwinder.walk.lacked_table && end == PERFPIN_END_COMPLETE)
		end = PERFPIN_END_GUESSED;
	s->sample.user.end = end;
	return WALK_ENDED;
}

/* An interpreter's frames are placed among the native ones by their addresses on the stack. */
static __always_inline void store_frame(struct scratch *s, __u32 depth, __u64 frame, __u64 sp)
{
	const __u64 index = bounded(depth, RECORD_WORDS);

	s->sample.user.frames[index] = frame;
	s->unwinder.walk.sps[index] = sp;
}

static __always_inline void store_pc(struct scratch *s)
{
	const struct walk *walk = &s->unwinder.walk;

	store_frame(s, s->sample.user.depth++, walk->pc + walk->mapping.to_frame, walk->sp);
}

static __always_inline int end_walk_at_pc(struct scratch *s, __u32 end)
{
	store_pc(s);
	return end_walk(s, end);
}
