/* SPDX-License-Identifier: MIT */
/* What a profile knows of each distinct stack of waits, beyond its cost. */
#pragma once

#include "symbols/wait_kinds.h"

/* The threads of one name that ended waits. */
struct waker {
	struct waker *next;
	struct perfpin_waker thread; /* an id is 0 if there were several */
	__u64 weight;
};

struct wait_site {
	struct wait_verdict verdict;
	struct waker *wakers; /* the heaviest first */
};

/* Adds weight to a list of wakers. Does nothing for a waker that is not known. */
int wakers_add(struct waker **list, const struct perfpin_waker *thread, __u64 weight,
	       struct arena *arena);
