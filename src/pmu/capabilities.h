/* SPDX-License-Identifier: MIT */
/* What a monitor could do with an event on this host, found by trying. */
#pragma once

#include "pmu/event.h"

struct capabilities {
	bool known; /* false without the privilege to try the next three */
	bool sample;
	bool count;
	__u8 exclude;	/* enum perfpin_context: from a count. From samples, any can be. */
	bool user_read; /* by the thread itself, with no system call */
};

/* False if the host has no such event. */
bool event_probe_capabilities(const struct perfpin_event *event, struct capabilities *ret);
