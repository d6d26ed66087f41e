/* SPDX-License-Identifier: MIT */
/* Sets of CPUs, and lists such as 0-3,8. */
#pragma once

#include <perfpin/abi.h>

#include "base/base.h"

static inline bool cpus_has(const struct perfpin_cpus *cpus, unsigned int cpu)
{
	return cpu < PERFPIN_MAX_CPUS && cpus->bits[cpu / 64] >> cpu % 64 & 1;
}

static inline void cpus_add(struct perfpin_cpus *cpus, unsigned int cpu)
{
	cpus->bits[cpu / 64] |= 1ULL << cpu % 64;
}

#define for_each_cpu(cpu, cpus)                                             \
	for (unsigned int cpu = cpus_next(cpus, 0); cpu < PERFPIN_MAX_CPUS; \
	     cpu = cpus_next(cpus, cpu + 1))

/* Returns the lowest member that is not below cpu, or PERFPIN_MAX_CPUS if there is none. */
unsigned int cpus_next(const struct perfpin_cpus *cpus, unsigned int cpu);
unsigned int cpus_count(const struct perfpin_cpus *cpus);

/* Like cpus_has(), but an empty set selects every CPU, as it does in perfpin_config.cpus. */
static inline bool cpus_selects(const struct perfpin_cpus *cpus, unsigned int cpu)
{
	return cpus_has(cpus, cpu) || !cpus_count(cpus);
}

int cpus_parse(const char *list, struct perfpin_cpus *ret);

/* Reads a list of CPUs from sysfs. state is "online" or "present". */
int cpus_read(const char *state, struct perfpin_cpus *ret);

struct cpu_list {
	char text[256]; /* ends in "..." if the list is longer */
};

struct cpu_list cpus_format(const struct perfpin_cpus *cpus);
