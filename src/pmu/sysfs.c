// SPDX-License-Identifier: MIT
/* Reads the PMUs' descriptions in sysfs: their types, format terms and named events. */
#include <ctype.h>
#include <glob.h>
#include <linux/perf_event.h>

#include "base/files.h"
#include "pmu/sources.h"

int parse_term_value(const char *text, __u64 *ret)
{
	char *end;

	errno = 0;
	*ret = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return isdigit((unsigned char)*text) && !*end && !errno ? 0 : -EINVAL;
}

/* enum perf_msr_id */
#define MSR_APERF 1
#define MSR_MPERF 2

static const char *const config_fields[] = { "config", "config1", "config2" };

static const char *devices(const struct event_parser *parser)
{
	return parser->devices ?: PMU_DEVICES;
}

/* Reads DEVICES/pmu/FOLDERname. Dots are refused: they lead to .scale files, or out of sysfs. */
static int read_attribute(const struct event_parser *parser, const char *pmu, const char *folder,
			  const char *name, char line[static 256])
{
	char path[PATH_MAX];

	if (*pmu == '.' || strpbrk(name, "./") ||
	    format_path(path, "%s/%s/%s%s", devices(parser), pmu, folder, name))
		return -ENOENT;
	return read_line(path, line, 256) ? -ENOENT : 0;
}

/*
 * Globs below DEVICES, in sorted order. Returns the length of the "DEVICES/" prefix of each path.
 */
static size_t find_paths(const struct event_parser *parser, const char *pattern, glob_t *found)
{
	char path[PATH_MAX];

	if (!format_path(path, "%s/%s", devices(parser), pattern))
		glob(path, 0, NULL, found);
	return strlen(devices(parser)) + 1;
}

int sysfs_select_pmu(struct event_parser *parser, const char *pmu, struct perfpin_event *event)
{
	char line[256];

	if (strlen(pmu) >= sizeof(event->pmu) || read_attribute(parser, pmu, "", "type", line))
		return -ENOENT;
	event->type = strtoul(line, NULL, 10);
	strncpy(event->pmu, pmu, sizeof(event->pmu) - 1);
	return 0;
}

/* Spreads a value over bits such as "0-7,32-35", lowest first. False if it does not fit. */
static bool deposit(const char *ranges, __u64 value, __u64 *field)
{
	for (char *end; isdigit((unsigned char)*ranges); ranges = end + (*end == ',')) {
		unsigned long bit = strtoul(ranges, &end, 10);
		unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : bit;

		for (; bit <= last && bit < 64; bit++, value >>= 1)
			*field = (*field & ~(1ULL << bit)) | (value & 1) << bit;
	}
	return !value;
}

static int set_field(struct event_parser *parser, const char *key, const char *text,
		     struct perfpin_event *event)
{
	char format[256], *ranges = format;
	const char *field;
	__u64 value = 1;

	if (read_attribute(parser, event->pmu, "format/", key, format))
		snprintf(format, sizeof(format), "%.64s:0-63", key);
	field = strsep(&ranges, ":");
	for (size_t i = 0; i < ARRAY_SIZE(config_fields); i++) {
		if (!ranges || !streq(field, config_fields[i]))
			continue;
		if (text && parse_term_value(text, &value))
			return parser_fail(parser, -EINVAL,
					   "bad value '%s' for %s; give a number such as 0x3c",
					   text, key);
		if (!deposit(ranges, value, &event->config[i]))
			return parser_fail(parser, -EINVAL,
					   "%s=%s does not fit the %s PMU's bits %s; give a smaller value",
					   key, text ?: "1", event->pmu, ranges);
		return 0;
	}
	return parser_fail(parser, -ENOENT,
			   "'%s' is not supported here: the %s PMU has no such event or term; see 'perfpin events %s/'",
			   key, event->pmu, event->pmu);
}

int sysfs_apply_term(struct event_parser *parser, const char *key, const char *value,
		     struct perfpin_event *event)
{
	char line[256], *terms = line, *term;
	int err = 0;

