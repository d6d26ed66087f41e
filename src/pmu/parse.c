// SPDX-License-Identifier: MIT
/* The grammar of event lists. What a name means is up to the sources. */
#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "pmu/sources.h"

#define SPACES	  " \t"
#define MODIFIERS "ukGHI"
/* perf's other modifiers are recognised, so that they are not taken for part of a name. */
#define PERF_MODIFIERS MODIFIERS "hpPSDWeb"

#define MAX_TEXT 256

/* Names are looked up in this order, which puts the slowest source last. */
const struct event_source event_sources[EVENT_SOURCES] = {
	{ "generic", generic_find, generic_list },
	{ "sysfs", sysfs_find, sysfs_list },
	{ "tracepoint", tracepoint_find, tracepoint_list },
	{ "vendor", vendor_find, vendor_list },
};

struct event_list {
	struct perfpin_event *events;
	size_t count;
	size_t capacity;
	__u8 group; /* the {group} being parsed, or 0 */
	char group_modifiers[16];
};

struct suggestion {
	const char *typed;
	unsigned int distance;
	char best[PERFPIN_EVENT_NAME_SIZE];
};

static void consider(const char *name, void *context)
{
	struct suggestion *suggestion = context;
	unsigned int distance = text_distance(suggestion->typed, name);

	if (distance >= suggestion->distance)
		return;
	suggestion->distance = distance;
	snprintf(suggestion->best, sizeof(suggestion->best), "%s", name);
}

static int unknown_event(struct event_parser *parser, const char *name)
{
	struct suggestion suggestion = { .typed = name, .distance = strlen(name) / 4 + 2 };

	for_each_row(source, event_sources)
		if (source->find != tracepoint_find || strchr(name, ':'))
			source->list(parser, consider, &suggestion);
	if (strpbrk(name, "*?"))
		return parser_fail(parser, -ENOENT,
				   "'%s' is a pattern; name each event, from 'perfpin events'",
				   name);
	if (suggestion.best[0])
		return parser_fail(parser, -ENOENT, "unknown event '%s'; did you mean %s?", name,
				   suggestion.best);
	return parser_fail(parser, -ENOENT,
			   "unknown event '%s'; 'perfpin events' lists what this host has", name);
}

static int look_up(struct event_parser *parser, const char *name, struct perfpin_event *event)
{
	int failure = 0;

	/* One source's failure matters only if no other knows the name. */
	for_each_row(source, event_sources) {
		int err = source->find(parser, name, event);

		if (!err)
			return 0;
		if (err != -ENOENT)
			failure = err;
	}
	if (failure)
		return failure;
	return unknown_event(parser, name);
}

static int set_rate(struct event_parser *parser, const char *key, const char *value,
		    struct perfpin_rate *rate)
{
	bool is_period = streq(key, "period");
	__u64 number, most = is_period ? INT64_MAX : MAX_FREQUENCY;

	if (!value || parse_term_value(value, &number) || !number || number > most)
		return parser_fail(parser, -EINVAL, "bad %s '%s'; give a number from 1 to %llu",
				   key, value ?: "", most);
	*rate = is_period ? (struct perfpin_rate){ .period = number } :
			    (struct perfpin_rate){ .frequency = number };
	return 0;
}

static int apply_terms(struct event_parser *parser, char *terms, bool of_pmu,
		       struct perfpin_event *event, const char **name)
{
	int err = 0;

	for (char *value; !err && (value = strsep(&terms, ","));) {
		const char *key = text_trim(strsep(&value, "="));

		value = value ? text_trim(value) : NULL;
		if (streq(key, "period") || streq(key, "freq"))
			err = set_rate(parser, key, value, &event->rate);
		else if (streq(key, "name") && value && *value)
			*name = value;
		else if (*key && of_pmu)
			err = sysfs_apply_term(parser, key, value, event);
		else if (*key)
			err = parser_fail(parser, -EINVAL,
					  "a named event has no term '%s'; give period=, freq= or name=",
					  key);
	}
	return err;
}

/* Naming one of a pair of contexts excludes the other. */
static __u8 exclude_other(const char *modifiers, const char pair[static 2], __u8 first, __u8 second)
{
	bool has_first = strchr(modifiers, pair[0]), has_second = strchr(modifiers, pair[1]);

	return has_first == has_second ? 0 : has_first ? second : first;
}

static int apply_modifiers(struct event_parser *parser, const char *modifiers,
			   struct perfpin_event *event)
{
	char unknown = modifiers[strspn(modifiers, MODIFIERS)];

	if (unknown == 'S')
		return parser_fail(parser, -EINVAL,
				   "there is no modifier S; give the leader to -e, and the rest to --counter");
	if (unknown)
		return parser_fail(parser, -EINVAL,
				   "the modifier '%c' is not supported; give any of u, k, G, H and I",
				   unknown);
	event->exclude |=
		exclude_other(modifiers, "uk", PERFPIN_CONTEXT_USER, PERFPIN_CONTEXT_KERNEL) |
		exclude_other(modifiers, "GH", PERFPIN_CONTEXT_GUEST, PERFPIN_CONTEXT_HOST) |
		(strchr(modifiers, 'I') ? PERFPIN_CONTEXT_IDLE : 0);
	return 0;
}

/* Cuts the modifiers off "name:u" or "pmu/terms/u". */
static void split_modifiers(char *text, const char *of_group, char modifiers[static MAX_TEXT])
{
	char *slash = strrchr(text, '/'), *colon = strrchr(text, ':'), *tail = strchr(text, '\0');

	if (slash && slash != strchr(text, '/'))
		tail = slash + 1;
	else if (colon && !colon[1 + strspn(colon + 1, PERF_MODIFIERS)])
		tail = colon;
	snprintf(modifiers, MAX_TEXT, "%.200s%s", tail + (*tail == ':'), of_group);
	*tail = '\0';
}

