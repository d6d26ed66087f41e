// SPDX-License-Identifier: MIT
#include "config/growth.h"

#include "base/log.h"
#include "base/units.h"

#include "bpf/shared/growth.h"

/* Faulting in this much takes a hundred times as long as a sample. */
#define DEFAULT_PERIOD (512 * KIB)
#define MAX_PERIOD     (1024 * MIB)

int growth_parse_event(struct perfpin_config *values, const char *suffix)
{
	__u64 period = DEFAULT_PERIOD;
	char value[32];
	int length = 0;

	if (growth_is_wanted(values))
		return log_usage("memory-growth is given twice; keep one");
	if (suffix[strspn(suffix, " \t")]) {
		if (sscanf(suffix, "/ period = %31[^/,]/ %n", value, &length) != 1 || !length ||
		    suffix[length])
			return log_usage("memory-growth takes no '%s'; give memory-growth or memory-growth/period=64K/",
					 suffix);
		if (parse_size(value, &period) || !period || period > MAX_PERIOD)
			return log_usage("bad period '%s' for memory-growth; give a size of up to 1G, such as 64K",
					 value);
	}
	values->later[PERFPIN_CONFIG_GROWTH_PERIOD] = period;
	return 0;
}

__u64 growth_extra_memory(const struct perfpin_layout *layout)
{
	return PAGE_SETS(layout) * sizeof(struct page_set);
}
