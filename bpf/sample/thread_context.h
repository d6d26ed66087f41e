/* SPDX-License-Identifier: MIT */
/* Reads the trace and span ids from the record that otel_thread_ctx_v1 points to (OTEP 4947). */
#pragma once

#include <thread_pointer.h>

#include "store/labels.h"
#include "unwind/go.h"

/* Where the address of the thread's vector of TLS blocks is, from the thread pointer. */
#ifdef __TARGET_ARCH_x86
#define GLIBC_DTV 8
#define MUSL_DTV  8
#else
#define GLIBC_DTV 0
#define MUSL_DTV  (-8)
#endif

/* A TLS descriptor's argument is an offset if it is below this, and else an address. */
#define MAX_STATIC_TLS (4 << 20)

struct thread_context {
	__u64 ids[3];
	__u8 valid;
};

static __always_inline __u64 thread_pointer(void)
{
	const struct task_struct___threads *task = (const void *)sampled_task();

	return read_field(task, THREAD_POINTER);
}

/* index is the address of a module's number and an offset. Returns 0 if there is no block yet. */
static __always_inline __u64 dynamic_tls_address(const struct label_source *source, __u64 index)
{
	/* NOLINTNEXTLINE(bugprone-branch-clone): the two differ on arm64 */
	const __u64 vector = user_word(thread_pointer() + (source->is_musl ? MUSL_DTV : GLIBC_DTV));
	const __u64 module = user_word(index), entry_size = source->is_musl ? 8 : 16;
	__u64 block;

	/* musl has the vector's length in entry 0, and glibc in the one before. */
	if (!module || module > user_word(source->is_musl ? vector : vector - entry_size))
		return 0;
	block = user_word(vector + module * entry_size);
	return block && block != ~0ULL ? block + user_word(index + 8) : 0;
}

/* Returns the address of this thread's otel_thread_ctx_v1, or 0. */
static __always_inline __u64 context_variable(const struct label_source *source)
{
	__s64 offset = source->context;

	if (source->tls_model == TLS_GENERAL_DYNAMIC)
		return dynamic_tls_address(source, source->context);
	if (source->tls_model == TLS_INITIAL_EXEC)
		offset = (__s64)user_word(source->context);
	if (source->tls_model == TLS_DESCRIPTOR) {
		offset = (__s64)user_word(source->context + 8);
		if (offset >= MAX_STATIC_TLS)
			return dynamic_tls_address(source, offset);
	}
	/* A slot is 0 until the dynamic linker has filled it in. */
	return offset ? thread_pointer() + offset : 0;
}

/* Puts the ids in the draft, if the thread has a valid record. */
__global int read_thread_context(struct scratch *s, const struct label_source *source)
{
	struct thread_context context;
	__u64 variable, record;

	if (!labels_are_on() || !s || !source || source->tls_model == TLS_NONE)
		return 0;
	/* A read that faults is slow, so null pointers are not tried. */
	variable = context_variable(source);
	record = variable ? user_word(variable) : 0;
	if (!record || read_user(&context, offsetof(struct thread_context, valid) + 1, record) ||
	    context.valid != 1)
		return 0;
	__builtin_memcpy(&s->builder.draft.words[1], context.ids, sizeof(context.ids));
	return 0;
}
