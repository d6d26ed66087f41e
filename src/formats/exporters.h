/* SPDX-License-Identifier: MIT */
/* The output formats of a profile: one file and one row each. */
#pragma once

#include "model/sample_list.h"

struct exporter {
	const char *name;
	const char *suffixes[4];
	const char *media_type;
	/* Adjusts the options to what the format needs. May be NULL. */
	void (*prepare)(struct report_options *options);
	/* Write errors are left for the caller to find with ferror(). */
	int (*write)(const struct profile *profile, FILE *out);
	bool holds_many; /* the profiles of several events can follow each other */
	bool compares;	 /* it can show a base */
	bool has_rows;	 /* --sort and --limit apply */
	bool is_binary;
};

#define EXPORTER_NAMES "text|tree|callers|folded|svg|html|timeline|pprof|otlp|speedscope|json"

/* Returns NULL for an unknown name. */
const struct exporter *exporter_by_name(const char *name);

/* Chooses by the suffix of path, which may be NULL. The default is text. */
const struct exporter *exporter_by_path(const char *path);

/* Writes the selected events. A format that holds only one writes the first, with a warning. */
int exporter_write(const struct exporter *exporter, const struct profiles *profiles, FILE *out);

/* The flame graph's style sheet and script, which the web view uses too. */
extern const char flamegraph_style[], flamegraph_script[];

int text_write(const struct profile *profile, FILE *out);
int text_write_table(const struct profile *profile, bool shows_counters, FILE *out);
int text_write_waits(const struct profile *profile, FILE *out);
int tree_write(const struct profile *profile, FILE *out);
int callers_write(const struct profile *profile, FILE *out);
int folded_write(const struct profile *profile, FILE *out);
int svg_write(const struct profile *profile, FILE *out);
int timeline_write(const struct profile *profile, FILE *out);
int json_write(const struct profile *profile, FILE *out);
void pprof_prepare(struct report_options *options);
void pprof_prepare_file(struct report_options *options); /* which pprof_write() needs */
int pprof_write(const struct profile *profile, FILE *out);
int otlp_write(const struct profile *profile, FILE *out);
void speedscope_prepare(struct report_options *options);
int speedscope_write(const struct profile *profile, FILE *out);

/* These write only some of a profile's samples, as the body of a request to a profile store. */
int otlp_write_samples(const struct profile *profile, struct sample_list list, FILE *out);
int pprof_write_samples(const struct profile *profile, struct sample_list list, FILE *out);
int pyroscope_write_samples(const struct profile *profile, struct sample_list list, FILE *out);

/* text_notes.c. The columns of CPU seconds and cores are written only for a clock. */
void text_write_cpu_headings(const struct profile *profile, FILE *out);
void text_write_cpu_cells(const struct profile *profile, __u64 weight, FILE *out);
void text_write_omitted(size_t rows, FILE *out);
bool function_is_in_c_library(const struct function *function);

/* Names the files with the most samples in code that has no symbol, and the remedy. */
int text_write_unnamed(const struct profile *profile, FILE *out);
