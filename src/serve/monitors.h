/* SPDX-License-Identifier: MIT */
/*
 * The monitors that a request is about. Each request opens them anew, since they can come and go.
 */
#pragma once

#include "serve/http_request.h"

struct served {
	struct source *sources;
	size_t count;
};

/*
 * Opens the monitor that the request names, or else every readable one. Logs why if there is none.
 */
int served_open(const struct http_request *request, struct served *served);
/* The same, for an answer that shows the monitors' health. */
int served_open_checked(const struct http_request *request, struct served *served);
void served_close(struct served *served);

/* Opens them and gives the only one, or else the default. Logs why if there is neither. */
int served_open_one(const struct http_request *request, struct served *served, struct source **ret);

/* exits.c. This comes last in /metrics, because it leaves the sources on their exits. */
int write_exit_metrics(const struct http_request *request, struct served *served, FILE *out);
