// SPDX-License-Identifier: MIT
#include "cli/options.h"

#include <getopt.h>

#include "base/host.h"
#include "base/log.h"
#include "base/text.h"

#define MIN_INTERVAL_NS (100 * NSEC_PER_MSEC)

#define EVERY_COMMAND (~0U)
#define MAX_FLAGS     64
#define FIRST_LONG    256 /* getopt's value for flag 0, above every letter */

struct flag {
	const char *name;
	char letter;
	const char *value_name; /* NULL if it takes none */
	const char *help;
	unsigned int taken_by;
	int (*set)(struct options *options, const char *text);
	size_t offset;		       /* without set: of the bool or string that it sets */
	const struct setting *setting; /* or the monitor's setting */
};

static __s64 epoch_now_ns(void)
{
	return (__s64)host_now_ns() + host_epoch_offset_ns();
}

static int take_duration(const char *text, __u64 *ret)
{
	if (parse_duration(text, ret) || !*ret)
		return log_usage("bad duration '%s'; give one such as 500ms, 30s or 15m", text);
	return 0;
}

static int take_time(const char *text, __s64 *ret)
{
	if (parse_time(text, epoch_now_ns(), ret))
		return log_usage("bad time '%s'; give one such as 2026-01-31T14:05:30Z, 14:05:30 or -5m",
				 text);
	/* 0 would mean that none was given. */
	*ret = MAX(*ret, 1);
	return 0;
}

static int set_config(struct options *options, const char *text)
{
	if (options->request.file)
		return log_usage("--config is given twice; merge the files");
	options->request.file = &options->file;
	return settings_read_file(&options->file, text);
}

static int set_last(struct options *options, const char *text)
{
	return take_duration(text, &options->last_ns);
}

static int set_duration(struct options *options, const char *text)
{
	return take_duration(text, &options->duration_ns);
}

static int set_from(struct options *options, const char *text)
{
	return take_time(text, &options->query.from_ns);
}

static int set_to(struct options *options, const char *text)
{
	return take_time(text, &options->query.to_ns);
}

static int add_cgroup(struct options *options, const char *text)
{
	return query_add_cgroup(&options->query, text);
}

static int add_pid(struct options *options, const char *text)
{
	return query_add_pid(&options->query, text);
}

static int add_comm(struct options *options, const char *text)
{
	return query_add_word(&options->query.comms, text);
}

static int add_unit(struct options *options, const char *text)
{
	return query_add_word(&options->query.labels[LABEL_UNIT], text);
}

static int add_container(struct options *options, const char *text)
{
	return query_add_word(&options->query.labels[LABEL_CONTAINER], text);
}

static int add_pod(struct options *options, const char *text)
{
	return query_add_word(&options->query.labels[LABEL_POD], text);
}

static int add_groups(struct options *options, const char *text)
{
	return grouping_parse(&options->query.grouping, text);
}

static int set_interval(struct options *options, const char *text)
{
	if (parse_duration(text, &options->interval_ns) || options->interval_ns < MIN_INTERVAL_NS)
		return log_usage("bad interval '%s'; give a duration from 100ms, such as 1s", text);
	return 0;
}

static int set_count(struct options *options, const char *text)
{
	if (parse_number(text, INT64_MAX, &options->count) || !options->count)
		return log_usage("bad count '%s'; give a number from 1", text);
	return 0;
}

static int set_depth(struct options *options, const char *text)
{
	if (parse_number(text, UINT32_MAX, &options->depth))
		return log_usage("bad depth '%s'; give a number of levels, from 0", text);
	return 0;
}

static int set_format(struct options *options, const char *text)
{
	options->format = exporter_by_name(text);
	return options->format ? 0 : log_usage("unknown format '%s'; give " EXPORTER_NAMES, text);
}

#define SETS(field) .offset = offsetof(struct options, field)

