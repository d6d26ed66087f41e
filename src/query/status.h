/* SPDX-License-Identifier: MIT */
/* A monitor's health: its sample totals, and which CPUs it is measuring. */
#pragma once

#include <perfpin/perfpin.h>

#include "base/base.h"
#include "base/json.h"
#include "base/units.h"
#include "query/runtime_shares.h"
#include "reader/stores.h"

enum cpu_state {
	CPU_MEASURED,
	CPU_SILENT, /* online, but its perf events no longer fire */
	CPU_OFFLINE,
	CPU_UNSELECTED,
};

struct cpu_status {
	struct perfpin_bank bank;
	enum cpu_state state;
	__u64 alive_ns;	 /* the time of its latest heartbeat or sample */
	double coverage; /* the share of the monitor's life in which it was measured */
};

/* The totals of a store other than the sampler's. */
struct store_status {
	bool is_recorded;
	struct perfpin_health total;
	__u64 profile_since_ns;
	__u64 samples_since_ns;
};

#define MAX_PROBLEMS (9 + STORES)

struct status {
	struct perfpin_meta meta;
	enum perfpin_store store;
	const struct perfpin_snapshot *snapshot; /* or NULL */
	__u64 earliest_ns;			 /* no sample is older */
	__u64 now_ns;				 /* for a snapshot, its end */
	__s64 epoch_offset_ns;
	struct perfpin_cpus online;
	struct cpu_status *cpus; /* by bank */

	struct perfpin_health total;
	struct perfpin_census census;
	bool missed_is_known;
	__u64 profile_since_ns; /* these two hold for every CPU */
	__u64 samples_since_ns;

	struct store_status stores[STORES]; /* set by status_read_stores() */

	struct runtime_shares runtimes;

	/* Each names a cause and its fix. A monitor with none is healthy. */
	char problems[MAX_PROBLEMS][512];
	enum perfpin_problem problem_kinds[MAX_PROBLEMS];
	size_t problem_count;
};

/* Lets labels_of() name the reader's containers and pods. status_read() does this too. */
int learn_container_names(struct perfpin_reader *reader);

int status_read(struct perfpin_reader *reader, struct status *ret);

/* The same, without the names of containers. */
int status_read_health(struct perfpin_reader *reader, struct status *ret);
void status_release(struct status *status);

/*
 * Adds a problem if the latest stacks are waiting for unwind tables. It reads samples, so only
 * those who show the health call it, once after status_read().
 */
void status_check_stacks(struct perfpin_reader *reader, struct status *status);

/* Adds the totals and problems of the other stores. Call it once after status_read(). */
void status_read_stores(struct perfpin_reader *reader, struct status *status);

/* Does both, which gives the verdict of `status --check`. */
void status_check(struct perfpin_reader *reader, struct status *status);

/* The sum is unsigned, because a time from the maps can be large enough to overflow. */
static inline __s64 status_epoch_ns(const struct status *status, __u64 ns)
{
	return (__s64)(ns + status->epoch_offset_ns);
}

static inline struct phrase status_time(const struct status *status, __u64 ns)
{
	return format_time(status_epoch_ns(status, ns));
}

/* "cpu-clock at 49 Hz" */
struct event_sampling {
	char text[PERFPIN_EVENT_NAME_SIZE + 40];
};

struct event_sampling describe_event(const struct perfpin_event *event,
				     const struct perfpin_config *config);

/* The same for each event, with commas between. */
struct sampling {
	char text[(PERFPIN_MAX_EVENTS + 1) * sizeof(struct event_sampling)];
};

struct sampling describe_sampling(const struct perfpin_config *config);

/* Returns "fp" also if the memory budget left no room for unwind tables. */
const char *describe_unwinding(const struct perfpin_meta *meta);

/* The contexts that an event or counter excludes, split by whether the PMU or BPF does it. */
struct exclusion {
	__u8 by_pmu;
	__u8 by_bpf;
};

struct exclusion exclusion_of_event(const struct perfpin_meta *meta, size_t event);
struct exclusion exclusion_of_counter(const struct perfpin_meta *meta, size_t counter);

extern const char *const cpu_state_names[];
extern const char *const stack_end_names[PERFPIN_END_GUESSED + 1];
