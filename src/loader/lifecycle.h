/* SPDX-License-Identifier: MIT */
/*
 * The commands that change a monitor. If one is killed at any point, either the old monitor or the
 * new one is running, and the next command removes what is left over. They log their failures.
 */
#pragma once

#include "config/request.h"
#include "loader/monitor.h"

/* Succeeds without a change if the monitor runs with these settings already. */
int lifecycle_start(const struct request *request);
int lifecycle_upgrade(const struct request *request);
int lifecycle_sync(const struct request *request);
int lifecycle_stop(const struct request *request);

/* Starts a monitor without pinning it, so it ends when this process does at the latest. */
int lifecycle_start_unpinned(const struct request *request, const struct perfpin_config *config,
			     const struct sync_scope *scope, struct monitor *monitor);
