// SPDX-License-Identifier: MIT
#include "model/report_options.h"

#include <strings.h>

#include "base/log.h"
#include "base/units.h"

static int set_pattern(const char **pattern, const char *key, const char *text)
{
	if (*pattern)
		return log_usage("%s is given twice; join the patterns with |", key);
	if (!*text)
		return log_usage("%s is empty; give part of a function's name", key);
	*pattern = text;
	return 0;
}

static int set_sort(struct report_options *options, const char *text)
{
	if (strcasecmp(text, "self") == 0)
		options->sort = SORT_SELF;
	else if (strcasecmp(text, "total") == 0)
		options->sort = SORT_TOTAL;
	else
		return log_usage("cannot sort by '%s'; give self or total", text);
	return 0;
}

int report_options_set(struct report_options *options, const char *key, const char *text)
{
	if (streq(key, "group-by"))
		return grouping_parse(&options->grouping, text);
	if (streq(key, "focus"))
		return set_pattern(&options->focus, key, text);
	if (streq(key, "ignore"))
		return set_pattern(&options->ignore, key, text);
	if (streq(key, "sort"))
		return set_sort(options, text);
	if (!streq(key, "limit"))
		return -ENOKEY;
	if (parse_number(text, INT32_MAX, &options->limit) || !options->limit)
		return log_usage("bad limit '%s'; give a number of rows, from 1", text);
	return 0;
}

int report_options_choose_event(struct report_options *options, struct selector *selector)
{
	const bool is_wall = selector->event && streq(selector->event, WALL_EVENT);

	if (options->wall && selector->event && !is_wall)
		return log_usage("--wall chooses its own events; leave out -e %s", selector->event);
	options->wall |= is_wall;
	if (options->wall)
		selector->event = store_types[PERFPIN_STORE_WAITS].event;
	/* An idle CPU is no thread's time. */
	options->skips_idle |= options->wall || options->skips_idle_waits;
	return 0;
}

int report_options_add_attribute(struct report_options *options, const char *key, const char *value)
{
	if (strlen(key) > MAX_ATTRIBUTE_KEY)
		return log_usage("attribute '%.20s...' has a key of over %d bytes; shorten it", key,
				 MAX_ATTRIBUTE_KEY);
	if (options->attribute_count == MAX_GIVEN_ATTRIBUTES)
		return log_usage("there are over %d attributes; leave out '%s' and those after it",
				 MAX_GIVEN_ATTRIBUTES, key);
	if (*value)
		options->attributes[options->attribute_count++] =
			(struct attribute){ .key = key, .value = value };
	return 0;
}
