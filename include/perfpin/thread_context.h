/* SPDX-License-Identifier: MIT */
/*
 * Tells profilers which trace a thread is working for, as OpenTelemetry's OTEP 4947 lays down.
 * There is nothing to link, and any number of files may include this. An executable that will be
 * stripped needs -Wl,--export-dynamic-symbol=otel_thread_ctx_v1.
 *
 * For Rust or another language, this makes an object that exports the two functions:
 *
 *	cc -c -O2 -fPIC -DPERFPIN_TRACE_FUNCTION= -x c perfpin/thread_context.h -o thread_context.o
 */
#ifndef PERFPIN_THREAD_CONTEXT_H
#define PERFPIN_THREAD_CONTEXT_H

#include <stdint.h>
#include <string.h>

#ifndef PERFPIN_TRACE_FUNCTION
#define PERFPIN_TRACE_FUNCTION static inline
#endif

#ifdef __cplusplus
extern "C" {
#endif

struct perfpin_thread_context {
	uint8_t trace_id[16]; /* these two and trace_flags are as in W3C Trace Context */
	uint8_t span_id[8];
	uint8_t valid; /* a reader ignores the record unless this is 1 */
	uint8_t trace_flags;
	uint16_t attributes_size; /* of what follows the record */
};

/* Profilers look for this name. It is weak, so that all definitions become one variable. */
__attribute__((weak, visibility("default"))) __thread void *otel_thread_ctx_v1;

__attribute__((weak)) __thread struct perfpin_thread_context perfpin_own_thread_context;

/* From now on, this thread's samples belong to no trace. */
PERFPIN_TRACE_FUNCTION void perfpin_trace_clear(void)
{
	/* A profiler reads while the thread is interrupted, so only the compiler needs fences. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	__atomic_store_n(&otel_thread_ctx_v1, (void *)0, __ATOMIC_RELAXED);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* From now on, this thread's samples have these ids. They are copied. */
PERFPIN_TRACE_FUNCTION void perfpin_trace_set(const uint8_t trace_id[16], const uint8_t span_id[8],
					      uint8_t trace_flags)
{
	struct perfpin_thread_context *context = &perfpin_own_thread_context;

	perfpin_trace_clear();
	memcpy(context->trace_id, trace_id, sizeof(context->trace_id));
	memcpy(context->span_id, span_id, sizeof(context->span_id));
	context->trace_flags = trace_flags;
	context->valid = 1;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	__atomic_store_n(&otel_thread_ctx_v1, (void *)context, __ATOMIC_RELAXED);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

#ifdef __cplusplus
}
#endif

#endif /* PERFPIN_THREAD_CONTEXT_H */
