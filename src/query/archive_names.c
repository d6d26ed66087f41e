// SPDX-License-Identifier: MIT
#include "query/archive_names.h"

#include <time.h>

/* What follows the monitor's name, with a 0 for each digit. */
#define PATTERN ".00000000T000000.000000000Z" SNAPSHOT_SUFFIX

/* The agent puts up to five minutes in a file, and goes on to the end of a window of up to 1h. */
#define LONGEST_FILE_NS ((__s64)NSEC_PER_SEC * 60 * 65)

/* Later times do not fit in 63 bits of nanoseconds. */
#define LAST_YEAR 2261

static bool fits_pattern(const char *text)
{
	bool fits = true;

	for (size_t i = 0; i < strlen(PATTERN); i++)
		fits &= PATTERN[i] == '0' ? text[i] >= '0' && text[i] <= '9' :
					    text[i] == PATTERN[i];
	return fits;
}

static int number_at(const char *digits, size_t count)
{
	int number = 0;

	while (count--)
		number = 10 * number + *digits++ - '0';
	return number;
}

/* Returns -1 if there is no such date. timegm() would take longer than listing the directory. */
static __s64 days_since_epoch(int year, int month, int day)
{
	static const int before_month[] = { 0,	 31,  59,  90,	120, 151, 181,
					    212, 243, 273, 304, 334, 365 };
	const bool is_leap = year % 4 == 0 && (year % 100 || year % 400 == 0);
	const int leap_days = (year - 1969) / 4 - (year - 1901) / 100 + (year - 1601) / 400;

	if (year < 1970 || year > LAST_YEAR || month < 1 || month > 12 || day < 1 ||
	    day > before_month[month] - before_month[month - 1] + (is_leap && month == 2))
		return -1;
	return 365 * (year - 1970) + leap_days + before_month[month - 1] + (is_leap && month > 2) +
	       day - 1;
}

bool archive_name_parse(const char *name, char monitor[static PERFPIN_NAME_SIZE], __s64 *ret_end_ns)
{
	const size_t length = strcspn(name, ".");
	const char *date = name + length + 1, *clock;
	int hour, minute, second;
	__s64 days;

	if (length >= PERFPIN_NAME_SIZE || strlen(name + length) != strlen(PATTERN) ||
	    !fits_pattern(name + length))
		return false;
	clock = date + strlen("YYYYMMDDT");
	days = days_since_epoch(number_at(date, 4), number_at(date + 4, 2), number_at(date + 6, 2));
	hour = number_at(clock, 2);
	minute = number_at(clock + 2, 2);
	second = number_at(clock + 4, 2);
	if (days < 0 || hour > 23 || minute > 59 || second > 59)
		return false;
	*(char *)mempcpy(monitor, name, length) = '\0';
	*ret_end_ns = (((days * 24 + hour) * 60 + minute) * 60 + second) * (__s64)NSEC_PER_SEC +
		      number_at(clock + strlen("HHMMSS."), 9);
	return true;
}

void archive_name_format(const char *monitor, __s64 end_ns, char name[static NAME_MAX + 1])
{
	const time_t seconds = end_ns / (__s64)NSEC_PER_SEC;
	struct tm time;
	char date[24];

	strftime(date, sizeof(date), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &time));
	snprintf(name, NAME_MAX + 1, "%s.%s.%09lldZ" SNAPSHOT_SUFFIX, monitor, date,
		 end_ns % (__s64)NSEC_PER_SEC);
}

/*
 * A name does not tell when its file begins, so this takes all that end soon after the interval.
 * After a gap, the next file has what was left of the gap's samples, however late it ends.
 */
size_t archive_names_select(struct archive_names *names, __s64 from_ns, __s64 to_ns)
{
	__s64 *ends = names->ends_ns, next_ns = INT64_MAX;
	size_t selected = 0;

	for (size_t i = 0; i < names->count; i++)
		if (ends[i] >= to_ns)
			next_ns = MIN(next_ns, ends[i]);
	for (size_t i = 0; i < names->count; i++) {
		if (ends[i] <= from_ns || (ends[i] > next_ns && ends[i] - LONGEST_FILE_NS > to_ns))
			continue;
		ends[i] = TAKE(ends[selected], ends[i]);
		selected++;
	}
	return selected;
}
