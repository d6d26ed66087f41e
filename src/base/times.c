// SPDX-License-Identifier: MIT
/* Parses points in time. */
#include <ctype.h>
#include <strings.h>
#include <time.h>

#include "base/units.h"

#define SECONDS_PER_HOUR ((time_t)3600)
#define SECONDS_PER_DAY	 (24 * SECONDS_PER_HOUR)

#define MIN_UTC_OFFSET (-12 * SECONDS_PER_HOUR)
#define MAX_UTC_OFFSET (14 * SECONDS_PER_HOUR)

#define DIGITS "0123456789"

static int to_nanoseconds(time_t seconds, __u64 fraction, __s64 *ret_ns)
{
	if (seconds < 0 || (__u64)seconds >= INT64_MAX / NSEC_PER_SEC)
		return -ERANGE;
	*ret_ns = (__s64)(seconds * NSEC_PER_SEC + fraction);
	return 0;
}

static long utc_offset_at(time_t seconds)
{
	struct tm time;

	return localtime_r(&seconds, &time) ? time.tm_gmtoff : 0;
}

/* The instants at which the local clock shows one date and time. */
struct instants {
	time_t best;  /* the latest that has passed, or else the earliest */
	time_t other; /* equal to best, unless the clocks went back over this time */
	bool skipped; /* the clocks went forward over this time */
};

/*
 * clock is the local date and time, counted as if it were UTC. mktime() would pick one instant
 * without saying so, so this tries the UTC offsets of the day before and the day after.
 */
static struct instants find_instants(time_t clock, time_t now)
{
	const time_t first = clock - utc_offset_at(clock - SECONDS_PER_DAY);
	const time_t second = clock - utc_offset_at(clock + SECONDS_PER_DAY);
	const bool first_fits = first + utc_offset_at(first) == clock;
	const bool second_fits = second + utc_offset_at(second) == clock;
	const time_t best = second_fits && (!first_fits || second <= now) ? second : first;

	return (struct instants){
		.best = best,
		.other = !first_fits || !second_fits ? best :
			 best == first		     ? second :
						       first,
		.skipped = !first_fits && !second_fits,
	};
}

static int instants_to_time(struct instants instants, __u64 fraction, struct parsed_time *ret)
{
	struct parsed_time time;

	if (instants.skipped)
		return -EDOM;
	if (to_nanoseconds(instants.best, fraction, &time.ns) ||
	    to_nanoseconds(instants.other, fraction, &time.other_ns))
		return -ERANGE;
	*ret = time;
	return 0;
}

enum {
	HAS_YEAR = 1 << 0,
	HAS_MONTH = 1 << 1,
	HAS_DAY = 1 << 2,
	HAS_CLOCK = 1 << 3,
	HAS_HALF = 1 << 4, /* AM or PM */
	HAS_ZONE = 1 << 5,
	HAS_WEEKDAY = 1 << 6,
	HAS_DAY_WORD = 1 << 7, /* yesterday, today or tomorrow */
	HAS_SECONDS = 1 << 8,
};

/* The parts of a date and time. Locales and programs write them in many orders. */
struct fields {
	unsigned int has;
	struct tm time;
	__u64 fraction_ns;
	long utc_offset;
	char zone[8]; /* a name whose offset is not known yet, or "" */
	int weekday;
	int days_from_today;
	bool is_pm;
};

/* Returns rest, or NULL if one of the parts has been given before. */
static const char *mark(struct fields *fields, unsigned int parts, const char *rest)
{
	return TAKE(fields->has, fields->has | parts) & parts ? NULL : rest;
}

/* `date -Ins` writes a comma for the decimal point. */
static const char *take_fraction(const char *text, __u64 *ret_ns)
{
	__u64 unit = NSEC_PER_SEC;

	*ret_ns = 0;
	if ((*text != '.' && *text != ',') || !isdigit((unsigned char)text[1]))
		return text;
	for (text++; isdigit((unsigned char)*text); text++)
		*ret_ns += (*text - '0') * (unit /= 10);
	return text;
}

