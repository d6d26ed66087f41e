/* SPDX-License-Identifier: MIT */
/* Messages for the operator: one line each, on stderr. The reader library uses none of this. */
#pragma once

#include "base/base.h"

/* Returns true if $PERFPIN_DEBUG is set. */
bool log_debug_enabled(void);

PRINTF(3) void log_line(const char *level, int err, const char *format, ...);

#define log_info(...)	 log_line("", 0, __VA_ARGS__)
#define log_warning(...) log_line("warning: ", 0, __VA_ARGS__)

/* Both evaluate to err, a negative errno. log_errno() appends its description. */
#define log_error(err, ...) log_failure(err, 0, __VA_ARGS__)
#define log_errno(err, ...) log_failure(err, 1, __VA_ARGS__)
#define log_oom()	    log_error(-ENOMEM, "out of memory")

#define log_failure(err, describe, ...)                             \
	({                                                          \
		int logged = (err);                                 \
		log_line("", (describe) ? logged : 0, __VA_ARGS__); \
		logged;                                             \
	})

/* The error for wrong usage. Only this one gives exit status 2, and no system call returns it. */
#define EUSAGE	       4096
#define log_usage(...) log_error(-EUSAGE, __VA_ARGS__)

/* Prefixes every message with context, such as a file and line, until it is set to NULL. */
void log_set_context(const char *context);

/* Sends this thread's messages to stream instead of to stderr, until it is set to NULL. */
void log_set_stream(FILE *stream);

/* Drops this thread's messages while quiet is true, so that retries do not repeat a message. */
void log_set_quiet(bool quiet);
