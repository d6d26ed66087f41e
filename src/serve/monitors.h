/* SPDX-License-Identifier: MIT */
/* The monitors that a question is about. They are opened for each answer, and may come and go. */
#pragma once

#include "serve/http_request.h"

struct served {
	struct source *sources;
	size_t count;
};

/* The one that it names, or else each that can be read. Logs why if there is none. */
int served_open(const struct http_request *request, struct served *served);
/* The same, for an answer that shows the monitors' health. */
int served_open_checked(const struct http_request *request, struct served *served);
void served_close(struct served *served);
