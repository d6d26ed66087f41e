/* SPDX-License-Identifier: MIT */
/* Opening events, and finding out what they can do here. Nothing in this folder logs. */
#pragma once

#include <perfpin/abi.h>

#include "base/base.h"

/* The kernel will not run a clock event's timer any faster. */
#define CLOCK_MIN_PERIOD_NS 10000
#define MAX_FREQUENCY	    (NSEC_PER_SEC / CLOCK_MIN_PERIOD_NS)

/* Iterates over an array of events, up to its first empty name. */
#define for_each_event(event, events)                   \
	for (__typeof__(&(events)[0]) event = (events); \
	     event < (events) + ARRAY_SIZE(events) && event->name[0]; event++)

size_t events_count(const struct perfpin_event *events, size_t capacity);

/*
 * The index of the event that leads events[index] in the kernel, which may be itself. Only events
 * that compete for the CPU's counters are grouped: the others count all the time anyway.
 */
size_t event_leader(const struct perfpin_event *events, size_t index);

bool event_is_fault(const struct perfpin_event *event);

/*
 * Whether exclusions leave nothing of an event to count. Such an event is refused, because its
 * zeros would look like a measurement.
 */
enum emptiness {
	NOT_EMPTY,
	EMPTY_EVERYWHERE,
	EMPTY_OUTSIDE_KERNEL,
};

enum emptiness event_emptiness(const struct perfpin_event *event, __u8 exclude);

/* The rate that a monitor samples it at. A tracepoint has no frequency. */
struct perfpin_rate event_rate(const struct perfpin_event *event,
			       const struct perfpin_config *config);

/* The period from which the heartbeat works out how many samples were due, or 0 if it cannot. */
__u64 event_audited_period(const struct perfpin_event *event, const struct perfpin_config *config);

struct event_target {
	int cpu;
	int thread; /* as for perf_event_open(); or if is_cgroup, a descriptor of its directory */
	int leader; /* a descriptor, or -1 */
	bool is_cgroup;
	bool pinned;		  /* never multiplexed, as in perf_event_attr */
	bool user_reads;	  /* ask for access to the PMU's register */
	__u8 exclude;		  /* enum perfpin_context */
	struct perfpin_rate rate; /* all zero to count without sampling */
};

#define ON_CPU(number) ((struct event_target){ .cpu = (int)(number), .thread = -1, .leader = -1 })

/*
 * Returns the event's descriptor. The event has no buffer, and starts when its leader is enabled.
 */
int event_open(const struct perfpin_event *event, const struct event_target *target);
int event_enable(int fd);

/* Opens the event for sampling or counting, and closes it again. Returns 0 or the error. */
int event_try(const struct perfpin_event *event, struct event_target target, bool sample);

/* Whether an error of event_open() means that the host has no such event. */
bool event_is_missing(int err);

/*
 * Of the wanted contexts, those that the event's PMU really leaves out of a count. Some PMUs refuse
 * a flag with a bare EINVAL, which is found by trying; others accept any flag and ignore it.
 */
__u8 event_excludable(const struct perfpin_event *event, struct event_target target, __u8 wanted);

struct context_name {
	const char *name;
	__u8 context;
};

#define CONTEXTS 5
extern const struct context_name context_names[CONTEXTS];

struct context_list {
	char text[32]; /* "user,idle", or "none" */
};

struct context_list contexts_format(__u8 contexts);
