/* SPDX-License-Identifier: MIT */
/*
 * Unwinds V8's frames, which are in JIT code and in its builtins. All of them have a frame record.
 * Below it, a JavaScript frame has its context and its closure, and any other frame a small integer.
 */
#pragma once

#include "store/runtime_stacks.h"
#include "unwind/frames.h"
#include "unwind/steps.h"
#include "unwind/v8_inlined.h"

/* These are below the frame pointer. */
#define V8_FRAME_CONTEXT 8
#define V8_FRAME_CLOSURE 16

/* A caller's frame and the arguments after it take more than this. */
#define V8_FRAME_HEADER 32

static __always_inline bool v8_in_builtins(const struct scratch *s)
{
	const struct walk *walk = &s->unwinder.walk;
	const __u64 offset = (walk->pc + walk->mapping.to_frame) % MAX_FILE_OFFSET;

	return walk->mapping.table.serial == s->unwinder.runtime.serial &&
	       offset - v8_layout(s)->builtins_start < v8_layout(s)->builtins_size;
}

static __always_inline bool v8_in_own_code(const struct scratch *s)
{
	return is_anonymous(&s->unwinder.walk.mapping) || v8_in_builtins(s);
}

/* Makes sure that the copy of the stack has the frame's record and the two words below it. */
static __always_inline bool v8_copy_frame(struct walk *walk)
{
	const __u64 first = walk->fp - V8_FRAME_CLOSURE;

	if (walk->fp < walk->sp || walk->fp % 8)
		return false;
	return (copy_holds(walk, first) && copy_holds(walk, walk->fp)) ||
	       copy_stack(walk, first, V8_FRAME_CLOSURE + FRAME_RECORD_SIZE);
}

static __always_inline __u64 v8_frame_word(const struct walk *walk, __s64 offset)
{
	return copied_word(walk, walk->fp + offset - walk->copy_start);
}

/* Returns 0 unless the frame at fp is one of JavaScript, and its closure has been pushed. */
static __always_inline __u64 v8_frame_closure(const struct walk *walk)
{
	if (walk->fp - walk->sp < V8_FRAME_CLOSURE ||
	    !v8_is_object(v8_frame_word(walk, -V8_FRAME_CONTEXT)))
		return 0;
	return v8_frame_word(walk, -V8_FRAME_CLOSURE);
}

static __always_inline void v8_push_closure(struct scratch *s, __u64 closure, __u32 place,
					    __u32 flags)
{
	if (v8_find_closure(s, closure) != V8_NOT_JAVASCRIPT)
		runtime_push(s, place, flags);
}

/*
 * Stores the walk's frame, and goes on to the caller of the frame at fp. Returns whether that is
 * one of V8's too, and is ready to be named.
 */
__global int v8_step_by_record(struct scratch *s)
{
	struct walk *walk;

	if (!runtime_is_on(RUNTIME_V8) || !s)
		return false;
	walk = &s->unwinder.walk;
	store_pc(s);
	walk->pc = caller_pc(v8_frame_word(walk, 8));
	walk->sp = walk->fp + FRAME_RECORD_SIZE;
	walk->fp = v8_frame_word(walk, 0);
	walk->sp_is_exact = FRAME_RECORD_GIVES_SP;
	walk->is_innermost = false;
	s->v8.pc_is_guess = false;

	if (s->sample.user.depth >= PERFPIN_MAX_DEPTH - 1 ||
	    (walk->pc - walk->mapping.start >= walk->mapping.size && !mapping_select_cached(s)))
		return false;
	return v8_in_own_code(s) && v8_copy_frame(walk);
}

static __always_inline bool v8_code_is_of(struct scratch *s, __u64 closure)
{
	return closure &&
	       v8_field(s, closure, v8_layout(s)->function_shared) == v8_compiled_function(s);
}

/* Whether the interrupted frame's prologue has set fp, but has not pushed all that follows. */
static __always_inline bool v8_frame_is_being_built(const struct walk *walk)
{
	return walk->fp - walk->sp + BARE_FRAME_SIZE <= V8_FRAME_HEADER;
}