	if (value || read_attribute(parser, event->pmu, "events/", key, line))
		return set_field(parser, key, value, event);
	if (streq(key, "cpu-cycles") || streq(key, "cpu_cycles"))
		event->role = PERFPIN_ROLE_CYCLES;
	if (streq(key, "instructions") || streq(key, "inst_retired"))
		event->role = PERFPIN_ROLE_INSTRUCTIONS;
	while (!err && (term = strsep(&terms, ","))) {
		const char *name = strsep(&term, "=");

		/* A '?' is for the operator to fill in, with a further term. */
		if (!term || !streq(term, "?"))
			err = set_field(parser, name, term, event);
	}
	return err;
}

int sysfs_apply_named_event(struct event_parser *parser, const char *name,
			    struct perfpin_event *event)
{
	char line[256];

	if (read_attribute(parser, event->pmu, "events/", name, line))
		return -ENOENT;
	return sysfs_apply_term(parser, name, NULL, event);
}

int sysfs_find(struct event_parser *parser, const char *name, struct perfpin_event *event)
{
	AUTO(globfree) glob_t found = {};
	size_t start = find_paths(parser, "*", &found);
	char line[256];

	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *pmu = found.gl_pathv[i] + start;

		if (read_attribute(parser, pmu, "events/", name, line))
			continue;
		if (sysfs_select_pmu(parser, pmu, event))
			return -ENOENT;
		return sysfs_apply_term(parser, name, NULL, event);
	}
	return -ENOENT;
}

int sysfs_list(struct event_parser *parser, event_visit_fn visit, void *context)
{
	AUTO(globfree) glob_t found = {};
	size_t start = find_paths(parser, "*/events/*", &found);
	char name[PATH_MAX];

	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *pmu = found.gl_pathv[i] + start, *event = strrchr(pmu, '/') + 1;

		if (!strchr(event, '.') &&
		    !format_path(name, "%.*s/%s/", (int)strcspn(pmu, "/"), pmu, event))
			visit(name, context);
	}
	return 0;
}

static void name_pmu(struct perfpin_event *event, const char *pmu)
{
	if (!event->pmu[0])
		strncpy(event->pmu, pmu, sizeof(event->pmu) - 1);
}

static enum perfpin_event_kind kind_by_sysfs(struct event_parser *parser,
					     struct perfpin_event *event)
{
	AUTO(globfree) glob_t found = {};
	size_t start = find_paths(parser, "*", &found);
	char line[256];

	for (size_t i = 0; i < found.gl_pathc; i++)
		if (!read_attribute(parser, found.gl_pathv[i] + start, "", "type", line) &&
		    strtoul(line, NULL, 10) == event->type)
			name_pmu(event, found.gl_pathv[i] + start);
	if (!read_attribute(parser, event->pmu, "", "cpus", line))
		return PERFPIN_EVENT_CORE;
	if (!read_attribute(parser, event->pmu, "", "cpumask", line))
		return PERFPIN_EVENT_SHARED;
	return PERFPIN_EVENT_PER_CPU;
}

void sysfs_classify(struct event_parser *parser, struct perfpin_event *event)
{
	__u64 config = event->config[0];

	switch (event->type) {
	case PERF_TYPE_SOFTWARE:
		name_pmu(event, "software");
		event->kind = config <= PERF_COUNT_SW_TASK_CLOCK ? PERFPIN_EVENT_CLOCK :
								   PERFPIN_EVENT_SOFTWARE;
		break;
	case PERF_TYPE_TRACEPOINT:
		name_pmu(event, "tracepoint");
		event->kind = PERFPIN_EVENT_TRACEPOINT;
		break;
	case PERF_TYPE_HARDWARE:
	case PERF_TYPE_HW_CACHE:
	case PERF_TYPE_RAW:
		name_pmu(event, "cpu");
		event->kind = PERFPIN_EVENT_CORE;
		break;
	default:
		event->kind = kind_by_sysfs(parser, event);
	}

	if (event->type == PERF_TYPE_HARDWARE && config == PERF_COUNT_HW_CPU_CYCLES)
		event->role = PERFPIN_ROLE_CYCLES;
	if (event->type == PERF_TYPE_HARDWARE && config == PERF_COUNT_HW_INSTRUCTIONS)
		event->role = PERFPIN_ROLE_INSTRUCTIONS;
	if (streq(event->pmu, "msr") && config == MSR_APERF)
		event->role = PERFPIN_ROLE_APERF;
	if (streq(event->pmu, "msr") && config == MSR_MPERF)
		event->role = PERFPIN_ROLE_MPERF;
}
