/* SPDX-License-Identifier: MIT */
/* Turns a monitor's next closed windows into requests. Functions here log their failures. */
#pragma once

#include "push/state.h"
#include "push/target.h"

/* Fails if the selector names an event that the monitor does not have. */
int batch_check_event(const struct push_request *request, struct source *source);

/* If the position is of another monitor, or of none yet, sets where to begin in this one. */
int batch_follow(const struct push_request *request, struct source *source,
		 struct counts_position *position);

/* Adds the span's windows to the state's requests, and moves the position past them. */
int batch_add(const struct push_request *request, const struct protocol *protocol,
	      struct source *source, const struct counts_span *span, Push__State *state,
	      struct counts_position *position);
