/* SPDX-License-Identifier: MIT */
/* The samples that the user selects, by flags or URL parameters. Functions here log their errors. */
#pragma once

#include "labels/labels.h"
#include "query/status.h"

/* An entry is selected if it matches one member of each list that is not empty. */
struct selector {
	__s64 from_ns; /* since the epoch; 0 if not given */
	__s64 to_ns;
	__u64 last_ns; /* selector_anchor() turns this into from_ns */
	char **cgroups;
	size_t cgroup_count;
	const char *subtree; /* a cgroup path that is not read as a glob, or NULL */
	struct words labels[LABELS];
	struct words comms;
	struct words app_labels; /* KEY=VALUE; those with one key are one list */
	struct words traces;
	__u32 *pids;
	size_t pid_count;
	__u32 *tids; /* only single samples have one */
	size_t tid_count;
	const char *event; /* NULL if not given */
};

void selector_release(struct selector *selector);

/*
 * key is the name of a long flag. The selector keeps a pointer to text. Returns -ENOKEY, without
 * logging, for an unknown key.
 */
int selector_set(struct selector *selector, const char *key, const char *text);

/* For the key "cgroup" from inside a cgroup namespace: see cgroup_parse_in(). */
int selector_add_cgroup(struct selector *selector, const char *root, const char *text);

/* Turns --last into a start time. It counts back from --to, from now, or from a snapshot's end. */
void selector_anchor(struct selector *selector, const struct status *status);

/* A cgroup below a selected one is selected too. */
bool selector_matches_cgroup(const struct selector *selector, const char *path);

/* Tests --label and --trace. */
bool selector_matches_app_labels(const struct selector *selector,
				 const struct perfpin_entry *entry);

/* The selectors other than times, written as flags. With none, text is empty and hash is 0. */
struct selection {
	__u64 hash;
	char text[sizeof(((struct perfpin_snapshot *)0)->selectors)];
};

/* event is described in place of the selector's own, and may be NULL. */
struct selection selector_describe(const struct selector *selector, const char *event);

/* Parsers for the value of any flag or parameter. words_add() keeps a pointer to text. */
int words_add(struct words *list, const char *text);
int take_duration(const char *text, __u64 *ret_ns);
int take_time(const char *text, __s64 *ret_ns);
