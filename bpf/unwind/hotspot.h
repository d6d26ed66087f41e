/* SPDX-License-Identifier: MIT */
/*
 * Unwinds the code that HotSpot generates. The interpreter and most stubs keep a frame pointer.
 * Compiled methods do not, but each has a frame of one size. The step_*() functions here store the
 * walk's frame, and return an enum walk_result.
 *
 * Linux 6.1 allows eight levels of calls, and hotspot_step() can be the fourth. So the names are
 * found at most two levels below it.
 */
#pragma once

#include "unwind/hotspot_scopes.h"
#include "unwind/steps.h"

/* An interpreted frame, in words below its frame pointer. */
#define INTERPRETER_SENDER_SP 1
#define INTERPRETER_LAST_SP   2 /* not 0 while the method is calling another */
#define INTERPRETER_METHOD    3

/* A method has at most 65,535 locals, and as many words of operands. */
#define MAX_JAVA_FRAME_SIZE (1 << 20)

/* The most frames that hotspot_step() takes in one call. */
#define JAVA_RUN 64

static __always_inline int step_to(struct scratch *s, __u64 return_address, __u64 sp, __u64 fp)
{
	struct walk *walk = &s->unwinder.walk;

	if (!return_address || sp - walk->sp > MAX_JAVA_FRAME_SIZE)
		return end_walk_at_pc(s, PERFPIN_END_BROKEN);
	store_pc(s);
	walk->pc = caller_pc(return_address);
	walk->sp = sp;
	walk->fp = fp;
	walk->sp_is_exact = true;
	walk->is_innermost = false;
	return WALK_GOES_ON;
}

/* Steps by the frame record at an address, to a caller with this stack pointer. */
static __always_inline int step_by_record(struct scratch *s, __u64 record, __u64 sp)
{
	struct walk *walk = &s->unwinder.walk;
	__u64 fp;

	if (record < walk->sp || !stack_read(walk, record))
		return end_walk_at_pc(s, PERFPIN_END_BROKEN);
	fp = walk->word;
	return step_to(s, stack_read(walk, record + 8) ? walk->word : 0, sp, fp);
}

__global int step_by_frame_pointer(struct scratch *s)
{
	struct walk *walk;
	__u64 record;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return WALK_ENDED;
	walk = &s->unwinder.walk;
	record = walk->fp;
	/* The entry barrier's stub has a marker between the two words of its record. */
	if (record >= walk->sp && stack_read(walk, record + 8) && walk->word == -1ULL &&
	    stack_read(walk, record)) {
		const __u64 fp = walk->word;

		return step_to(s, stack_read(walk, record + 16) ? walk->word : 0, record + 24, fp);
	}
	return step_by_record(s, record, record + FRAME_RECORD_SIZE);
}

__global int step_by_shape(struct scratch *s)
{
	const struct frame_shape *shape;
	struct walk *walk;
	__u64 sp;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return WALK_ENDED;
	shape = &s->hotspot.shape;
	walk = &s->unwinder.walk;
	sp = walk->sp + shape->size;
	if (!walk->sp_is_exact)
		return end_walk_at_pc(s, PERFPIN_END_BROKEN);
	if (shape->has_record)
		return step_by_record(s, sp - FRAME_RECORD_SIZE, sp);
	return step_to(s, bare_return_address(walk, shape->size), sp, walk->fp);
}

/* Returns a word of the interpreted frame, or 0. */
static __always_inline __u64 frame_word(struct walk *walk, __u64 below)
{
	return stack_read(walk, walk->fp - 8 * below) ? walk->word : 0;
}

/* Returns whether nothing but a return address lies below the arguments of the frame's call. */
static __always_inline bool is_at_call(struct walk *walk)
{
	const __u64 last_sp = frame_word(walk, INTERPRETER_LAST_SP);

	/* Since Java 21 it is a number of words from the frame pointer. */
	return ((__s64)last_sp < 0 ? walk->fp + 8 * last_sp : last_sp) - walk->sp <=
	       FRAME_RECORD_SIZE;
}

