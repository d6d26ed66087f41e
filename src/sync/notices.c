// SPDX-License-Identifier: MIT
#include "sync/notices.h"

#include "features/checks.h"

/* Each CPU's buffer holds one second of notices at the sampler's highest rate. */
#define BUFFER_BYTES (8 * KIB)

static void on_notice(void *context, int cpu, void *data, __u32 size)
{
	struct notices *notices = context;

	if (size >= sizeof(notices->pending))
		notices->pending |= *(const __u32 *)data;
}

/* If a notice is lost, the agent counts it and rechecks everything. */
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
