/* SPDX-License-Identifier: MIT */
/*
 * The commands that change a monitor. Each leaves the old monitor or the new one wherever it is
 * killed, clears what a killed command left, and logs its failures.
 */
#pragma once

#include "config/request.h"
#include "loader/monitor.h"

/* Succeeds without a change if the monitor runs with these settings already. */
int lifecycle_start(const struct request *request);
int lifecycle_upgrade(const struct request *request);
int lifecycle_sync(const struct request *request);
int lifecycle_stop(const struct request *request);

/* Starts a monitor that is pinned nowhere, and so ends with this process at the latest. */
int lifecycle_start_unpinned(const struct request *request, const struct perfpin_config *config,
			     const struct sync_scope *scope, struct monitor *monitor);
