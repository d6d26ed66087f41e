/* SPDX-License-Identifier: MIT */
/* Events by the names that perf gives them. docs/events.md has the grammar. */
#pragma once

#include "pmu/event.h"

#define PMU_DEVICES "/sys/bus/event_source/devices"

struct event_parser {
	const char *devices; /* NULL selects PMU_DEVICES */
	char error[384];     /* after a failure: its cause and its fix */
};

/*
 * Appends the events of a list such as "a,{b,c}:u" to those in the array. -ENOENT: an unknown
 * event. -EINVAL: bad syntax. -E2BIG: no room. -EACCES: tracepoints cannot be looked up.
 */
int events_parse(struct event_parser *parser, const char *text, struct perfpin_event *events,
		 size_t capacity);

/* Returns the length up to the next comma or brace that is not between a pair of slashes. */
size_t event_length(const char *text);

/* Whether what the operator typed means the event of this name. Modifiers may be left off. */
bool event_name_fits(const char *name, const char *typed);

typedef void (*event_visit_fn)(const char *name, void *context);

/* One place that names come from. */
struct event_source {
	const char *name;
	/* Sets type and config. -ENOENT if the name is not one of this source's. */
	int (*find)(struct event_parser *parser, const char *name, struct perfpin_event *event);
	/* The list may include events that this host cannot count. */
	int (*list)(struct event_parser *parser, event_visit_fn visit, void *context);
};

#define EVENT_SOURCES 4
extern const struct event_source event_sources[EVENT_SOURCES];