static bool name_is_taken(const struct event_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (streq(list->events[i].name, name))
			return true;
	return false;
}

static int append(struct event_parser *parser, struct event_list *list, const char *name,
		  const char *modifiers, struct perfpin_event *event)
{
	const char *joint = *modifiers && name[strlen(name) - 1] != '/' ? ":" : "";
	size_t length =
		snprintf(event->name, sizeof(event->name), "%s%s%s", name, joint, modifiers);

	if (length + sizeof("#99") > sizeof(event->name))
		return parser_fail(parser, -EINVAL,
				   "the name '%.40s...' is longer than %zu bytes; give a shorter one with the term name=",
				   name, sizeof(event->name) - sizeof("#99"));
	for (unsigned int repeat = 2; name_is_taken(list, event->name); repeat++)
		sprintf(event->name + length, "#%u", repeat);
	if (list->count == list->capacity)
		return parser_fail(parser, -E2BIG,
				   "no more than %zu events fit; leave out '%s', or start a second monitor",
				   list->capacity, event->name);
	list->events[list->count++] = *event;
	return 0;
}

static int parse_event(struct event_parser *parser, struct event_list *list, char *text)
{
	struct perfpin_event event = { .group = list->group };
	char modifiers[MAX_TEXT], spelling[MAX_TEXT], *terms;
	const char *name = spelling, *given = NULL;
	bool of_pmu;
	int err = 0;

	split_modifiers(text, list->group_modifiers, modifiers);
	snprintf(spelling, sizeof(spelling), "%s", text);
	terms = strchr(text, '/');
	if (terms) {
		*terms++ = '\0';
		*strchrnul(terms, '/') = '\0';
	}
	if (!*text)
		return parser_fail(parser, -EINVAL,
				   "an event's name is missing; give one such as cpu-clock");

	of_pmu = terms && sysfs_select_pmu(parser, text, &event) == 0;
	if (!of_pmu) {
		name = generic_usual_name(text);
		err = look_up(parser, name, &event);
	}
	if (err == -ENOENT && terms)
		return parser_fail(parser, err,
				   "'%.200s' is not supported here: this host has no PMU or event '%.64s'; see 'perfpin events'",
				   spelling, text);
	if (err)
		return err;
	err = apply_terms(parser, terms, of_pmu, &event, &given);
	if (err)
		return err;
	err = apply_modifiers(parser, modifiers, &event);
	if (err)
		return err;
	sysfs_classify(parser, &event);
	return append(parser, list, given ?: name, given ? "" : modifiers, &event);
}

size_t event_length(const char *text)
{
	size_t length = strcspn(text, "/,{}");

	while (text[length] == '/') {
		const char *closing = strchr(text + length + 1, '/');

		length = closing ? (size_t)(closing - text) + 1 : length + 1;
		length += strcspn(text + length, "/,{}");
	}
	return length;
}

static int open_group(struct event_parser *parser, struct event_list *list, const char *text)
{
	const char *tail = strchr(text, '}');

	if (!tail)
		return parser_fail(parser, -EINVAL, "a '{' is not closed; write {a,b}");
	tail += 1 + (tail[1] == ':');
	list->group = list->count + 1;
	snprintf(list->group_modifiers, sizeof(list->group_modifiers), "%.*s",
		 (int)strcspn(tail, "," SPACES), tail);
	return 0;
}

/* Parses one event, with any brace before or after it, and advances *text past it. */
static int parse_item(struct event_parser *parser, struct event_list *list, const char **text)
{
	const char *at = *text + strspn(*text, SPACES);
	char event[MAX_TEXT];
	size_t length;
	int err = 0;

	if (*at == '{' && !list->group)
		err = open_group(parser, list, at++);
	length = event_length(at);
	if (!err && length >= sizeof(event))
		err = parser_fail(parser, -EINVAL, "an event is longer than %zu bytes; shorten it",
				  sizeof(event) - 1);
	snprintf(event, sizeof(event), "%.*s", (int)length, at);
	if (!err)
		err = parse_event(parser, list, text_trim(event));
	at += length;
	if (*at == '}' && list->group) {
		at += strcspn(at, "," SPACES);
		list->group = 0;
		list->group_modifiers[0] = '\0';
	}
	*text = at + strspn(at, SPACES);
	return err;
}

int events_parse(struct event_parser *parser, const char *text, struct perfpin_event *events,
		 size_t capacity)
{
	size_t before = events_count(events, capacity);
	struct event_list list = { .events = events, .count = before, .capacity = capacity };
	int err;

	do
		err = parse_item(parser, &list, &text);
	while (!err && *text == ',' && text++);
	if (!err && (*text || list.group))
		err = parser_fail(parser, -EINVAL,
				  "cannot read the events from '%.64s' on; write a list such as a,{b,c}:u",
				  text);
	if (err)
		memset(&events[before], 0, (list.count - before) * sizeof(*events));
	return err;
}

bool event_name_fits(const char *name, const char *typed)
{
	const int before_modifiers = (int)MIN(strcspn(typed, ":/"), MAX_TEXT);
	char alias[MAX_TEXT], usual[2 * MAX_TEXT];
	size_t length;

	snprintf(alias, sizeof(alias), "%.*s", before_modifiers, typed);
	snprintf(usual, sizeof(usual), "%s%s", generic_usual_name(alias), typed + before_modifiers);
	typed = usual;
	length = strlen(typed);
	return length && strncasecmp(name, typed, length) == 0 &&
	       (typed[length - 1] == '/' || strchr(":/", name[length]));
}