/*
 * The interpreter can be interrupted while it enters or leaves a method, which then has no frame to
 * name it by. If its caller is interpreted too, the frame pointer gives that one's frame.
 */
__global int is_between_frames(struct scratch *s)
{
	struct walk *walk;
	__u64 sp;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return false;
	walk = &s->unwinder.walk;
	if (walk->fp - walk->sp < MAX_JAVA_FRAME_SIZE && !is_building_interpreted_frame(walk) &&
	    (!frame_word(walk, INTERPRETER_LAST_SP) || is_at_call(walk)))
		return false;
	code_load(s, walk->pc);
	return is_building_interpreted_frame(walk) ||
	       !is_interpreted(s, interpreter_return_address(s, &sp));
}

static __always_inline int step_between_frames(struct scratch *s)
{
	struct walk *walk = &s->unwinder.walk;
	__u64 return_address, sp;

	if (blob_search(s) && stub_intern(s, BLOB(s, __u64, blob_name)))
		runtime_push(s, next_place(s), PERFPIN_RUNTIME_REPLACES);
	if (is_building_interpreted_frame(walk)) {
		sp = walk->fp == walk->sp ? sender_sp_register(s) :
					    frame_word(walk, INTERPRETER_SENDER_SP);
		return step_by_record(s, walk->fp, sp);
	}
	return_address = interpreter_return_address(s, &sp);
	return step_to(s, is_in_code_cache(s, return_address) ? return_address : 0, sp, walk->fp);
}

static __always_inline void interpreted_push(struct scratch *s)
{
	struct walk *walk = &s->unwinder.walk;
	/* The lowest word comes first, so that one copy of the stack serves them all. */
	const __u64 saved_bytecode = frame_word(walk, INTERPRETER_BYTECODE);
	const __u64 bytecode = walk->is_innermost ? bytecode_register(walk) : saved_bytecode;
	const __u64 pool_cache = frame_word(walk, INTERPRETER_POOL_CACHE);
	const __u64 method = frame_word(walk, INTERPRETER_METHOD);
	const __u64 key =
		function_key(s, method, hash_add(pool_cache, bytecode), s->hotspot.jvm.collections);

	if (!function_find(s, key) && pool_cache && method_name(s, method, pool_cache) &&
	    method_find_line(s, method, bytecode) && s->hotspot.jvm.collections_at)
		function_remember(s, key);
	runtime_push(s, next_place(s), s->runtime.function.ref ? PERFPIN_RUNTIME_REPLACES : 0);
}

__global int step_interpreted(struct scratch *s)
{
	struct walk *walk;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return WALK_ENDED;
	walk = &s->unwinder.walk;
	if (walk->is_innermost && is_between_frames(s))
		return step_between_frames(s);
	if (walk->fp - walk->sp > MAX_JAVA_FRAME_SIZE)
		return end_walk_at_pc(s, PERFPIN_END_BROKEN);
	interpreted_push(s);
	/* The arguments and locals lie between the frame and its caller's. */
	return step_by_record(s, walk->fp, frame_word(walk, INTERPRETER_SENDER_SP));
}

/* Returns whether the pc is in the function's body, and not in an epilogue. */
static __always_inline bool shape_after_prologue(struct scratch *s)
{
	if (shape_in_epilogue(&s->hotspot))
		return false;
	s->hotspot.shape.size += pushed_by_intrinsic(s);
	return true;
}

/* Corrects the shape of an interrupted frame. Returns whether the pc is in the function's body. */
__global int shape_of_interrupted(struct scratch *s)
{
	struct hotspot *h;
	__u64 pc, entry;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return false;
	h = &s->hotspot;
	pc = s->unwinder.walk.pc;
	entry = h->blob.compile_id ? verified_entry(s) : h->blob.code;
	/* The intrinsics of method handles only jump. */
	if (pc < entry || !h->blob.frame_size)
		return !set_shape(h, BARE_FRAME_SIZE, false);
	if (h->blob.compile_id && BLOB(s, __u64, nmethod_osr_entry) > entry &&
	    pc - BLOB(s, __u64, nmethod_osr_entry) < OSR_PROLOGUE_SIZE)
		entry = BLOB(s, __u64, nmethod_osr_entry);
	else if (pc >= h->blob.frame_complete)
		return shape_after_prologue(s);
	shape_in_prologue(h, entry, pc);
	return false;
}

