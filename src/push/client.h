/* SPDX-License-Identifier: MIT */
/* One HTTP request to the store, and what its answer means. */
#pragma once

#include <signal.h>

#include "push/answer.h"
#include "push/target.h"

struct client;

/* A request is given up once *stop is set. Logs its errors. */
int client_new(const struct target *target, const volatile sig_atomic_t *stop, struct client **ret);
void client_free(struct client *client);
DEFINE_RELEASE(free_client, struct client *, client_free)

struct answer client_post(struct client *client, const void *body, size_t size);
