// SPDX-License-Identifier: MIT
#include "model/wait_sites.h"

/* Bounds the time for each entry where every thread has a name of its own. */
#define MAX_WAKERS 64

int wakers_add(struct waker **list, const struct perfpin_waker *thread, __u64 weight,
	       struct arena *arena)
{
	struct waker **link = list, *waker;
	size_t count = 0;

	if (!thread->tid && !thread->comm[0])
		return 0;
	for (; *link && strncmp((*link)->thread.comm, thread->comm, PERFPIN_COMM_SIZE) != 0;
	     count++)
		link = &(*link)->next;
	waker = *link;
	if (waker) {
		*link = waker->next;
	} else if (count < MAX_WAKERS) {
		waker = arena_allocate(arena, sizeof(*waker));
		if (!waker)
			return -ENOMEM;
		waker->thread = *thread;
		TERMINATE(waker->thread.comm);
	} else {
		return 0;
	}
	if (waker->thread.pid != thread->pid)
		waker->thread.pid = 0;
	if (waker->thread.tid != thread->tid)
		waker->thread.tid = 0;
	waker->weight += weight;

	for (link = list; *link && (*link)->weight >= waker->weight;)
		link = &(*link)->next;
	waker->next = TAKE(*link, waker);
	return 0;
}
