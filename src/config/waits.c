// SPDX-License-Identifier: MIT
#include "config/waits.h"

#include "base/log.h"
#include "base/units.h"
#include "config/threads.h"
#include "pmu/event.h"
#include "reader/waits.h"

#include "bpf/shared/waits.h"

/* An empty map of task storage. */
#define STAMPS_MAP_SIZE 4096

/* A bare number is in nanoseconds, as it is for cpu-clock. */
static int parse_period(const char *text, __u64 *ret_ns)
{
	__u64 ns;

	if ((parse_number(text, UINT64_MAX, &ns) && parse_duration(text, &ns)) || !ns ||
	    ns > MAX_WAIT_PERIOD_NS)
		return log_usage("bad period '%s' for off-cpu; give a duration of up to 1s, such as 1ms",
				 text);
	*ret_ns = ns;
	return 0;
}

static int parse_frequency(const char *text, __u64 *ret_period_ns)
{
	__u64 frequency;

	if (parse_number(text, MAX_FREQUENCY, &frequency) || !frequency)
		return log_usage("bad freq '%s' for off-cpu; give a number from 1 to %llu", text,
				 MAX_FREQUENCY);
	*ret_period_ns = NSEC_PER_SEC / frequency;
	return 0;
}

int waits_parse_event(struct perfpin_config *values, const char *suffix)
{
	__u64 *period_ns = &values->later[PERFPIN_CONFIG_WAIT_PERIOD];
	char key[8], value[32];
	int length = 0;

	if (waits_are_wanted(values))
		return log_usage("off-cpu is given twice; keep one");
	values->later[PERFPIN_CONFIG_WAITS] = 1;
	if (!suffix[strspn(suffix, " \t")])
		return 0;
	if (sscanf(suffix, "/ %7[a-z] = %31[^/,]/ %n", key, value, &length) == 2 && length &&
	    !suffix[length]) {
		if (streq(key, "period"))
			return parse_period(value, period_ns);
		if (streq(key, "freq"))
			return parse_frequency(value, period_ns);
	}
	return log_usage("off-cpu takes no '%s'; give off-cpu, off-cpu/period=1ms/ or off-cpu/freq=999/",
			 suffix);
}

__u64 waits_extra_memory(const struct perfpin_layout *layout)
{
	return layout->banks * sizeof(struct absence) + STAMPS_MAP_SIZE + threads_memory(layout);
}