/* Deoptimization changes a frame's return address to a handler, and keeps the old in the frame. */
static __always_inline bool restore_original_pc(struct scratch *s)
{
	struct walk *walk = &s->unwinder.walk;

	if (!is_deopt_handler(s, walk->pc + 1))
		return true;
	if (!stack_read(walk, walk->sp + BLOB(s, __s32, nmethod_orig_pc)) ||
	    caller_pc(walk->word) - s->hotspot.blob.address >= s->hotspot.blob.size)
		return false;
	walk->pc = caller_pc(walk->word);
	return true;
}

__global int step_compiled(struct scratch *s)
{
	bool is_in_body;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return WALK_ENDED;
	is_in_body = s->unwinder.walk.pc >= s->hotspot.blob.frame_complete;
	if (s->unwinder.walk.is_innermost)
		is_in_body = shape_of_interrupted(s);
	else if (!restore_original_pc(s))
		return end_walk_at_pc(s, PERFPIN_END_BROKEN);
	nmethod_push(s, is_in_body);
	return step_by_shape(s);
}

/*
 * The quick way over a compiled caller, for a return address that this CPU has met before. Returns
 * whether it has taken the frame. The task iterator has no room for it in the verifier's budget.
 */
__global int step_cached_caller(struct scratch *s)
{
	struct cached_nmethod *known;
	struct walk *walk;
	__u64 record;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || USER_READS_CAN_MISS || !s)
		return false;
	walk = &s->unwinder.walk;
	known = nmethod_find(s);
	if (!known || known->frame_size < FRAME_RECORD_SIZE || !walk->sp_is_exact)
		return false;
	record = walk->sp + known->frame_size - FRAME_RECORD_SIZE;
	if (record % 8 || !copy_holds(walk, record))
		return false;
	if (!nmethod_is_unchanged(s, known) && !nmethod_load(s, known))
		return false;
	known->collections = s->hotspot.jvm.collections;
	s->hotspot.blob.compile_id = known->compile_id;
	if (!copied_word(walk, record + 8 - walk->copy_start) || !nmethod_push_cached(s))
		return false;
	store_pc(s);
	walk->pc = caller_pc(copied_word(walk, record + 8 - walk->copy_start));
	walk->fp = copied_word(walk, record - walk->copy_start);
	walk->sp = record + FRAME_RECORD_SIZE;
	return true;
}

/* These replace a compiled frame with interpreted ones, which at first hold stale words. */
static __always_inline bool may_be_deoptimizing(const struct hotspot *h)
{
	return stub_is(h, "DeoptimizationBlob") || stub_is(h, "UncommonTrapBlob") ||
	       (h->blob.frame_size && !h->stub_name[0]);
}

static __always_inline int step_interrupted_stub(struct scratch *s)
{
	struct hotspot *h = &s->hotspot;

	if (may_be_deoptimizing(h))
		return end_walk_at_pc(s, PERFPIN_END_BROKEN);
	if (h->blob.frame_size && h->blob.frame_complete) {
		shape_of_interrupted(s);
		return step_by_shape(s);
	}
	if (shape_in_stub(s))
		return step_by_shape(s);
	if (stub_is(h, "I2C/C2I adapters"))
		return end_walk_at_pc(s, PERFPIN_END_BROKEN);
	return step_by_frame_pointer(s);
}

/*
 * A virtual thread that is mounted again may get only its innermost frames back. They return to a
 * stub that fetches more from the heap, and their frame pointer leads to the carrier's frames.
 */
static __always_inline bool is_return_barrier(struct scratch *s)
{
	return jvm_layout(s)->version >= 21 && code_load(s, s->unwinder.walk.pc + 1) &&
	       !follows_call(&s->hotspot);
}