static const char *take_digits(struct fields *fields, const char *text)
{
	const size_t length = strspn(text, DIGITS);
	const char *rest;

	if (text[length] == '-') {
		rest = strptime(text, "%Y-%m-%d", &fields->time);
		if (rest && toupper((unsigned char)*rest) == 'T' && isdigit((unsigned char)rest[1]))
			rest++;
		return mark(fields, HAS_YEAR | HAS_MONTH | HAS_DAY, rest);
	}
	if (text[length] == ':') {
		rest = strptime(text, "%H:%M", &fields->time);
		if (rest && *rest == ':' && (rest = strptime(rest, ":%S", &fields->time)))
			rest = mark(fields, HAS_SECONDS, take_fraction(rest, &fields->fraction_ns));
		return mark(fields, HAS_CLOCK, rest);
	}
	if (length == 4)
		return mark(fields, HAS_YEAR, strptime(text, "%Y", &fields->time));
	return length <= 2 ? mark(fields, HAS_DAY, strptime(text, "%d", &fields->time)) : NULL;
}

static const char *take_word(struct fields *fields, const char *text)
{
	static const char *const days[] = { "yesterday", "today", "tomorrow" };
	const char *rest = text;
	struct tm named = {};
	char word[16];

	while (isalpha((unsigned char)*rest))
		rest++;
	snprintf(word, sizeof(word), "%.*s", (int)(rest - text), text);
	if (strptime(text, "%a", &named) == rest) {
		fields->weekday = named.tm_wday;
		return mark(fields, HAS_WEEKDAY, rest);
	}
	if (strptime(text, "%b", &named) == rest) {
		fields->time.tm_mon = named.tm_mon;
		return mark(fields, HAS_MONTH, rest);
	}
	for_each_row(day, days) {
		if (strcasecmp(word, *day) == 0) {
			fields->days_from_today = (int)(day - days) - 1;
			return mark(fields, HAS_DAY_WORD, rest);
		}
	}
	if (strcasecmp(word, "AM") == 0 || strcasecmp(word, "PM") == 0) {
		fields->is_pm = toupper((unsigned char)*word) == 'P';
		return mark(fields, HAS_HALF, rest);
	}
	if (strcasecmp(word, "Z") == 0 || strcasecmp(word, "UTC") == 0 ||
	    strcasecmp(word, "GMT") == 0)
		return mark(fields, HAS_ZONE, rest);
	if (strlen(word) < 3 || strlen(word) >= sizeof(fields->zone))
		return NULL;
	memcpy(fields->zone, word, strlen(word) + 1);
	return mark(fields, HAS_ZONE, rest);
}

/* A range such as 10:00-10:30 must not pass for a time with an offset, which has seconds. */
static const char *take_offset(struct fields *fields, const char *text)
{
	struct tm zone = {};
	const char *rest = strptime(text, "%z", &zone);

	if (!(fields->has & HAS_CLOCK) ||
	    (*text == '-' && !(fields->has & HAS_SECONDS) && text[-1] != ' ') ||
	    zone.tm_gmtoff < MIN_UTC_OFFSET || zone.tm_gmtoff > MAX_UTC_OFFSET)
		return NULL;
	fields->utc_offset = zone.tm_gmtoff;
	return mark(fields, HAS_ZONE, rest);
}

static int read_fields(const char *text, struct fields *fields)
{
	const unsigned int date = HAS_MONTH | HAS_DAY;
	int *hour = &fields->time.tm_hour;

	while (text && *(text += strspn(text, " ,"))) {
		if (isdigit((unsigned char)*text))
			text = take_digits(fields, text);
		else if (*text == '+' || *text == '-')
			text = take_offset(fields, text);
		else
			text = take_word(fields, text);
	}
	if (!text || !(fields->has & (date | HAS_CLOCK | HAS_DAY_WORD)))
		return -EINVAL;
	/* Any part of a date needs its month and its day, and no word for the day beside it. */
	if (fields->has & (date | HAS_YEAR | HAS_WEEKDAY) &&
	    (fields->has & (date | HAS_DAY_WORD)) != date)
		return -EINVAL;
	if (fields->has & HAS_HALF) {
		if (*hour < 1 || *hour > 12)
			return -EINVAL;
		*hour = *hour % 12 + 12 * fields->is_pm;
	}
	return 0;
}

/* Only the local zone's names are known, because one such as CST stands for several offsets. */
static int find_zone(struct fields *fields, time_t near)
{
	const time_t days_away[] = { -1, 1, 182 };
	struct tm time;

	for_each_row(days, days_away) {
		const time_t seconds = near + *days * SECONDS_PER_DAY;

		if (localtime_r(&seconds, &time) && strcasecmp(time.tm_zone, fields->zone) == 0) {
			fields->utc_offset = time.tm_gmtoff;
			return 0;
		}
	}
	return -ENOKEY;
}

