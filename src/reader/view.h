/* SPDX-License-Identifier: MIT */
/* A tenant's end of the agent's socket, which gives snapshots in place of maps. */
#pragma once

#include "reader/handoff.h"

/* The perfpin_snapshot.reason of what a tenant gets. */
#define REASON_VIEW  "view"
#define REASON_BURST "burst"

/* of may be NULL. */
static inline bool snapshot_is_view(const struct perfpin_snapshot *of)
{
	return of && (streq(of->reason, REASON_VIEW) || streq(of->reason, REASON_BURST));
}

/*
 * Asks for a HANDOFF_VIEW or a HANDOFF_BURST, and returns the snapshot's descriptor. The agent
 * empties that file when the connection is closed.
 */
int view_ask(struct agent *agent, struct handoff *message);

/* The same, but opens the snapshot. */
int view_open(struct agent *agent, struct handoff *message, struct perfpin_reader **ret);

/* For a peer that was refused the maps. Returns -EACCES unless it is a tenant. */
int view_open_in_place_of_maps(struct agent *agent, const char *name, struct perfpin_reader **ret);
