/* SPDX-License-Identifier: MIT */
/*
 * A child process computes each response. That bounds its time and memory, keeps a bad ELF file
 * from crashing the server, and leaves no state behind.
 */
#pragma once

#include "base/child.h"
#include "serve/http_request.h"

struct job {
	struct http_request request;
	struct outcome *outcome; /* shared with the child */
	FILE *messages;		 /* writes to outcome->messages */
	pid_t child;		 /* 0 unless it runs */
	int body;
	__u64 body_size;
};

/* Returns NULL when out of memory. */
struct job *job_new(void);
void job_free(struct job *job);

/* Both leave any failure in the outcome. */
void job_start(struct job *job);
void job_finish(struct job *job, bool kills);
