// SPDX-License-Identifier: MIT
#include "sync/notices.h"

#include "features/checks.h"

/* For each CPU: room for a second of notices at the most that the sampler sends. */
#define BUFFER_BYTES (8 * KIB)

static void on_notice(void *context, int cpu, void *data, __u32 size)
{
	struct notices *notices = context;

	if (size >= sizeof(notices->pending))
		notices->pending |= *(const __u32 *)data;
}

/* A notice only says where to look, so looking everywhere makes up for any. */
static void on_lost(void *context, int cpu, __u64 count)
{
	struct notices *notices = context;

	notices->lost += count;
	notices->pending = ~0U;
}

int notices_open(struct notices *notices, int map)
{
	notices_close(notices);
	notices->buffers = perf_buffer__new(map, howmany(BUFFER_BYTES, getpagesize()), on_notice,
					    on_lost, notices, NULL);
	return notices->buffers ? 0 :
				  explain_failure(negative_errno(), "cannot open the perf buffers");
}

void notices_close(struct notices *notices)
{
	perf_buffer__free(TAKE_PTR(notices->buffers));
}

void notices_read(struct notices *notices)
{
	if (notices->buffers)
		perf_buffer__consume(notices->buffers);
}

int notices_fd(const struct notices *notices)
{
	return notices->buffers ? perf_buffer__epoll_fd(notices->buffers) : -1;
}
