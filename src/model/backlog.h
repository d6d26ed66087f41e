/* SPDX-License-Identifier: MIT */
/* Entries that are kept for later, because a JVM may name its code only as it exits. */
#pragma once

#include <perfpin/perfpin.h>

#include "base/base.h"

/* Zeroed memory is an empty one. Its entries refer to their reader's files. */
struct backlog {
	struct kept_entry *first;
	size_t size;
};

/* Whether it has kept a copy: it does if the entry has code with no file, and there is room. */
bool backlog_keep(struct backlog *backlog, const struct perfpin_entry *entry, size_t counters);

/* Empties it. visit may be NULL. */
int backlog_drain(struct backlog *backlog, perfpin_visit_fn visit, void *context);
