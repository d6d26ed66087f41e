/* SPDX-License-Identifier: MIT */
/* `perfpin serve`: an ordinary reader that answers over HTTP. */
#pragma once

#include "query/source.h"

#define DEFAULT_LISTEN	   "127.0.0.1:9477"
#define DEFAULT_MAX_SERIES 20000

/* Each field is NULL, empty or 0 unless the user gave it. */
struct serve_settings {
	const char *listen;
	const char *token_file;
	const char *tls_cert;
	const char *tls_key;
	struct words hosts;
	__u64 max_series;
	bool allows_anyone;
};

/* What is served, and how. */
struct service {
	const struct serve_settings *settings;
	const struct source_options *source_options;
	const struct symbol_options *symbol_options;
};

/* Runs until SIGTERM or SIGINT. Logs its failures. */
int serve_run(const struct service *service);
