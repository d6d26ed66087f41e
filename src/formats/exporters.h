/* SPDX-License-Identifier: MIT */
/* The output formats of a profile: one file and one row each. */
#pragma once

#include "model/profile.h"

struct exporter {
	const char *name;
	const char *suffixes[3];
	const char *media_type;
	/* Asks for the detail that it needs. May be NULL. */
	void (*prepare)(struct report_options *options);
	/* Errors of writing are left in out. */
	int (*write)(const struct profile *profile, FILE *out);
	bool holds_many; /* the profiles of several events can follow each other */
	bool compares;	 /* it can show a base */
	bool is_binary;
};

#define EXPORTER_NAMES "text|folded|svg|timeline|pprof|speedscope|json"

/* NULL if there is none. */
const struct exporter *exporter_by_name(const char *name);

/* By the suffix of path, which may be NULL; text if that says nothing. */
const struct exporter *exporter_by_path(const char *path);

/* Writes the selected events, or the first of them with a warning. */
int exporter_write(const struct exporter *exporter, const struct profiles *profiles, FILE *out);

/* Of the flame graph, which the web view shows too. */
extern const char flamegraph_style[], flamegraph_script[];

int text_write(const struct profile *profile, FILE *out);
int text_write_table(const struct profile *profile, bool shows_counters, FILE *out);
int folded_write(const struct profile *profile, FILE *out);
int svg_write(const struct profile *profile, FILE *out);
int timeline_write(const struct profile *profile, FILE *out);
int json_write(const struct profile *profile, FILE *out);
void pprof_prepare(struct report_options *options);
int pprof_write(const struct profile *profile, FILE *out);
void speedscope_prepare(struct report_options *options);
int speedscope_write(const struct profile *profile, FILE *out);
