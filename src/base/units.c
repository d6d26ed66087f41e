// SPDX-License-Identifier: MIT
#include "base/units.h"

#include <ctype.h>
#include <strings.h>
#include <time.h>

#define MINUTE (60 * NSEC_PER_SEC)
#define HOUR   (60 * MINUTE)
#define DAY    (24 * HOUR)

struct unit {
	const char *name;
	__u64 size;
};

/* Largest first. */
static const struct unit time_units[] = {
	{ "d", DAY },	       { "h", HOUR },		{ "m", MINUTE },
	{ "s", NSEC_PER_SEC }, { "ms", NSEC_PER_MSEC }, { "us", 1000 },
	{ "ns", 1 },
};

/* The longer names that journalctl takes. Each can also end in an s. */
static const struct unit time_words[] = {
	{ "w", 7 * DAY },	 { "week", 7 * DAY },
	{ "day", DAY },		 { "hour", HOUR },
	{ "hr", HOUR },		 { "minute", MINUTE },
	{ "min", MINUTE },	 { "second", NSEC_PER_SEC },
	{ "sec", NSEC_PER_SEC },
};

static const struct unit size_units[] = {
	{ "TiB", MIB *MIB }, { "GiB", KIB *MIB }, { "MiB", MIB }, { "KiB", KIB }, { "B", 1 },
};

/* Reads the digits after a decimal point, if there is one, as a share of unit. */
static __u64 take_fraction(const char **text, __u64 unit)
{
	unsigned __int128 digits = 0, scale = 1;

	if (**text != '.' || !isdigit((unsigned char)(*text)[1]))
		return 0;
	for (++*text; isdigit((unsigned char)**text); ++*text) {
		if (scale < NSEC_PER_SEC * NSEC_PER_SEC) {
			digits = digits * 10 + (**text - '0');
			scale *= 10;
		}
	}
	return digits * unit / scale;
}

/* Scales the decimal number in [text, end). Limited to 63 bits, so that times can be signed. */
static int scale_decimal(const char *text, const char *end, __u64 unit, __u64 *ret)
{
	unsigned __int128 value = 0;

	if (!isdigit((unsigned char)*text))
		return -EINVAL;
	for (; isdigit((unsigned char)*text); text++) {
		value = value * 10 + (unsigned __int128)(*text - '0') * unit;
		if (value > INT64_MAX)
			return -ERANGE;
	}
	value += take_fraction(&text, unit);
	if (text != end)
		return -EINVAL;
	if (value > INT64_MAX)
		return -ERANGE;
	*ret = value;
	return 0;
}

static const char *skip_decimal(const char *text)
{
	return text + strspn(text, "0123456789.");
}

int parse_switch(const char *text, bool *ret)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for_each_row(word, words) {
		if (strcasecmp(text, *word) == 0) {
			*ret = (word - words) % 2;
			return 0;
		}
	}
	return -EINVAL;
}

int parse_number(const char *text, __u64 max, __u64 *ret)
{
	__u64 value;
	int err = strchr(text, '.') ? -EINVAL : scale_decimal(text, strchr(text, '\0'), 1, &value);

	if (err)
		return err;
	if (value > max)
		return -ERANGE;
	*ret = value;
	return 0;
}

static const struct unit *find_time_unit(const char *name, size_t length)
{
	for_each_row(unit, time_units)
		if (strlen(unit->name) == length && strncasecmp(name, unit->name, length) == 0)
			return unit;
	length -= length > 2 && tolower((unsigned char)name[length - 1]) == 's';
	for_each_row(unit, time_words)
		if (strlen(unit->name) == length && strncasecmp(name, unit->name, length) == 0)
			return unit;
	return NULL;
}

