/* SPDX-License-Identifier: MIT */
/* Turns a monitor's next closed windows into requests. Functions here log their failures. */
#pragma once

#include "push/state.h"
#include "push/target.h"

/* Fails if the selector names an event that the monitor does not have. */
int batch_check_event(const struct push_request *request, struct source *source);

/* If the state is of another monitor, or of none yet, sets where to begin in this one. */
int batch_follow(const struct push_request *request, struct source *source, Push__State *state);

/* Returns when the next batch will be complete, on the monitor's clock. */
__u64 batch_due_ns(const struct push_request *request, const struct status *status,
		   const Push__State *state);

/*
 * Adds the next batch to the state's requests, and moves its position on. Returns -ENODATA,
 * without logging, if no window has closed since that position.
 */
int batch_add(const struct push_request *request, const struct protocol *protocol,
	      struct source *source, Push__State *state);
