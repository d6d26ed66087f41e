/* SPDX-License-Identifier: MIT */
/* One request and its response, in the terms of libmicrohttpd. */
#pragma once

#include <microhttpd.h>

#include "serve/job.h"
#include "serve/listener.h"

struct exchange {
	struct MHD_Connection *connection;
	struct job *job;
	bool has_token; /* also true if the server needs none */
	bool sends_body;
};

/*
 * Checks and parses the request into the job. Returns 0, or logs why not and returns an HTTP
 * status.
 */
unsigned int exchange_admit(struct exchange *exchange, const struct listener *listener,
			    const struct service *service, const char *method, const char *path);

/* status is the HTTP status of a refusal, or 0 to respond with the job's outcome. */
enum MHD_Result exchange_respond(struct exchange *exchange, unsigned int status);
