/* SPDX-License-Identifier: MIT */
/* Sends a monitor's profiles to a store, a few closed windows at a time. */
#pragma once

#include "model/report_options.h"
#include "query/source.h"

/* Each field is NULL or 0 unless the user gave it. */
struct push_settings {
	const char *otlp;
	const char *pyroscope;
	const char *state;
	const char *token_file;
	const char *header_file;
	const char *tls_ca;
	const char *tls_cert;
	const char *tls_key;
	bool once;
};

struct push_request {
	const struct push_settings *settings;
	const struct source_options *source;
	const struct selector *selector;
	struct report_options report;
	__u64 interval_ns;
};

/* Runs until a signal comes or, with once, until the closed windows are sent. Logs its failures. */
int push_run(const struct push_request *request);
