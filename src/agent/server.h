/* SPDX-License-Identifier: MIT */
/* The handoff socket. It has a thread of its own, so that a sync never delays a reader. */
#pragma once

#include "loader/lifecycle.h"

struct server;

/* Logs its failures. */
int server_start(const struct request *request, const char *path, struct server **ret);
void server_stop(struct server *server);

DEFINE_RELEASE(stop_server, struct server *, server_stop)

/* Both accept NULL. While symbols are expected, a request for missing ones gets its reply later. */
void server_wake_readers(struct server *server);
void server_expect_symbols(struct server *server, bool expected);