static const struct flag flag_table[] = {
	{ "config", 0, "FILE", "Read settings from an INI file; flags override it", TAKES_SETTINGS,
	  set_config },
	{ "pid", 0, "PID", "Profile this running process", TAKES_TARGET, add_pid },
	{ "duration", 0, "DURATION", "Stop after this long (default: at Ctrl-C)", TAKES_TARGET,
	  set_duration },
	{ "last", 0, "DURATION", "Only this long before now, or before --to", TAKES_SELECTORS,
	  set_last },
	{ "from", 0, "TIME", "Only from this time: RFC 3339, 14:05:30 or -5m", TAKES_SELECTORS,
	  set_from },
	{ "to", 0, "TIME", "Only before this time", TAKES_SELECTORS, set_to },
	{ "cgroup", 0, "PATH", "Only this cgroup or glob, and those below (repeatable)",
	  TAKES_CGROUPS, add_cgroup },
	{ "unit", 0, "UNIT", "Only this systemd unit (repeatable)", TAKES_CGROUPS, add_unit },
	{ "container", 0, "ID", "Only the container whose id starts so (repeatable)", TAKES_CGROUPS,
	  add_container },
	{ "pod", 0, "UID", "Only this Kubernetes pod (repeatable)", TAKES_CGROUPS, add_pod },
	{ "pid", 0, "PID", "Only this process (repeatable)", TAKES_SELECTORS, add_pid },
	{ "comm", 0, "NAME", "Only threads of this name (repeatable)", TAKES_SELECTORS, add_comm },
	{ "event", 'e', "EVENT", "Only this one of the monitor's events", TAKES_SELECTORS,
	  SETS(query.event) },
	{ "format", 'f', "FORMAT", EXPORTER_NAMES " (default: by the file's suffix, else text)",
	  TAKES_OUTPUT, set_format },
	{ "group-by", 0, "KEYS", "Split by any of " GROUP_KEY_NAMES, TAKES_OUTPUT, add_groups },
	{ "depth", 0, "N", "Only this many levels below the outermost cgroups", TAKES_TABLE,
	  set_depth },
	{ "interval", 0, "DURATION", "Show rates, this often", TAKES_INTERVAL, set_interval },
	{ "count", 0, "N", "Stop after this many intervals", TAKES_TABLE, set_count },
	{ "format", 'f', "FORMAT", "text|json|prometheus (default text)", TAKES_TABLE,
	  SETS(table_format) },
	{ "output", 'o', "FILE", "Write here instead of to stdout", TAKES_OUTPUT, SETS(output) },
	{ "follow", 'f', NULL, "Go on as samples arrive", TAKES_FOLLOW, SETS(follow) },
	{ "check", 0, NULL, "Exit with 1 if the monitor is unhealthy", TAKES_CHECK, SETS(check) },
	{ "json", 0, NULL, "Write JSON", TAKES_JSON, SETS(json) },
	{ "root", 0, "DIR", "Where monitors are (default $PERFPIN_ROOT, else /run/perfpin)",
	  EVERY_COMMAND, SETS(request.root) },
	{ "cache", 0, "DIR", "Where symbols are (default $PERFPIN_CACHE, else /var/cache/perfpin)",
	  EVERY_COMMAND, SETS(request.cache) },
	{ "help", 'h', NULL, "Show this help", EVERY_COMMAND, SETS(help) },
};

_Static_assert(SETTINGS + ARRAY_SIZE(flag_table) < MAX_FLAGS, "raise MAX_FLAGS");

/* Ends with a row that has no name. */
static void list_flags(const struct command *command, struct flag flags[static MAX_FLAGS])
{
	for_each_row(row, setting_table)
		if (command->takes & TAKES_SETTINGS)
			*flags++ = (struct flag){ row->name, row->letter, row->value_name,
						  row->help, .setting = row };
	for_each_row(row, flag_table)
		if (row->taken_by & command->takes)
			*flags++ = *row;
	*flags = (struct flag){};
}

static int apply(const struct flag *flag, struct options *options, const char *text)
{
	void *field = (char *)options + flag->offset;

	if (flag->setting)
		return settings_set(&options->flags, flag->setting, text);
	if (flag->set)
		return flag->set(options, text);
	if (flag->value_name)
		*(const char **)field = text;
	else
		*(bool *)field = true;
	return 0;
}

static const struct flag *flag_of(const struct flag *flags, int value)
{
	if (value >= FIRST_LONG)
		return &flags[value - FIRST_LONG];
	while (flags->name && flags->letter != value)
		flags++;
	return value && flags->name ? flags : NULL;
}

