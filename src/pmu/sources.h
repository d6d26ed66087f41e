/* SPDX-License-Identifier: MIT */
/* The rows of event_sources, each in a file of its own, and what they share with the parser. */
#pragma once

#include "pmu/parse.h"

/* Sets parser->error, and evaluates to err. */
#define parser_fail(parser, err, ...) \
	(snprintf((parser)->error, sizeof((parser)->error), __VA_ARGS__), (err))

int generic_find(struct event_parser *parser, const char *name, struct perfpin_event *event);
int generic_list(struct event_parser *parser, event_visit_fn visit, void *context);
/* The usual name for an alias such as "cs", or else name itself. */
const char *generic_usual_name(const char *name);

int sysfs_find(struct event_parser *parser, const char *name, struct perfpin_event *event);
int sysfs_list(struct event_parser *parser, event_visit_fn visit, void *context);
/* Starts an event of that PMU. -ENOENT if there is none. */
int sysfs_select_pmu(struct event_parser *parser, const char *pmu, struct perfpin_event *event);
/* Encodes one of the PMU's named events. Returns -ENOENT if it has none of that name. */
int sysfs_apply_named_event(struct event_parser *parser, const char *name,
			    struct perfpin_event *event);
/* Applies KEY=VALUE, or with a NULL value a flag or a named event, to an event of a PMU. */
int sysfs_apply_term(struct event_parser *parser, const char *key, const char *value,
		     struct perfpin_event *event);
/* Sets kind, and pmu and role unless they are set, from type and config. */
void sysfs_classify(struct event_parser *parser, struct perfpin_event *event);

int tracepoint_find(struct event_parser *parser, const char *name, struct perfpin_event *event);
int tracepoint_list(struct event_parser *parser, event_visit_fn visit, void *context);

int vendor_find(struct event_parser *parser, const char *name, struct perfpin_event *event);
int vendor_list(struct event_parser *parser, event_visit_fn visit, void *context);

/* Decimal, or hexadecimal after 0x. */
int parse_term_value(const char *text, __u64 *ret);