__global int step_stub(struct scratch *s)
{
	const struct walk *walk;
	struct hotspot *h;
	int result;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return WALK_ENDED;
	walk = &s->unwinder.walk;
	h = &s->hotspot;
	if (!walk->is_innermost && !h->blob.frame_size && is_return_barrier(s)) {
		s->runtime.function = (struct name_ref){};
		s->runtime.end = PERFPIN_RUNTIME_TOO_DEEP;
		runtime_push(s, next_place(s), PERFPIN_RUNTIME_OMITTED | PERFPIN_RUNTIME_REPLACES);
		return step_by_frame_pointer(s);
	}
	stub_push(s);
	if (walk->is_innermost) {
		result = step_interrupted_stub(s);
		/* Adapters move the stack pointer, without which a compiled frame is lost. */
		if (stub_is(h, "I2C/C2I adapters"))
			s->unwinder.walk.sp_is_exact = false;
		return result;
	}
	result = h->blob.frame_size ? step_by_shape(s) : step_by_frame_pointer(s);
	if (result == WALK_GOES_ON && may_be_deoptimizing(h) && is_interpreted(s, walk->pc))
		return end_walk(s, PERFPIN_END_BROKEN);
	return result;
}

/* Every call from C to Java goes through this stub, whose frame tells nothing and is left out. */
static __always_inline int step_over_call_stub(struct scratch *s)
{
	const int result = step_by_frame_pointer(s);

	if (result == WALK_GOES_ON)
		s->sample.user.depth--;
	return result;
}

/*
 * Loads the blob of the walk's frame, and sets the shape that it has during a call. follows_native
 * means that the callee is not generated code. Returns WALK_GOES_ON if the frame can be stepped
 * over.
 */
__global int prepare_blob_frame(struct scratch *s, int follows_native)
{
	struct walk *walk;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return WALK_ENDED;
	walk = &s->unwinder.walk;
	if (!blob_find(s))
		return is_in_code_cache(s, walk->pc) ? end_walk_at_pc(s, PERFPIN_END_BROKEN) :
						       WALK_DECLINED;
	set_shape(&s->hotspot, s->hotspot.blob.frame_size, true);
	if (walk->is_innermost && !code_load(s, walk->pc))
		return end_walk_at_pc(s, PERFPIN_END_BROKEN);
	if (follows_native && !walk->is_innermost && s->hotspot.blob.frame_size)
		walk->sp += pushed_for_call(s);
	return WALK_GOES_ON;
}

static __always_inline int step_generated(struct scratch *s, bool follows_native)
{
	const struct walk *walk = &s->unwinder.walk;
	int result;

	if (is_interpreted(s, walk->pc))
		return step_interpreted(s);
	if (walk->pc + 1 == s->hotspot.jvm.call_stub_return && !walk->is_innermost)
		return step_over_call_stub(s);
	if (!USER_READS_CAN_MISS && !follows_native && step_cached_caller(s))
		return WALK_GOES_ON;
	result = prepare_blob_frame(s, follows_native);
	if (result != WALK_GOES_ON)
		return result;
	return s->hotspot.blob.compile_id ? step_compiled(s) : step_stub(s);
}

/* Takes frames for as long as they stay in the walk's mapping. */
__global int hotspot_step(struct scratch *s)
{
	const struct walk *walk;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s || !is_anonymous(&s->unwinder.walk.mapping))
		return WALK_DECLINED;
	walk = &s->unwinder.walk;
	if (!s->runtime.walked && !jvm_refresh(s))
		return WALK_DECLINED;
	for (__u32 i = 0; i < JAVA_RUN; i++) {
		const int result = step_generated(s, i == 0);

		if (result != WALK_GOES_ON)
			return result;
		if (walk->pc - walk->mapping.start >= walk->mapping.size ||
		    s->sample.user.depth >= PERFPIN_MAX_DEPTH - 1)
			break;
	}
	return WALK_GOES_ON;
}