static int explain_bad_flag(const struct command *command, const struct flag *flags,
			    const char *argument)
{
	const struct flag *flag = flag_of(flags, optopt);
	char typed[64];
	struct nearest nearest = { .typed = typed };

	if (flag && flag->value_name)
		return log_usage("--%s needs a value; write --%s %s", flag->name, flag->name,
				 flag->value_name);
	if (flag)
		return log_usage("--%s takes no value; leave it out", flag->name);
	if (optopt)
		return log_usage("unknown flag '-%c'; see 'perfpin %s --help'", optopt,
				 command->name);
	snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(argument + 2, "="), argument + 2);
	for (flag = flags; flag->name; flag++)
		nearest_consider(&nearest, flag->name);
	if (nearest.distance <= 2)
		return log_usage("unknown flag '--%s'; did you mean --%s?", typed, nearest.best);
	return log_usage("unknown flag '--%s'; see 'perfpin %s --help'", typed, command->name);
}

static int argument_rule(const struct flag *flag)
{
	return flag->value_name ? required_argument :
	       flag->setting	? optional_argument :
				  no_argument;
}

static int parse_flags(const struct command *command, int argc, char **argv,
		       struct options *options)
{
	char letters[2 * MAX_FLAGS + 2] = "", *end = letters;
	struct option longs[MAX_FLAGS] = {};
	struct flag flags[MAX_FLAGS];
	int value, err = 0;

	/* The flags of a recorded command are not ours. */
	if (command->takes & TAKES_TARGET)
		*end++ = '+';
	list_flags(command, flags);
	for (int i = 0; flags[i].name; i++) {
		longs[i] = (struct option){ flags[i].name, argument_rule(&flags[i]), NULL,
					    FIRST_LONG + i };
		if (flags[i].letter)
			end += sprintf(end, "%c%s", flags[i].letter,
				       flags[i].value_name ? ":" : "");
	}
	opterr = 0;
	while (!err && (value = getopt_long(argc, argv, letters, longs, NULL)) != -1)
		err = value == '?' ? explain_bad_flag(command, flags, argv[optind - 1]) :
				     apply(flag_of(flags, value), options, optarg);
	return err;
}

static int parse_operands(const struct command *command, char **operands, struct options *options)
{
	if (command->takes & TAKES_TARGET) {
		options->command = *operands ? operands : NULL;
		return 0;
	}
	if (*operands && command->takes & TAKES_NAME)
		options->request.name = *operands++;
	if (*operands && command->takes & TAKES_PATTERN)
		options->pattern = *operands++;
	if (*operands)
		return log_usage("unexpected argument '%s'; see 'perfpin %s --help'", *operands,
				 command->name);
	if (!monitor_name_is_valid(options->request.name))
		return log_usage("bad name '%s'; use up to %d letters, digits, '-' and '_', starting with a letter or digit",
				 options->request.name, PERFPIN_NAME_SIZE - 1);
	return 0;
}

int options_parse(const struct command *command, int argc, char **argv, struct options *options)
{
	struct query *query = &options->query;
	int err;

	options->request =
		(struct request){ .name = PERFPIN_DEFAULT_NAME, .flags = &options->flags };
	options->depth = UINT32_MAX;
	err = parse_flags(command, argc, argv, options);
	err = err ?: parse_operands(command, argv + optind, options);
	if (err)
		return err;
	if (options->last_ns && query->from_ns)
		return log_usage("both --last and --from say where to begin; keep one");
	if (options->last_ns) {
		__s64 end_ns = query->to_ns ?: epoch_now_ns();

		query->from_ns = MAX(end_ns - (__s64)options->last_ns, 1);
	}
	if (options->output && streq(options->output, "-"))
		options->output = NULL;
	if (!options->format)
		options->format = exporter_by_path(options->output);
	return 0;
}

void options_release(struct options *options)
{
	query_release(&options->query);
}

void options_write_help(const struct command *command, FILE *out)
{
	struct flag flags[MAX_FLAGS];

	fprintf(out, "Usage: perfpin %s%s [FLAGS]%s\n\n%s.\n\n", command->name,
		command->takes & TAKES_NAME    ? " [NAME]" :
		command->takes & TAKES_PATTERN ? " [PATTERN]" :
						 "",
		command->takes & TAKES_TARGET ? " {-- COMMAND... | --pid PID | --cgroup PATH}" : "",
		command->help);
	list_flags(command, flags);
	for (const struct flag *flag = flags; flag->name; flag++) {
		char letter[4] = "", spelling[48];

		if (flag->letter)
			snprintf(letter, sizeof(letter), "-%c,", flag->letter);
		snprintf(spelling, sizeof(spelling), "--%s %s", flag->name, flag->value_name ?: "");
		fprintf(out, "  %3s %-20s %s\n", letter, spelling, flag->help);
	}
}
