// SPDX-License-Identifier: MIT
/* Durations, and the other short texts: sizes, times and lists of CPUs. What is printed reads back.
 */
#include "base/cpus.h"
#include "base/units.h"
#include "fuzz.h"

#define NOW_NS 1800000000000000000LL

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
	return 0;
}
