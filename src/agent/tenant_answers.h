/* SPDX-License-Identifier: MIT */
/* Checks the requests on the tenants' socket, and answers or queues them. */
#pragma once

#include "agent/tenant_queue.h"

/* Reads only one request, so that a flood from one peer cannot starve the others. */
void answer_tenant(const struct request *request, struct tenant_queue *queue,
		   struct connection *connection);