static struct instants instants_of(const struct fields *fields, struct tm time, time_t now)
{
	const time_t clock = timegm(&time) + fields->days_from_today * SECONDS_PER_DAY;

	if (!(fields->has & HAS_ZONE))
		return find_instants(clock, now);
	return (struct instants){ .best = clock - fields->utc_offset,
				  .other = clock - fields->utc_offset };
}

static int parse_calendar_time(const char *text, time_t now, struct parsed_time *ret)
{
	struct fields fields = {};
	int err = read_fields(text, &fields);
	struct tm time = fields.time, today;
	struct instants instants;
	time_t clock;

	if (!err && *fields.zone)
		err = find_zone(&fields, fields.has & HAS_YEAR ? timegm(&time) : now);
	if (err)
		return err;
	clock = now + (fields.has & HAS_ZONE ? fields.utc_offset : utc_offset_at(now));
	gmtime_r(&clock, &today);
	time = fields.time;
	if (!(fields.has & HAS_YEAR))
		time.tm_year = today.tm_year;
	if (!(fields.has & HAS_DAY)) {
		time.tm_mon = today.tm_mon;
		time.tm_mday = today.tm_mday;
	}
	instants = instants_of(&fields, time, now);

	/* A time that is well ahead means the last such: 23:59 at 00:01, or Dec 31 in January. */
	if (!(fields.has & (HAS_DAY | HAS_DAY_WORD)) && instants.best > now + SECONDS_PER_HOUR)
		fields.days_from_today = -1;
	if ((fields.has & (HAS_DAY | HAS_YEAR)) == HAS_DAY && instants.best > now + SECONDS_PER_DAY)
		time.tm_year--;
	instants = instants_of(&fields, time, now);

	/* timegm() turns 30 February into a day in March. */
	timegm(&time);
	if (fields.has & HAS_DAY && time.tm_mday != fields.time.tm_mday)
		return -EINVAL;
	if (fields.has & HAS_WEEKDAY && time.tm_wday != fields.weekday)
		return -EINVAL;
	return instants_to_time(instants, fields.fraction_ns, ret);
}

/* Without an @, the number of digits tells seconds from the ms, us and ns that JSON often has. */
static int parse_epoch(const char *text, bool is_seconds, __u64 *ret_ns)
{
	const size_t digits = strspn(text, DIGITS);
	const char *unit = is_seconds || digits < 12 ? "s" :
			   digits < 15		     ? "ms" :
			   digits < 18		     ? "us" :
						       "ns";
	char duration[48];

	/* Other lengths are more likely a date without separators, such as 202612251519. */
	if (!is_seconds && (digits < 10 || (digits - 10) % 3))
		return -EINVAL;
	if (text[strspn(text, DIGITS ".")] ||
	    (size_t)snprintf(duration, sizeof(duration), "%s%s", text, unit) >= sizeof(duration))
		return -EINVAL;
	return parse_duration(duration, ret_ns);
}

int parse_time(const char *text, __s64 now_ns, struct parsed_time *ret)
{
	const char *ago = strcasestr(text, " ago");
	__u64 epoch_ns = now_ns, ago_ns = 0;
	char duration[64];
	int err = 0;

	if (*text == '@' || strspn(text, DIGITS) >= 9) {
		err = parse_epoch(text + (*text == '@'), *text == '@', &epoch_ns);
		/* So is 2026122612, which as seconds is years ahead. */
		if (!err && *text != '@' &&
		    epoch_ns > (__u64)now_ns + 366 * SECONDS_PER_DAY * NSEC_PER_SEC)
			return -EINVAL;
	} else if (*text == '-') {
		err = parse_duration(text + 1, &ago_ns);
	} else if (ago && !ago[strlen(" ago")] && (size_t)(ago - text) < sizeof(duration)) {
		snprintf(duration, sizeof(duration), "%.*s", (int)(ago - text), text);
		err = parse_duration(duration, &ago_ns);
	} else if (strcasecmp(text, "now") != 0) {
		return parse_calendar_time(text, now_ns / (__s64)NSEC_PER_SEC, ret);
	}
	if (!err)
		ret->ns = ret->other_ns = (__s64)epoch_ns - (__s64)ago_ns;
	return err;
}
