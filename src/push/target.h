/* SPDX-License-Identifier: MIT */
/* Where profiles go and how, from the flags and OpenTelemetry's variables. Functions here log. */
#pragma once

#include "model/sample_list.h"
#include "push/push.h"

struct protocol {
	const char *name;
	const char *path; /* added to the URL unless that ends in it */
	const char *content_type;
	int (*write)(const struct profile *profile, struct sample_list list, FILE *out);
	bool is_otlp;
};

struct target {
	const struct protocol *protocol;
	const struct push_settings *settings;
	const char *url;
	const char *tls_ca;
	const char *tls_cert;
	const char *tls_key;
	__u64 timeout_ms;
	bool compresses;
	struct words headers; /* those that never change, as "Name: value" */
	struct arena text;
};

/* Also adds the attributes of $OTEL_RESOURCE_ATTRIBUTES to options; they last as long as target. */
int target_init(struct target *target, const struct push_settings *settings,
		struct report_options *options);
void target_release(struct target *target);

/* Calls visit() on each header. The files are read each time, because tokens expire. */
int target_each_header(const struct target *target, int (*visit)(const char *header, void *context),
		       void *context);
