// SPDX-License-Identifier: MIT
/*
 * Durations, and the other short texts: sizes, times, lists of CPUs and the names of an archive's
 * files. What is printed reads back.
 */
#include "base/cpus.h"
#include "base/units.h"
#include "fuzz.h"
#include "query/archive_names.h"

#define NOW_NS 1800000000000000000LL

/* A name is formatted with libc's calendar, and parsed without it. */
static void check_archive_name(const char *name)
{
	char monitor[PERFPIN_NAME_SIZE], again[NAME_MAX + 1];
	__s64 end_ns;

	if (!archive_name_parse(name, monitor, &end_ns))
		return;
	archive_name_format(monitor, end_ns, again);
	require(streq(name, again));
	require(archive_names_select(&(struct archive_names){ .ends_ns = &end_ns, .count = 1 },
				     end_ns - 1, end_ns));
}

FUZZ(data, size)
{
	AUTO(free_ptr) char *text = text_of(data, size);
	struct perfpin_cpus cpus = {};
	struct parsed_time time, again;
	__u64 number;

	if (!parse_duration(text, &number))
		require(*format_duration(number).text);
	if (!parse_size(text, &number))
		require(*format_size(number).text);
	if (!parse_number(text, INT32_MAX, &number))
		require(number <= INT32_MAX);
	if (!parse_time(text, NOW_NS, &time) && time.ns >= 0)
		require(!parse_time(format_exact_time(time.ns).text, NOW_NS, &again) &&
			again.ns == time.ns);
	if (!cpus_parse(text, &cpus))
		require(!cpus_count(&cpus) || *cpus_format(&cpus).text);
	check_archive_name(text);
	return 0;
}
