// SPDX-License-Identifier: MIT
#include "query/gaps.h"

#include "base/log.h"
#include "base/units.h"

/* Two snapshots' offsets from the epoch can differ by this much with no sample missing. */
#define CLOCK_SLACK_NS (100 * NSEC_PER_MSEC)
/* People give times in whole seconds, and round up to include the last moment of a snapshot. */
#define END_SLACK_NS NSEC_PER_SEC

struct gaps {
	__s64 covered_until_ns;
	__s64 first_from_ns;
	__s64 first_to_ns;
	unsigned int count;
};

static bool is_later(__s64 ns, __s64 than_ns, __u64 slack_ns)
{
	return ns > than_ns && (__u64)ns - than_ns > slack_ns;
}

static void note_gap(struct gaps *gaps, __s64 until_ns, __u64 slack_ns)
{
	if (is_later(until_ns, gaps->covered_until_ns, slack_ns) && !gaps->count++) {
		gaps->first_from_ns = gaps->covered_until_ns;
		gaps->first_to_ns = until_ns;
	}
}

static int compare_starts(const void *left, const void *right)
{
	const struct covered_time *a = left, *b = right;

	return COMPARE(a->from_ns, b->from_ns);
}

void warn_of_uncovered_times(struct covered_time *times, size_t count, __s64 from_ns, __s64 to_ns)
{
	__s64 started_ns = INT64_MAX, earliest_ns = INT64_MAX;
	struct gaps gaps = {};

	for (size_t i = 0; i < count; i++) {
		started_ns = MIN(started_ns, times[i].started_ns);
		earliest_ns = MIN(earliest_ns, times[i].earliest_ns);
	}
	if (from_ns && is_later(started_ns, from_ns, CLOCK_SLACK_NS))
		log_warning("the requested time is only partly retained: the monitor started at %s",
			    format_time(started_ns).text);
	gaps.covered_until_ns = from_ns ? MAX(from_ns, started_ns) : earliest_ns;

	/* One series can cover what another lacks, as the archive does between two incidents. */
	qsort(times, count, sizeof(*times), compare_starts);
	for (size_t i = 0; i < count; i++) {
		note_gap(&gaps, times[i].from_ns, times[i].has_lost ? 0 : CLOCK_SLACK_NS);
		gaps.covered_until_ns = MAX(gaps.covered_until_ns, times[i].to_ns);
	}
	note_gap(&gaps, to_ns, END_SLACK_NS);
	if (gaps.count)
		log_warning("the snapshots have %u gap%s, the first from %s to %s", gaps.count,
			    gaps.count == 1 ? "" : "s", format_time(gaps.first_from_ns).text,
			    format_time(gaps.first_to_ns).text);
}
