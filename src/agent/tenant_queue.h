/* SPDX-License-Identifier: MIT */
/* Tenants' connections and the workers that answer them, within limits for each tenant and for all.
 */
#pragma once

#include "agent/identity.h"
#include "agent/worker.h"

#define MAX_CONNECTIONS 512

/* The connections that share their limits: those with the same first grant, and the same home in
 * it. */
struct tenant {
	struct tenant *next;
	const struct grant *grant; /* NULL for all those that have none */
	__u64 served_ns;	   /* when its latest worker started */
	__u64 rested_ns;	   /* when it may have a burst again */
	size_t connections;
	char home[];
};

enum stage {
	STAGE_IDLE,
	STAGE_QUEUED,
	STAGE_WORKING,
	STAGE_ANSWERED,
};

struct connection {
	struct peer peer;
	struct identity identity;
	struct tenant *tenant;
	enum stage stage;
	__u64 deadline_ns; /* of this stage, on the monotonic clock */
	struct work work;
	pid_t worker;
	__u64 started_ns; /* of the worker */
	int file;	  /* that the worker writes, or -1 */
	__u64 file_size;
};

struct tenant_queue {
	const struct tenants *config;
	struct tenant *tenants;
	struct connection *connections[MAX_CONNECTIONS]; /* oldest first */
	size_t count;
};

/* Takes over the peer. If there is no room, it or another connection is dropped. */
void queue_admit(struct tenant_queue *queue, struct peer peer);

/* Queues connection->work. -EBUSY if there are too many requests, or a burst comes too soon. */
int queue_submit(struct tenant_queue *queue, struct connection *connection);

/* Starts and reaps workers, replies, and drops connections. Returns the next deadline, or FOREVER. */
__u64 queue_advance(struct tenant_queue *queue);

void queue_release(struct tenant_queue *queue);
