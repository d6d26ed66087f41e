/* SPDX-License-Identifier: MIT */
/* How far a push has got, and the requests that are not yet answered. Functions here log. */
#pragma once

#include "reader/position.h"
#include "state.pb-c.h"

static inline void state_free(Push__State *state)
{
	push__state__free_unpacked(state, NULL);
}

DEFINE_RELEASE(free_state, Push__State *, state_free)

/* Returns a descriptor that keeps a second push from using the file. */
int state_lock(const char *path);

/* Gives a new state, and leaves the position alone, if path is NULL, or the file is missing or
 * empty. */
int state_load(const char *path, const char *protocol, Push__State **ret,
	       struct counts_position *position);

/* Replaces the file whole or not at all. Does nothing if path is NULL. */
int state_save(const char *path, const Push__State *state, const struct counts_position *position);

/* Takes over body, even if it fails. */
int state_add_request(Push__State *state, void *body, size_t size, __u64 samples);
void state_remove_first_request(Push__State *state);