/* Returns the return address of code that has no frame, if it has pushed this many bytes. */
static __always_inline __u64 v8_return_address(struct walk *walk, __u64 pushed)
{
	if (!BARE_FRAME_SIZE)
		return walk->registers[DWARF_LR % ARRAY_SIZE(walk->registers)];
	if (!stack_read(walk, walk->sp + pushed))
		return 0;
	/* A prologue has just pushed the frame pointer. */
	if (walk->word == walk->fp && !stack_read(walk, walk->sp + pushed + 8))
		return 0;
	return walk->word;
}

/*
 * Stores the interrupted frame, which has not set fp, and goes on to its caller. If the return
 * address is wrong, the caller has no native frame, but its closure still names it.
 */
static __always_inline int v8_step_frameless(struct scratch *s, __u64 pushed)
{
	struct walk *walk = &s->unwinder.walk;
	const __u64 pc = walk->pc, to_frame = walk->mapping.to_frame;
	const bool is_under_javascript = v8_frame_closure(walk);

	walk->pc = caller_pc(v8_return_address(walk, pushed));
	if (mapping_select(s) == LOOKUP_FOUND && (!is_under_javascript || v8_in_own_code(s))) {
		store_frame(s, s->sample.user.depth++, pc + to_frame, walk->sp);
		walk->sp += pushed + BARE_FRAME_SIZE;
		walk->is_innermost = false;
		s->v8.pc_is_guess = true;
		return WALK_GOES_ON;
	}
	walk->pc = pc;
	/* The rest of the mapping is the wrong guess's, so let it cover this frame alone. */
	walk->mapping.start = pc;
	walk->mapping.size = 1;
	walk->mapping.to_frame = to_frame;
	if (!v8_copy_frame(walk))
		return end_walk_at_pc(s, PERFPIN_END_BROKEN);
	v8_push_closure(s, v8_frame_closure(walk), next_place(s) + 1, 0);
	v8_step_by_record(s);
	return WALK_GOES_ON;
}

/* Code that is not JavaScript would otherwise be as many frames as it has addresses. */
static __always_inline void v8_push_marked_frame(struct scratch *s)
{
	const struct walk *walk = &s->unwinder.walk;
	const __u64 marker = v8_frame_word(walk, -V8_FRAME_CONTEXT);

	if (!marker || walk->fp == walk->sp)
		return;
	if (marker == v8_layout(s)->regexp_marker)
		v8_name_kind(s, "[regexp]", sizeof("[regexp]") - 1);
	else if (marker == v8_layout(s)->wasm_marker)
		v8_name_kind(s, "[wasm]", sizeof("[wasm]") - 1);
	else
		return;
	runtime_push(s, next_place(s), PERFPIN_RUNTIME_REPLACES);
}

/*
 * The next three add a frame's functions. They return this, or if the frame has no record, how many
 * bytes it has put on the stack.
 */
#define V8_BY_RECORD (-1)

static __always_inline int v8_push_jit_frame(struct scratch *s)
{
	const struct walk *walk = &s->unwinder.walk;
	const __u64 closure = v8_frame_closure(walk);
	bool has_frame;

	if ((closure || walk->is_innermost) && v8_find_optimised_code(s, closure)) {
		if (walk->is_innermost)
			has_frame = v8_frame_is_being_built(walk) || v8_code_is_of(s, closure);
		else
			has_frame = !s->v8.pc_is_guess || v8_code_is_of(s, closure);
		if (has_frame || walk->is_innermost) {
			v8_push_optimised(s);
			return has_frame ? V8_BY_RECORD : 0;
		}
	}
	if (closure)
		v8_push_closure(s, closure, next_place(s), PERFPIN_RUNTIME_REPLACES);
	else
		v8_push_marked_frame(s);
	return V8_BY_RECORD;
}

/* Most builtins run on their caller's frame. The unwind table knows of many which do. */
static __always_inline int v8_push_builtin_frame(struct scratch *s)
{
	const struct walk *walk = &s->unwinder.walk;
	const struct rule *rule = &walk->rule;

	if (!walk->is_innermost) {
		v8_push_closure(s, v8_frame_closure(walk), next_place(s), PERFPIN_RUNTIME_REPLACES);
		return V8_BY_RECORD;
	}
	rule_load(s);
	if ((rule->kind == RULE_PLAIN || rule->kind == RULE_GENERAL) &&
	    rule->cfa_register == DWARF_SP && rule->cfa_offset >= BARE_FRAME_SIZE &&
	    walk->sp + rule->cfa_offset + rule->fp_offset != walk->fp)
		return rule->cfa_offset - BARE_FRAME_SIZE;
	/* On JavaScript's frame, the builtin has none of its own, or else is the interpreter. */
	return v8_find_closure(s, v8_frame_closure(walk)) == V8_NOT_JAVASCRIPT ? V8_BY_RECORD : 0;
}

