/* SPDX-License-Identifier: MIT */
/* One request and its response, in the terms of libmicrohttpd. */
#pragma once

#include <microhttpd.h>

#include "serve/job.h"
#include "serve/listener.h"

struct exchange {
	struct MHD_Connection *connection;
	struct job *job;
	bool has_token; /* or needs none */
	bool sends_body;
};

/* Fills in the job's question. Gives 0, or the status of a refusal, whose reason it has logged. */
unsigned int exchange_admit(struct exchange *exchange, const struct listener *listener,
			    const struct service *service, const char *method, const char *path);

/* status is that of a refusal, or 0 to go by the job's outcome. */
enum MHD_Result exchange_respond(struct exchange *exchange, unsigned int status);
