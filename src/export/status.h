/* SPDX-License-Identifier: MIT */
/* A monitor's health: its accounts, and which CPUs it is measuring. */
#pragma once

#include <perfpin/perfpin.h>

#include "base/base.h"
#include "base/json.h"
#include "base/units.h"

enum cpu_state {
	CPU_MEASURED,
	CPU_SILENT, /* online, with dead events */
	CPU_OFFLINE,
	CPU_UNSELECTED,
};

struct cpu_status {
	struct perfpin_bank bank;
	enum cpu_state state;
	__u64 alive_ns;	 /* its latest sign of life */
	double coverage; /* the share of the monitor's life in which it was measured */
};

#define MAX_PROBLEMS 4

struct status {
	struct perfpin_meta meta;
	__u64 now_ns;
	__s64 epoch_offset_ns;
	struct cpu_status *cpus; /* by bank */

	struct perfpin_health total;
	bool missed_is_known;
	__u64 profile_since_ns; /* on every CPU */
	__u64 samples_since_ns;

	/* Each names a cause and its fix. A monitor with none is healthy. */
	char problems[MAX_PROBLEMS][512];
	size_t problem_count;
};

int status_read(struct perfpin_reader *reader, struct status *ret);
void status_release(struct status *status);

static inline struct phrase status_time(const struct status *status, __u64 ns)
{
	return format_time((__s64)ns + status->epoch_offset_ns);
}

/* "cpu-clock at 49 Hz" */
struct sampling {
	char text[PERFPIN_NAME_SIZE + 48];
};

struct sampling describe_sampling(const struct perfpin_config *config);

/* status_text.c and status_json.c */
void status_write_text(const struct status *status, FILE *out);
void status_write_json(const struct status *status, struct json *json);

extern const char *const cpu_state_names[];
extern const char *const stack_end_names[PERFPIN_END_DISABLED + 1];
