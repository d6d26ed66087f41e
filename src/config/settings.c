// SPDX-License-Identifier: MIT
#include "config/settings.h"

#include <grp.h>
#include <strings.h>

#include <perfpin/labels.h>

#include "base/cpus.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "config/exits.h"
#include "config/filter.h"
#include "config/layout.h"
#include "config/stores.h"
#include "config/typography.h"
#include "labels/host.h"
#include "pmu/parse.h"
#include "runtimes/runtimes.h"

#define DEFAULT_WINDOW_NS (10 * NSEC_PER_SEC)
/* A window's number has 32 bits, which at this length last for 13 years. */
#define MIN_WINDOW_NS (100 * NSEC_PER_MSEC)
#define MAX_WINDOW_NS (NSEC_PER_SEC * 60 * 60)

static int add_to_list(const char *text, struct perfpin_event *events, size_t capacity)
{
	struct event_parser parser = {};
	int err = events_parse(&parser, text, events, capacity);

	return err ? log_error(err == -EACCES ? err : -EUSAGE, "%s", parser.error) : 0;
}

static int add_events(struct perfpin_config *values, const char *text)
{
	AUTO(free_ptr) char *list = strdup(text);
	const int has_more = list ? stores_take_events(values, list) : log_oom();

	return has_more > 0 ? add_to_list(list, values->events, PERFPIN_MAX_EVENTS) : has_more;
}

static int add_counters(struct perfpin_config *values, const char *text)
{
	return *text ? add_to_list(text, values->counters, PERFPIN_MAX_COUNTERS) : 0;
}

static int add_exclusions(struct perfpin_config *values, const char *text)
{
	for (size_t length; *(text += strspn(text, ", \t")); text += length) {
		bool known = word_is(text, length = strcspn(text, ", \t"), "none");

		for_each_row(row, context_names) {
			if (word_is(text, length, row->name)) {
				values->exclude |= row->context;
				known = true;
			}
		}
		if (!known)
			return log_usage("cannot exclude '%.*s'; give any of user,kernel,idle,guest",
					 (int)length, text);
	}
	return 0;
}

/* text is NULL for a bare flag. */
static int set_switch(__u8 *value, const char *text)
{
	bool is_on;

	if (parse_switch(text ?: "yes", &is_on))
		return log_usage("bad value '%s' for a switch; give yes or no", text);
	*value = is_on;
	return 0;
}

static int set_kernel_scope(struct perfpin_config *values, const char *text)
{
	return set_switch(&values->kernel_scope, text);
}

static int set_net(struct perfpin_config *values, const char *text)
{
	return set_switch(&values->net, text);
}

static int set_exits(struct perfpin_config *values, const char *text)
{
	__u8 is_on;
	int err = set_switch(&is_on, text);

	if (!err)
		values->later[PERFPIN_CONFIG_NO_EXITS] = !is_on;
	return err;
}

static int set_app_labels(struct perfpin_config *values, const char *text)
{
	__u8 is_on;
	int err = set_switch(&is_on, text);

	if (!err)
		values->later[PERFPIN_CONFIG_APP_LABELS] = is_on;
	return err;
}

static int set_max_cgroups(struct perfpin_config *values, const char *text)
{
	__u64 count;

	if (parse_number(text, PERFPIN_MAX_CGROUPS, &count))
		return log_usage("bad number of cgroups '%s'; give up to %d, or 0 for no accounting",
				 text, PERFPIN_MAX_CGROUPS);
	values->max_cgroups = count;
	return 0;
}

static int set_frequency(struct perfpin_config *values, const char *text)
{
	const char *unit = text + strspn(text, "0123456789");
	AUTO(free_ptr) char *number = strndup(text, unit - text);

	if (!number)
		return log_oom();
	unit = skip_blanks(unit);
	if (values->rate.period)
		return log_usage("both a frequency (-F) and a period (-c) are given; keep one");
	if ((*unit && strcasecmp(unit, "Hz") != 0) ||
	    parse_number(number, MAX_FREQUENCY, &values->rate.frequency) || !values->rate.frequency)
		return log_usage("bad frequency '%s'; give samples a second, from 1 to %llu", text,
				 MAX_FREQUENCY);
	return 0;
}

static int set_period(struct perfpin_config *values, const char *text)
{
	if (values->rate.frequency)
		return log_usage("both a frequency (-F) and a period (-c) are given; keep one");
	if (parse_number(text, INT64_MAX, &values->rate.period) || !values->rate.period)
		return log_usage("bad period '%s'; give the number of events between samples, from 1",
				 text);
	return 0;
}

static int set_filter(struct perfpin_config *values, const char *text)
{
	if (values->filter[0])
		return log_usage("there are two filters; join them with && or ||");
	return filter_set_typed(values, text);
}

