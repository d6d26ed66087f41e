/* SPDX-License-Identifier: MIT */
/*
 * The socket for tenants. A process of its own serves it, which opens no map, so it has none to
 * give away, and tenants delay neither the agent nor a monitor's readers.
 */
#pragma once

#include "config/request.h"

/* Call it before any thread is started. The server ends with this process. Logs its failures. */
int tenant_server_start(const struct request *request, const char *path, pid_t *ret);

/* Does nothing if *pid is 0. */
void tenant_server_stop(pid_t *pid);
