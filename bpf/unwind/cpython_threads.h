/* SPDX-License-Identifier: MIT */
/*
 * Finds the sampled thread's PyThreadState in the interpreters' lists. That needs nothing from the
 * C library but that pthread_self() is at or just below the thread pointer, as in glibc and musl.
 * The state that was found last and the values of the thread's pthread keys are tried first.
 */
#pragma once

#include <thread_pointer.h>

#include "unwind/cpython_objects.h"

#define CPYTHON_MAX_THREADS 4096

/*
 * On arm64 the kernel learns a program's thread pointer only at its next context switch. A process
 * that has one thread needs none, and the threads that it starts are given theirs by the kernel.
 */
#if defined(__TARGET_ARCH_x86)
#define MAX_PTHREAD_SIZE	    0
#define THREAD_POINTER_CAN_BE_STALE false
#else
#define MAX_PTHREAD_SIZE	    4096
#define THREAD_POINTER_CAN_BE_STALE true
#endif

/* Where glibc has the values of the first pthread keys, from the thread pointer; a guess. */
#if defined(__TARGET_ARCH_x86)
#define FIRST_KEYS_OFFSET 0x310
#else
#define FIRST_KEYS_OFFSET (-0x640)
#endif
#define FIRST_KEYS 32 /* each is a sequence number and a value */

static __always_inline __u64 *known_thread(struct scratch *s)
{
	const __u64 hash = hash_add(s->runtime.process, s->cpython.search.thread_pointer);

	return &s->cpython.known_threads[bounded(hash >> 32, CPYTHON_KNOWN_THREADS)];
}

static __always_inline bool thread_copy(struct scratch *s, __u64 thread)
{
	return !read_user(s->cpython.copy,
			  bounded(cpython_layout(s)->thread_size, CPYTHON_THREAD_SIZE), thread);
}

/* Returns a cframe's current frame, and notes its last field, the cframe before it. Both can be 0. */
static __always_inline __u64 cframe_read(struct scratch *s, __u64 cframe)
{
	const struct cpython_offsets *offsets = cpython_offsets(s);

	read_user(s->cpython.copy, bounded(offsets->cframe.previous, CPYTHON_FRAME_SIZE) + 8,
		  cframe);
	s->cpython.next_cframe = cpython_field(s, offsets->cframe.previous);
	return cpython_field(s, offsets->cframe.current_frame);
}

/* If the copied state is the sampled thread's and has frames, this starts the walk at them. */
__global int cpython_thread_take(struct scratch *s)
{
	const struct cpython_offsets *offsets;
	struct cpython_state *python;

	if (!s || !cpython_is_on())
		return false;
	offsets = cpython_offsets(s);
	python = &s->cpython;
	if (python->search.thread_pointer - cpython_field(s, offsets->thread.thread_id) >
		    MAX_PTHREAD_SIZE &&
	    !python->search.is_alone)
		return false;
	python->frame = cpython_field(s, offsets->thread.frame);
	if (offsets->cframe.previous) {
		python->cframe = python->frame;
		python->frame = cframe_read(s, python->cframe);
	}
	/* A new thread's state can bear its parent's id until it starts, so the search goes on. */
	python->search.is_idle = !python->frame;
	return python->frame != 0;
}

static long search_thread(__u32 index, struct scratch **context)
{
	struct scratch *s = *context;
	const struct cpython_offsets *offsets = cpython_offsets(s);
	struct cpython_search *search = &s->cpython.search;
	const __u64 thread = search->thread;

	if (!thread) {
		if (!search->interpreter)
			return 1;
		search->thread =
			cpython_word(s, search->interpreter + offsets->interpreter.threads_head);
		search->interpreter =
			cpython_word(s, search->interpreter + offsets->interpreter.next);
		return 0;
	}
	if (!thread_copy(s, thread))
		return 1;
	search->thread = cpython_field(s, offsets->thread.next);
	if (!cpython_thread_take(s))
		return 0;
	*known_thread(s) = thread;
	search->thread = 0;
	return 1;
}

/*
 * Goes on with the search. Returns whether it has found frames. A thread that has entered a
 * subinterpreter has more of them in an older interpreter, which is later in the list.
 */
__global int cpython_thread_search(struct scratch *s)
{
	if (!s || !cpython_is_on())
		return false;
	s->cpython.frame = 0;
	bpf_loop(CPYTHON_MAX_THREADS, search_thread, &s, 0);
	return s->cpython.frame != 0;
}

/* Takes a guess at the state, if it is right. One is freed only when it has no frames. */
__global int cpython_thread_try(struct scratch *s, __u64 thread)
{
	const struct cpython_offsets *offsets;
	struct cpython_search *search;

	if (!s || !cpython_is_on() || !thread)
		return false;
	offsets = cpython_offsets(s);
	search = &s->cpython.search;
	if (!thread_copy(s, thread) ||
	    cpython_field(s, offsets->thread.interp) != search->interpreter ||
	    !cpython_thread_take(s))
		return false;
	*known_thread(s) = thread;
	search->interpreter = cpython_word(s, search->interpreter + offsets->interpreter.next);
	return true;
}

/* Up to 3.14 a pthread key leads to the state, which saves a walk past every other thread's. */
static __always_inline bool try_pthread_keys(struct scratch *s)
{
	__u64 *keys = s->cpython.frames;

	if (read_user(keys, FIRST_KEYS * 16, s->cpython.search.thread_pointer + FIRST_KEYS_OFFSET))
		return false;
	for (__u32 i = 0; i < FIRST_KEYS; i++)
		if (cpython_thread_try(s, keys[2 * i + 1]))
			return true;
	return false;
}

/* Sets the walk's first frame. Returns whether the thread has one. */
__global int cpython_thread_find(struct scratch *s)
{
	const struct task_struct___threads *task = (const void *)sampled_task();
	const struct cpython_offsets *offsets;
	struct cpython_search *search;

	if (!s || !cpython_is_on())
		return false;
	offsets = cpython_offsets(s);
	search = &s->cpython.search;
	search->thread_pointer = read_field(task, THREAD_POINTER);
	search->is_alone = THREAD_POINTER_CAN_BE_STALE && read_field(task, signal, nr_threads) == 1;
	search->is_idle = false;
	search->thread = 0;
	search->interpreter =
		cpython_word(s, s->unwinder.runtime.load_bias + cpython_layout(s)->runtime +
					offsets->runtime.interpreters_head);
	if (!search->interpreter) {
		search->is_idle = true;
		return false;
	}
	return cpython_thread_try(s, *known_thread(s)) || try_pthread_keys(s) ||
	       cpython_thread_search(s);
}
