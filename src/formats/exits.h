/* SPDX-License-Identifier: MIT */
/* The formats of `exits`. */
#pragma once

#include "model/exits.h"

/* exit_cause.c */

/* By enum perfpin_exit_kind. Returns "unknown" for any other number. */
const char *exit_kind_name(unsigned int kind);

/* "SIGSEGV", "SIGRTMIN+3" */
struct phrase signal_name(unsigned int signal);

/* "SIGSEGV (null pointer)", "status 3", "SIGKILL from systemd (pid 1, uid 0)". It is escaped. */
struct exit_cause_text {
	char text[4 * PERFPIN_RECORD_SIZE + 256];
};

struct exit_cause_text describe_exit(const struct exit_row *row);

/* exits_text.c. An entry for each group, the latest last. */
void exits_write_text(const struct exits *exits, FILE *out);
void exit_write_text(const struct exit_row *row, FILE *out);

/* exits_json.c. A line for each process. */
void exits_write_json_lines(const struct exits *exits, FILE *out);

/* Writes the keys of one process, with count for the processes that it stands for. */
void exit_write_json(const struct exit_row *row, __u64 count, struct json *json);

/* An array with an object for each group, the latest first. */
void exit_groups_write_json(const struct exits *exits, struct json *json, const char *key);

/* exits_prometheus.c. Write a heading once, and then the series of each monitor. */
void exits_write_totals_heading(FILE *out);
void exits_write_totals(const struct status *status, FILE *out);
void exits_write_last_times_heading(FILE *out);
void exits_write_last_times(const struct status *status, const struct exits *exits, FILE *out);
