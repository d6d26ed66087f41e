/* SPDX-License-Identifier: MIT */
/*
 * Calls the runtimes' unwinders. A sample has the frames of one runtime: that of its innermost
 * frame that has one. An unwinder finds its descriptor in s->unwinder.runtime, names its frames
 * with store/functions.h, and is one of two kinds:
 *
 * NAME_step(s) is for a runtime whose frames are on the native stack. It is called with the walk at
 * a frame in the runtime's file or in anonymous memory, and with room for that frame. It pushes the
 * functions there, innermost first, at next_place(). It then calls store_pc(), moves the walk to
 * the caller and returns WALK_GOES_ON; or returns end_walk_at_pc(); or WALK_DECLINED, and the
 * native unwinder stores the frame and steps over it.
 *
 * NAME_walk(s) is for an interpreter that keeps a stack of its own. It is called once, after the
 * native walk.
 *
 * Either may set s->runtime.end. Otherwise the runtime's stack is as complete as the native one.
 */
#pragma once

#include "store/runtime_stacks.h"
#include "unwind/cpython.h"
#include "unwind/frames.h"
#include "unwind/hotspot.h"
#include "unwind/v8.h"

/* The walk stops at a frame for which this is true. A native program's frames fail it quickly. */
static __always_inline bool may_be_runtime_frame(const struct scratch *s)
{
	const struct mapping *mapping = &s->unwinder.walk.mapping;

	return any_runtime_is_on() && s->sample.runtime != RUNTIME_CPYTHON &&
	       (table_has_runtime(&mapping->table) || is_anonymous(mapping));
}

/* Makes the runtime that was found last the sample's. */
__global int runtime_begin(struct scratch *s, const struct runtime_mapping *mapping)
{
	const struct known_process *known;

	if (!any_runtime_is_on() || !s || !mapping || !(known = known_process(&s->sample)))
		return 0;
	s->sample.runtime = s->unwinder.runtime.descriptor.kind;
	s->runtime.mapping = *mapping;
	s->runtime.process = jit_process_key(&known->mappings);
	s->runtime.end = s->unwinder.runtime.descriptor.is_supported ? PERFPIN_RUNTIME_ABSENT :
								       PERFPIN_RUNTIME_UNSUPPORTED;
	s->runtime.file = 0;
	s->runtime.walked = 0;
	s->runtime.has_unnamed = false;
	source_clear(s);
	return 0;
}

/* Returns the kind of the runtime that the walk's frame belongs to, if that is the sample's. */
__global int runtime_of_frame(struct scratch *s)
{
	const struct known_process *known;
	const struct mapping *mapping;
	bool is_jit;
	int kind;

	if (!any_runtime_is_on() || !s || !(known = known_process(&s->sample)))
		return RUNTIME_NONE;
	mapping = &s->unwinder.walk.mapping;
	is_jit = is_anonymous(mapping);
	kind = is_jit ? runtime_of_jit(s) : runtime_of_mapping(s);
	if (kind && !s->sample.runtime && !is_jit) {
		runtime_begin(s, &s->unwinder.runtime_mapping);
		s->runtime.file = (mapping->start + mapping->to_frame) >> PERFPIN_FRAME_REF_SHIFT;
	} else if (kind && !s->sample.runtime && kind != RUNTIME_CPYTHON) {
		runtime_begin(s, &known->jit.mapping);
	}
	if (kind != s->sample.runtime || !s->unwinder.runtime.descriptor.is_supported)
		return RUNTIME_NONE;
	return kind;
}

/* Returns an enum walk_result. This is inlined to leave the unwinders more levels of calls. */
static __always_inline int runtime_step(struct scratch *s)
{
	const int kind = runtime_of_frame(s);

	if (kind == RUNTIME_NONE || kind == RUNTIME_CPYTHON)
		return WALK_DECLINED;
	/* A deep walk goes on from this frame. */
	if (s->sample.user.depth >= PERFPIN_MAX_DEPTH - 1)
		return end_walk_at_pc(s, PERFPIN_END_TOO_DEEP);
	if (runtime_is_on(RUNTIME_HOTSPOT) && kind == RUNTIME_HOTSPOT)
		return hotspot_step(s);
	if (runtime_is_on(RUNTIME_V8) && kind == RUNTIME_V8)
		return v8_step(s);
	return WALK_DECLINED;
}

static __always_inline __u32 native_end(const struct scratch *s)
{
	return has_deep_stack(s) ? s->deep.end : s->sample.user.end;
}

static __always_inline __u32 runtime_end(const struct scratch *s)
{
	__u32 end = s->runtime.end;

	if (end == PERFPIN_RUNTIME_ABSENT && native_end(s) == PERFPIN_END_TOO_DEEP)
		end = PERFPIN_RUNTIME_TOO_DEEP;
	else if (end == PERFPIN_RUNTIME_ABSENT && native_end(s) != PERFPIN_END_COMPLETE &&
		 native_end(s) != PERFPIN_END_GUESSED)
		end = PERFPIN_RUNTIME_BROKEN;
	if (end > PERFPIN_RUNTIME_COMPLETE)
		return end;
	if (!s->runtime.walked)
		return PERFPIN_RUNTIME_NO_FRAMES;
	if (runtime_omits_frames(s))
		return PERFPIN_RUNTIME_TOO_DEEP;
	return s->runtime.has_unnamed ? PERFPIN_RUNTIME_UNNAMED : PERFPIN_RUNTIME_COMPLETE;
}

/* The native walk can break off in an extension, before it has reached the interpreter. */
__global int runtime_of_broken_stack(struct scratch *s)
{
	const struct known_process *known;

	if (runtime_is_on(RUNTIME_CPYTHON) && s && (known = known_process(&s->sample)) &&
	    runtime_of_jit(s) == RUNTIME_CPYTHON)
		runtime_begin(s, &known->jit.mapping);
	return 0;
}

/* Returns whether there is a runtime's stack to store. This is inlined as runtime_step() is. */
static __always_inline bool runtime_walk(struct scratch *s)
{
	/* A later frame may have been another runtime's. */
	const int kind = runtime_load(&s->unwinder.runtime, &s->runtime.mapping);

	if (!runtime_is_on(RUNTIME_CPYTHON) || kind != RUNTIME_CPYTHON)
		return kind != RUNTIME_NONE;
	if (s->unwinder.runtime.descriptor.is_supported)
		cpython_walk(s);
	/* Many programs embed Python, and seldom run it. */
	return s->runtime.walked || s->runtime.file;
}

__global int runtime_store(struct scratch *s)
{
	if (!any_runtime_is_on() || !s)
		return 0;
	s->runtime.end = runtime_end(s);
	return stack_will_be_retaken() ? 0 : store_runtime_stack(s);
}

/* Call when the native walk has ended. */
static __always_inline void runtime_finish(struct scratch *s)
{
	const __u32 end = s->sample.user.end;

	if (!any_runtime_is_on())
		return;
	if (unlikely(end == PERFPIN_END_WAITING || end == PERFPIN_END_BROKEN) && !s->sample.runtime)
		runtime_of_broken_stack(s);
	if (s->sample.runtime && runtime_walk(s))
		runtime_store(s);
	else
		s->sample.runtime = RUNTIME_NONE;
}
