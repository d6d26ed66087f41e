/* SPDX-License-Identifier: MIT */
/* What a monitor could do with an event on this host, found by trying. */
#pragma once

#include "pmu/event.h"

struct capabilities {
	bool known; /* false if this user may not try sample, count and exclude */
	bool sample;
	bool count;
	__u8 exclude;	/* enum perfpin_context, for counts; samples can exclude any */
	bool user_read; /* a thread can read its own count with no system call */
};

/* False if the host has no such event. */
bool event_probe_capabilities(const struct perfpin_event *event, struct capabilities *ret);