int parse_duration(const char *text, __u64 *ret_ns)
{
	__u64 total = 0, part;

	do {
		const char *end = skip_decimal(text), *name = end + strspn(end, " ");
		size_t length = strcspn(name, "0123456789 ");
		const struct unit *unit = find_time_unit(name, length);
		int err = unit ? scale_decimal(text, end, unit->size, &part) : -EINVAL;

		if (err)
			return err;
		total += part;
		if (total > INT64_MAX)
			return -ERANGE;
		text = name + length + strspn(name + length, " ");
	} while (*text);
	*ret_ns = total;
	return 0;
}

int parse_size(const char *text, __u64 *ret_bytes)
{
	const char *end = skip_decimal(text), *name = end + strspn(end, " ");

	if (!*name)
		return parse_number(text, INT64_MAX, ret_bytes);
	for_each_row(unit, size_units) {
		if (toupper((unsigned char)*name) != unit->name[0])
			continue;
		if (!name[1] || strcasecmp(name, unit->name) == 0 ||
		    (unit->size > 1 && strcasecmp(name + 1, "B") == 0))
			return scale_decimal(text, end, unit->size, ret_bytes);
	}
	return -EINVAL;
}

struct phrase format_duration(__u64 ns)
{
	const struct unit *unit = time_units;
	struct phrase phrase;

	while (unit->size > MAX(ns, NSEC_PER_MSEC))
		unit++;
	if (unit->size > NSEC_PER_SEC && ns % unit->size >= unit[1].size)
		snprintf(phrase.text, sizeof(phrase.text), "%llu%s%llu%s", ns / unit->size,
			 unit->name, ns % unit->size / unit[1].size, unit[1].name);
	else
		snprintf(phrase.text, sizeof(phrase.text), "%.*f%s",
			 unit->size == NSEC_PER_SEC && ns % NSEC_PER_SEC,
			 (double)ns / (double)unit->size, unit->name);
	return phrase;
}

struct phrase format_size(__u64 bytes)
{
	const struct unit *unit = size_units;
	struct phrase phrase;

	while (unit->size > MAX(bytes, 1))
		unit++;
	snprintf(phrase.text, sizeof(phrase.text), "%.*f %s", bytes % unit->size != 0,
		 (double)bytes / (double)unit->size, unit->name);
	return phrase;
}

struct phrase format_time(__s64 epoch_ns)
{
	__u64 ns = MAX(epoch_ns, 0);
	time_t seconds = (time_t)(ns / NSEC_PER_SEC);
	char date[24], zone[8] = "Z";
	struct phrase phrase;
	struct tm time;

	localtime_r(&seconds, &time);
	strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", &time);
	if (time.tm_gmtoff) {
		/* From +hhmm to +hh:mm. */
		strftime(zone, sizeof(zone), "%z", &time);
		memmove(zone + 4, zone + 3, 3);
		zone[3] = ':';
	}
	snprintf(phrase.text, sizeof(phrase.text), "%s.%03llu%s", date,
		 ns % NSEC_PER_SEC / NSEC_PER_MSEC, zone);
	return phrase;
}

struct phrase format_count(double count)
{
	const char *prefix = " kMGTPE";
	struct phrase phrase;
	int decimals;

	for (; count >= 999.5 && prefix[1]; prefix++)
		count /= 1000;
	decimals = count < 9.995 ? 2 : count < 99.95;
	if (*prefix == ' ')
		snprintf(phrase.text, sizeof(phrase.text), "%.3g", count);
	else
		snprintf(phrase.text, sizeof(phrase.text), "%.*f%c", decimals, count, *prefix);
	return phrase;
}

struct phrase format_exact_time(__s64 epoch_ns)
{
	const time_t seconds = (time_t)(MAX(epoch_ns, 0) / NSEC_PER_SEC);
	struct phrase phrase;
	struct tm time;
	size_t length =
		strftime(phrase.text, sizeof(phrase.text), "%FT%T", gmtime_r(&seconds, &time));

	snprintf(phrase.text + length, sizeof(phrase.text) - length, ".%09lluZ",
		 MAX(epoch_ns, 0) % NSEC_PER_SEC);
	return phrase;
}
