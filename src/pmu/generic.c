// SPDX-License-Identifier: MIT
/* The events that every kernel numbers alike: software, hardware and cache events, and rNNN. */
#include <linux/perf_event.h>
#include <strings.h>

#include "pmu/sources.h"

#define SOFTWARE(name) .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_##name
#define HARDWARE(name) .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_##name

static const struct generic_event {
	const char *name;
	__u32 type;
	__u64 config;
	const char *alias;
} generic_events[] = {
	{ .name = "cpu-clock", SOFTWARE(CPU_CLOCK) },
	{ .name = "task-clock", SOFTWARE(TASK_CLOCK) },
	{ .name = "page-faults", SOFTWARE(PAGE_FAULTS), .alias = "faults" },
	{ .name = "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ .name = "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ .name = "context-switches", SOFTWARE(CONTEXT_SWITCHES), .alias = "cs" },
	{ .name = "cpu-migrations", SOFTWARE(CPU_MIGRATIONS), .alias = "migrations" },
	{ .name = "cgroup-switches", SOFTWARE(CGROUP_SWITCHES) },
	{ .name = "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) },
	{ .name = "emulation-faults", SOFTWARE(EMULATION_FAULTS) },
	{ .name = "cycles", HARDWARE(CPU_CYCLES), .alias = "cpu-cycles" },
	{ .name = "instructions", HARDWARE(INSTRUCTIONS) },
	{ .name = "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ .name = "cache-misses", HARDWARE(CACHE_MISSES) },
	{ .name = "branches", HARDWARE(BRANCH_INSTRUCTIONS), .alias = "branch-instructions" },
	{ .name = "branch-misses", HARDWARE(BRANCH_MISSES) },
	{ .name = "bus-cycles", HARDWARE(BUS_CYCLES) },
	{ .name = "stalled-cycles-frontend",
	  HARDWARE(STALLED_CYCLES_FRONTEND),
	  .alias = "idle-cycles-frontend" },
	{ .name = "stalled-cycles-backend",
	  HARDWARE(STALLED_CYCLES_BACKEND),
	  .alias = "idle-cycles-backend" },
	{ .name = "ref-cycles", HARDWARE(REF_CPU_CYCLES) },
};

/* By enum perf_hw_cache_id. */
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
				      "iTLB",	   "branch",	"node" };

/* By enum perf_hw_cache_op_id, then enum perf_hw_cache_op_result_id. */
static const char *const cache_outcomes[][2] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

#define CACHE_EVENTS (ARRAY_SIZE(caches) * ARRAY_SIZE(cache_outcomes) * 2)

/* Names the index'th cache event, and returns its config. */
static __u64 cache_event(size_t index, char name[static PERFPIN_EVENT_NAME_SIZE])
{
	size_t result = index % 2, operation = index / 2 % ARRAY_SIZE(cache_outcomes);
	size_t cache = index / 2 / ARRAY_SIZE(cache_outcomes);

	snprintf(name, PERFPIN_EVENT_NAME_SIZE, "%s-%s", caches[cache],
		 cache_outcomes[operation][result]);
	return result << 16 | operation << 8 | cache;
}

static const struct generic_event *find_row(const char *name)
{
	for_each_row(row, generic_events)
		if (strcasecmp(name, row->name) == 0 ||
		    (row->alias && strcasecmp(name, row->alias) == 0))
			return row;
	return NULL;
}

const char *generic_usual_name(const char *name)
{
	const struct generic_event *row = find_row(name);

	return row ? row->name : name;
}

static int found(struct perfpin_event *event, __u32 type, __u64 config)
{
	event->type = type;
	event->config[0] = config;
	return 0;
}

int generic_find(struct event_parser *parser, const char *name, struct perfpin_event *event)
{
	const struct generic_event *row = find_row(name);
	const char *digits = after_prefix(name, "r0x") ?: after_prefix(name, "r") ?: "";
	size_t length = strspn(digits, "0123456789abcdefABCDEF");
	char known[PERFPIN_EVENT_NAME_SIZE];

	if (row)
		return found(event, row->type, row->config);
	if (length && length <= 16 && !digits[length])
		return found(event, PERF_TYPE_RAW, strtoull(digits, NULL, 16));
	for (size_t i = 0; i < CACHE_EVENTS; i++) {
		__u64 config = cache_event(i, known);

		if (strcasecmp(name, known) == 0)
			return found(event, PERF_TYPE_HW_CACHE, config);
	}
	return -ENOENT;
}

int generic_list(struct event_parser *parser, event_visit_fn visit, void *context)
{
	char name[PERFPIN_EVENT_NAME_SIZE];

	for_each_row(row, generic_events)
		visit(row->name, context);
	for (size_t i = 0; i < CACHE_EVENTS; i++) {
		cache_event(i, name);
		visit(name, context);
	}
	return 0;
}
