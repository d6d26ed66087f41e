/* SPDX-License-Identifier: MIT */
/* A parsed request: its route and its parameters. Functions here log their errors. */
#pragma once

#include "formats/exporters.h"
#include "serve/serve.h"

#define MAX_PARAMETERS	64
#define MAX_WAIT_NS	(600 * NSEC_PER_SEC)
#define MAX_CURSOR_NAME 63
#define MAX_FILE_NAME	230

/* The parameters that a route takes. */
enum {
	ASKS_MONITOR = 1 << 0,
	ASKS_CGROUPS = 1 << 1,
	ASKS_DEPTH = 1 << 2,
	ASKS_PROFILE = 1 << 3,
	ASKS_DETAIL = 1 << 4, /* a base, a finer timeline, or no stacks */
	ASKS_FORMAT = 1 << 5,
	ASKS_TIMES = 1 << 6,
	ASKS_EXITS = 1 << 7,   /* those of a profile that select exits */
	ASKS_STACKS = 1 << 10, /* those of a profile that select threads and stacks */
};

struct http_request;

/* The status and headers of a response. */
struct outcome {
	int err;
	__s64 from_ns; /* of a profile, since the epoch */
	__s64 to_ns;
	__u64 cursor_ns; /* where the next pull begins, on the monitor's clock */
	char messages[4096];
};

struct route {
	const char *path;
	const char *media_type; /* NULL to use the format's */
	const char *text;	/* a static body, or NULL to call answer() */
	int (*answer)(const struct http_request *request, FILE *out, struct outcome *outcome);
	unsigned int asks;
	const char *format;		   /* the default */
	const struct exporter *own_format; /* instead of that, one that no other route has */
	bool needs_no_token;
};

struct http_request {
	const struct service *service;
	const struct route *route;
	const struct exporter *format;
	const char *monitor; /* these two are NULL unless given */
	const char *cursor;
	const char *save_as; /* a file name without its suffix, or NULL */
	struct selector selector;
	struct report_options report;
	__s64 now_ns; /* when the parameters were read, which relative times count back from */
	__s64 base_from_ns;
	__s64 base_to_ns;
	__u64 seconds_ns;
	__u64 depth;
	__u64 wait_ns;	 /* until its interval has ended */
	__u64 cursor_ns; /* where the last pull ended, or 0 */
	unsigned int parameters;
};

/* routes.c. Returns NULL for an unknown path. */
const struct route *route_by_path(const char *path);

/* Returns true if the first length bytes of word are a parameter of any route. */
bool is_parameter(const char *word, size_t length);

void http_request_init(struct http_request *request, const struct service *service,
		       const struct route *route);
/* Keeps a pointer to value. */
int http_request_set(struct http_request *request, const char *key, const char *value);
/* Call once, after the parameters. */
int http_request_finish(struct http_request *request);
void http_request_release(struct http_request *request);

/* exits.c, monitors.c, metrics.c, profile.c, threads.c and times.c */
int answer_exits(const struct http_request *request, FILE *out, struct outcome *outcome);
int answer_health(const struct http_request *request, FILE *out, struct outcome *outcome);
int answer_metrics(const struct http_request *request, FILE *out, struct outcome *outcome);
int answer_monitors(const struct http_request *request, FILE *out, struct outcome *outcome);
int answer_profile(const struct http_request *request, FILE *out, struct outcome *outcome);
int answer_threads(const struct http_request *request, FILE *out, struct outcome *outcome);
int answer_times(const struct http_request *request, FILE *out, struct outcome *outcome);
