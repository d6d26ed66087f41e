/* SPDX-License-Identifier: MIT */
/* The output formats of a profile: one file and one row each. */
#pragma once

#include "export/profile.h"

struct exporter {
	const char *name;
	const char *suffix;
	/* Errors of writing are left in out. */
	int (*write)(const struct profile *profile, FILE *out);
	bool holds_many; /* the profiles of several events can follow each other */
	bool compares;	 /* it can show a base */
};

#define EXPORTER_NAMES "text|folded|svg|timeline"

/* NULL if there is none. */
const struct exporter *exporter_by_name(const char *name);

/* By the suffix of path, which may be NULL; text if that says nothing. */
const struct exporter *exporter_by_path(const char *path);

int text_write(const struct profile *profile, FILE *out);
int folded_write(const struct profile *profile, FILE *out);
int svg_write(const struct profile *profile, FILE *out);
int timeline_write(const struct profile *profile, FILE *out);
