/* SPDX-License-Identifier: MIT */
/* Entries whose symbolization is put off, because a JVM may write its perf map only as it exits. */
#pragma once

#include <perfpin/perfpin.h>

#include "base/base.h"

/* A zeroed backlog is empty. Its entries point to their reader's files. */
struct backlog {
	struct kept_entry *first;
	size_t size;
};

/*
 * Copies the entry if it has a frame in anonymous memory and there is room. Returns whether it did.
 */
bool backlog_keep(struct backlog *backlog, const struct perfpin_entry *entry, size_t counters);

/* Visits and frees every entry. visit may be NULL. */
int backlog_drain(struct backlog *backlog, perfpin_visit_fn visit, void *context);
