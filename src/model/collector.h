/* SPDX-License-Identifier: MIT */
/*
 * Fills profiles from one store of a monitor as its windows close, so that a recording can outlast
 * what the rings hold. Functions here log their failures.
 */
#pragma once

#include "model/backlog.h"
#include "model/profile.h"
#include "query/source.h"

struct collector {
	struct source source;
	struct selector selector; /* a shallow copy */
	struct profiles own;
	struct profiles *profiles;     /* its own, or for wall time those of the other collector */
	struct perfpin_cursor *cursor; /* for a format that wants single samples */
	struct backlog backlog;
	__u64 samples;	    /* that it has read */
	__u64 collected_ns; /* earlier windows are in the profiles */
};

/* Set source.reader, selector and, to share them, profiles first. The selector's event chooses the
 * store. */
int collector_begin(struct collector *collector, const struct report_options *options);
void collector_release(struct collector *collector);

/* until_ns is the start of a window. The last call has FOREVER; for waits, before the monitor
 * stops. */
int collector_collect(struct collector *collector, __u64 until_ns);

/* Completes profiles that are its own. */
int collector_finish(struct collector *collector);
