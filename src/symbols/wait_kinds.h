/* SPDX-License-Identifier: MIT */
/* What a thread waits for, judged from its state and the names on its stack. */
#pragma once

#include <perfpin/waits.h>

#include "base/dict.h"
#include "symbols/symbolizer.h"

enum wait_kind {
	WAIT_NONE, /* the thread is on a CPU */
	WAIT_LOCK,
	WAIT_DISK,
	WAIT_NETWORK,
	WAIT_PIPE,
	WAIT_TIMER,
	WAIT_CPU,
	WAIT_QUOTA,
	WAIT_OTHER,
	WAIT_IDLE, /* for work to arrive */
	WAIT_KINDS,
};

extern const char *const wait_kind_names[WAIT_KINDS];
extern const char *const wait_state_names[PERFPIN_WAIT_STATES];

/* Returns the details of an entry of the waits' store, or NULL if they are not valid. */
const struct perfpin_wait *wait_of_entry(const struct perfpin_entry *entry);

/* Adds the state as the innermost frame, such as [sleeping]. */
int wait_add_leaf(struct symbolizer *symbolizer, enum perfpin_wait_state state,
		  struct named_stack *stack);

struct wait_verdict {
	enum wait_kind kind;
	const struct function *reason; /* the frame that tells the kind, or NULL */
};

/* cache may be NULL. It starts zeroed, and holds until the symbolizer frees its functions. */
struct wait_verdict wait_judge(enum perfpin_wait_state state, const struct named_stack *stack,
			       struct dict *cache);