__global int v8_push_frame(struct scratch *s)
{
	if (!runtime_is_on(RUNTIME_V8) || !s)
		return V8_BY_RECORD;
	return is_anonymous(&s->unwinder.walk.mapping) ? v8_push_jit_frame(s) :
							 v8_push_builtin_frame(s);
}

/*
 * The quick way to name a caller that had no inlined call at this return address before. It takes
 * the name from the closure, without a look at the code. If the function has since been compiled
 * again, with a call at the same address, the frame at worst lacks its inlined calls.
 *
 * Returns whether it has pushed the function. If not, caller_key is the key that it lacked, or 0.
 */
__global int v8_push_cached_caller(struct scratch *s)
{
	const struct v8_layout *layout;
	struct rule_cache *cached;
	__u64 closure, shared, script;
	__u32 literal_id;

	if (!runtime_is_on(RUNTIME_V8) || USER_READS_CAN_MISS || !s ||
	    !(cached = array_at(&rule_caches, s->sample.bank)))
		return false;
	layout = v8_layout(s);
	s->v8.caller_key = 0;
	s->v8.has_failed = false;
	closure = v8_frame_closure(&s->unwinder.walk);
	if (!v8_is_object(closure))
		return false;
	shared = v8_load_through(s, cached, closure - V8_OBJECT_TAG + layout->function_shared);
	script = v8_load_through(s, cached, shared - V8_OBJECT_TAG + layout->shared_script);
	literal_id = v8_load_through(s, cached, shared - V8_OBJECT_TAG + layout->shared_literal_id);
	s->v8.caller_key = hash_add(v8_function_key(s, script, literal_id), s->unwinder.walk.pc);
	if (s->v8.has_failed)
		s->v8.caller_key = 0;
	if (!s->v8.caller_key || !function_find(s, s->v8.caller_key))
		return false;
	runtime_push(s, next_place(s), PERFPIN_RUNTIME_REPLACES);
	return true;
}

/* Caches the frame that has just been pushed, if it is one function. */
__global int v8_remember_caller(struct scratch *s)
{
	if (runtime_is_on(RUNTIME_V8) && s && s->v8.caller_key &&
	    s->runtime.walked == s->v8.callees + 1 &&
	    v8_find_closure(s, v8_frame_closure(&s->unwinder.walk)) == V8_NAMED)
		function_remember(s, s->v8.caller_key);
	return 0;
}

/* The task iterator has no room for the quick way in the verifier's budget. */
static __always_inline void v8_push_caller(struct scratch *s)
{
	if (!USER_READS_CAN_MISS && v8_push_cached_caller(s))
		return;
	s->v8.callees = s->runtime.walked;
	v8_push_frame(s);
	if (!USER_READS_CAN_MISS)
		v8_remember_caller(s);
}

/* Takes one frame, and any more of V8's that need no lookup. Returns an enum walk_result. */
__global int v8_step(struct scratch *s)
{
	struct walk *walk;
	bool is_jit;
	int pushed;

	if (!runtime_is_on(RUNTIME_V8) || !s)
		return WALK_DECLINED;
	walk = &s->unwinder.walk;
	is_jit = is_anonymous(&walk->mapping);
	if (!is_jit && !v8_in_builtins(s))
		return WALK_DECLINED;
	if (!v8_copy_frame(walk))
		return is_jit || walk->is_innermost ? WALK_DECLINED :
						      end_walk_at_pc(s, PERFPIN_END_BROKEN);
	if (!s->runtime.walked)
		v8_begin_sample(s);
	pushed = v8_push_frame(s);
	if (pushed != V8_BY_RECORD)
		return v8_step_frameless(s, pushed);
	for (__u32 i = 0; v8_step_by_record(s) && i < PERFPIN_MAX_DEPTH; i++)
		v8_push_caller(s);
	return WALK_GOES_ON;
}
