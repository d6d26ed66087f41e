/* SPDX-License-Identifier: MIT */
/*
 * Prometheus's text format. A metric's series must be together, so each writer takes every monitor.
 */
#pragma once

#include "model/accounts.h"

void metric_write_heading(const char *name, const char *type, const char *help, FILE *out);

/*
 * Writes a series up to its value. labels alternates names and unescaped values, and ends with
 * NULL.
 */
void metric_write_series(const char *name, const char *monitor, const char *const *labels,
			 FILE *out);

/* The same, with a cgroup's path and labels, and one label more. */
void metric_write_cgroup_series(const char *name, const char *monitor, const char *path,
				const char *key, const char *value, FILE *out);
void metric_write_seconds(__u64 ns, FILE *out);

/* accounts_prometheus.c */
void accounts_write_metrics(const struct accounts *monitors, size_t count, FILE *out);

/* Drops rows until the series fit: removed cgroups first, then the deepest. Returns how many. */
size_t accounts_limit_series(struct accounts *accounts, size_t most);

/* status_prometheus.c */
void status_write_metrics(const struct status *const *monitors, size_t count, FILE *out);