static int set_cpus(struct perfpin_config *values, const char *text)
{
	struct perfpin_cpus more;

	if (strcasecmp(text, "all") == 0) {
		values->cpus = (struct perfpin_cpus){};
		return 0;
	}
	if (cpus_parse(text, &more))
		return log_usage("bad CPU list '%s'; give numbers below %d such as 0-3,8, or all",
				 text, PERFPIN_MAX_CPUS);
	for_each_cpu(cpu, &more)
		cpus_add(&values->cpus, cpu);
	return 0;
}

static int set_unwind(struct perfpin_config *values, const char *text)
{
	if (strcasecmp(text, "auto") == 0)
		values->unwind = PERFPIN_UNWIND_AUTO;
	else if (strcasecmp(text, "fp") == 0)
		values->unwind = PERFPIN_UNWIND_FP;
	else if (strcasecmp(text, "none") == 0)
		values->unwind = PERFPIN_UNWIND_NONE;
	else
		return log_usage("cannot unwind by '%s'; give auto, fp or none", text);
	return 0;
}

static int set_runtimes(struct perfpin_config *values, const char *text)
{
	__u64 on = 0;

	for (size_t length; *(text += strspn(text, ", \t")); text += length) {
		const enum runtime_kind kind =
			runtime_from_word(text, length = strcspn(text, ", \t"));

		if (kind)
			on |= RUNTIME_BIT(kind);
		else if (word_is(text, length, "all"))
			on |= ALL_RUNTIMES;
		else if (!word_is(text, length, "none"))
			return log_usage("there is no runtime '%.*s'; give all, none, or any of python,java,node",
					 (int)length, text);
	}
	values->later[CONFIG_RUNTIMES_OFF] = ALL_RUNTIMES & ~on;
	return 0;
}

static int set_unwind_memory(struct perfpin_config *values, const char *text)
{
	__u64 bytes;

	if (parse_size(text, &bytes) || bytes < MIN_POOL || bytes > MAX_POOL)
		return log_usage("bad size '%s' for unwind tables; give one from 256K to 1G", text);
	values->unwind_kib = bytes / KIB;
	return 0;
}

static int set_memory(struct perfpin_config *values, const char *text)
{
	if (parse_size(text, &values->memory) || !values->memory)
		return log_usage("bad memory size '%s'; give one such as 512K, 64M or 1G", text);
	return 0;
}

static int set_window(struct perfpin_config *values, const char *text)
{
	if (parse_duration(text, &values->window_ns) || values->window_ns < MIN_WINDOW_NS ||
	    values->window_ns > MAX_WINDOW_NS)
		return log_usage("bad window '%s'; give a duration from 100ms to 1h, such as 10s",
				 text);
	return 0;
}

static int set_readers(struct perfpin_config *values, const char *text)
{
	const struct group *group = getgrnam(text);
	__u64 id = PERFPIN_NO_READERS;

	if (*text && !group && parse_number(text, PERFPIN_NO_READERS - 1, &id)) {
		warn_of_lookalikes(text, false);
		return log_usage("there is no group '%s'; create it with groupadd, or give a group id",
				 text);
	}
	values->readers = group ? group->gr_gid : id;
	return 0;
}

#define FIELD(member)                                      \
	.offset = offsetof(struct perfpin_config, member), \
	.size = sizeof(((struct perfpin_config *)0)->member)

const struct setting setting_table[SETTINGS] = {
	{ .name = "event",
	  .letter = 'e',
	  .value_name = "EVENT",
	  .help = "Sample these events (repeatable; default cpu-clock)",
	  .parse = add_events,
	  .is_list = true,
	  .later_words = STORE_EVENT_WORDS,
	  FIELD(events) },
	{ .name = "counter",
	  .value_name = "EVENT",
	  .help = "Read these events with each sample (repeatable)",
	  .parse = add_counters,
	  .is_list = true,
	  FIELD(counters) },
	{ .name = "frequency",
	  .letter = 'F',
	  .value_name = "HZ",
	  .help = "Samples a second on each CPU (default 49)",
	  .parse = set_frequency,
	  FIELD(rate) },
	{ .name = "period",
	  .letter = 'c',
	  .value_name = "N",
	  .help = "Sample every Nth event instead",
	  .parse = set_period,
	  FIELD(rate) },
	{ .name = "cgroup",
	  .value_name = "PATH",
	  .help = "Only this cgroup or glob, and those below (repeatable)",
	  .parse = config_add_typed_cgroup,
	  .syntax = SYNTAX_OWN,
	  .is_list = true,
	  FIELD(cgroups) },
	{ .name = "kernel-scope",
	  .help = "Open the events for those cgroups alone; needs sync if one is recreated",
	  .parse = set_kernel_scope,
	  FIELD(kernel_scope) },
	{ .name = "cpu",
	  .value_name = "LIST",
	  .help = "Only these CPUs, such as 0-3,8 (repeatable; default all)",
	  .parse = set_cpus,
	  .is_list = true,
	  FIELD(cpus) },
	{ .name = "exclude",
	  .value_name = "LIST",
	  .help = "Leave out any of user,kernel,idle,guest",
	  .parse = add_exclusions,
	  .is_list = true,
	  FIELD(exclude) },
	{ .name = "filter",
	  .value_name = "EXPR",
	  .help = "Only samples for which this holds, such as 'comm == ngin*'",
	  .parse = set_filter,
	  .syntax = SYNTAX_OWN,
	  FIELD(filter) },
	{ .name = "unwind",
	  .value_name = "HOW",
	  .help = "auto (default) uses tables; fp only frame pointers; none keeps the leaf",
	  .parse = set_unwind,
	  FIELD(unwind) },
	{ .name = "unwind-memory",
	  .value_name = "SIZE",
	  .help = "The part of the memory that is for unwind tables (default 16M)",
	  .parse = set_unwind_memory,
	  FIELD(unwind_kib) },
	{ .name = "runtimes",
	  .value_name = "LIST",
	  .help = "Name the functions of python,java,node; or all (default), or none",
	  .parse = set_runtimes,
	  FIELD(later[CONFIG_RUNTIMES_OFF]) },
	{ .name = "app-labels",
	  .help = "Read Go's pprof labels and the thread's trace id with each sample",
	  .parse = set_app_labels,
	  FIELD(later[PERFPIN_CONFIG_APP_LABELS]) },
	{ .name = "exits",
	  .help = "Record crashes, kills and failures (default); --exits=no turns that off",
	  .parse = set_exits,
	  FIELD(later[PERFPIN_CONFIG_NO_EXITS]) },
	{ .name = "net",
	  .help = "Count each cgroup's packets and connections",
	  .parse = set_net,
	  FIELD(net) },
	{ .name = "max-cgroups",
	  .value_name = "N",
	  .help = "Account for this many (default 5120); 0 only samples",
	  .parse = set_max_cgroups,
	  FIELD(max_cgroups) },
	{ .name = "memory",
	  .value_name = "SIZE",
	  .help = "Hard budget for all maps (default 4M a CPU up to 256M, plus 24M or more)",
	  .parse = set_memory,
	  FIELD(memory) },
	{ .name = "window",
	  .value_name = "DURATION",
	  .help = "Sum equal samples over this long (default 10s; 1s for record)",
	  .parse = set_window,
	  FIELD(window_ns) },
	{ .name = "label",
	  .value_name = "KEY=VALUE",
	  .help = "Describe the host in profiles and metrics (repeatable)",
	  .parse = config_add_label,
	  .syntax = SYNTAX_NAME,
	  .is_list = true,
	  .offset = offsetof(struct perfpin_config, later[CONFIG_HOST_LABELS]),
	  .size = HOST_LABELS_SIZE },
	{ .name = "readers",
	  .value_name = "GROUP",
	  .help = "Let this group read; '' for the owner alone (default)",
	  .parse = set_readers,
	  .syntax = SYNTAX_NAME,
	  FIELD(readers) },
};

int settings_set(struct settings *settings, const struct setting *setting, const char *text)
{
	AUTO(free_ptr) char *value = NULL;

	settings->given |= 1U << (setting - setting_table);
	if (!text || setting->syntax == SYNTAX_OWN)
		return setting->parse(&settings->values, text);
	value = strdup(text);
	if (!value)
		return log_oom();
	unwrap_value(value);
	/* An event's name= term is the operator's own word, and may be in any script. */
	if (setting->syntax == SYNTAX_ASCII && !strcasestr(value, "name="))
		replace_lookalikes(value);
	return setting->parse(&settings->values, value);
}

struct perfpin_config config_defaults(void)
{
	struct perfpin_config config = {
		.rate.frequency = DEFAULT_FREQUENCY,
		.window_ns = DEFAULT_WINDOW_NS,
		.unwind = PERFPIN_UNWIND_AUTO,
		.readers = PERFPIN_NO_READERS,
		.max_cgroups = PERFPIN_DEFAULT_CGROUPS,
	};

	add_events(&config, "cpu-clock");
	return config;
}

void settings_apply(const struct settings *settings, struct perfpin_config *config)
{
	for_each_row(setting, setting_table) {
		if (!(settings->given & 1U << (setting - setting_table)))
			continue;
		memcpy((char *)config + setting->offset,
		       (const char *)&settings->values + setting->offset, setting->size);
		for (size_t i = 0; i < ARRAY_SIZE(config->later); i++)
			if (setting->later_words & 1U << i)
				config->later[i] = settings->values.later[i];
	}
	config_add_placeholder(config);
}

const char *config_difference(const struct perfpin_config *a, const struct perfpin_config *b)
{
	for_each_row(setting, setting_table) {
		if (memcmp((const char *)a + setting->offset, (const char *)b + setting->offset,
			   setting->size) != 0)
			return setting->name;
		for (size_t i = 0; i < ARRAY_SIZE(a->later); i++)
			if (setting->later_words & 1U << i && a->later[i] != b->later[i])
				return setting->name;
	}
	return NULL;
}
