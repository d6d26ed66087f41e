// SPDX-License-Identifier: MIT
#include "cli/flags.h"

#include <sys/stat.h>

#include "base/log.h"

#define MIN_INTERVAL_NS (100 * NSEC_PER_MSEC)

#define EVERY_COMMAND (~0U)
/* report, tail, snapshot and push. Exits have no labels, and to `record` --label is a setting. */
#define READS_LABELS (TAKES_BASE | TAKES_FOLLOW | TAKES_FILE | TAKES_PUSH)

static int set_config(struct options *options, const char *text)
{
	if (options->request.file)
		return log_usage("--config is given twice; merge the files");
	options->request.file = &options->file;
	return settings_read_file(&options->file, text);
}

static int set_duration(struct options *options, const char *text)
{
	return take_duration(text, &options->duration_ns);
}

static int set_burst(struct options *options, const char *text)
{
	return take_duration(text, &options->source_options.burst_ns);
}

static int set_burst_frequency(struct options *options, const char *text)
{
	__u64 *frequency = &options->source_options.burst_frequency;

	if (parse_number(text, UINT32_MAX, frequency) || !*frequency)
		return log_usage("bad frequency '%s'; give samples a second, from 1", text);
	return 0;
}

static int add_input(struct options *options, const char *text)
{
	return words_add(&options->source_options.inputs, text);
}

static int add_base(struct options *options, const char *text)
{
	options->report.compare = true;
	return words_add(&options->base, text);
}

static int set_base_from(struct options *options, const char *text)
{
	options->report.compare = true;
	return take_time(text, &options->base_from_ns);
}

static int set_base_to(struct options *options, const char *text)
{
	options->report.compare = true;
	return take_time(text, &options->base_to_ns);
}

static int add_cgroup(struct options *options, const char *text)
{
	return words_add(&options->cgroups, text);
}

static int add_symbols(struct options *options, const char *text)
{
	struct stat status;

	if (stat(text, &status) || !S_ISDIR(status.st_mode))
		return log_usage("%s is not a directory; give --symbols one that has debug files",
				 text);
	return words_add(&options->report.symbols.directories, text);
}

static int set_archive_size(struct options *options, const char *text)
{
	if (parse_size(text, &options->agent.archive_size) || !options->agent.archive_size)
		return log_usage("bad size '%s'; give one such as 500M or 2G", text);
	return 0;
}

static int set_archive_age(struct options *options, const char *text)
{
	return take_duration(text, &options->agent.archive_age_ns);
}

static int add_incidents(struct options *options, const char *text)
{
	return agent_parse_incidents(&options->agent, text);
}

static int add_host(struct options *options, const char *text)
{
	if (!*text || strpbrk(text, ":/*"))
		return log_usage("bad host '%s'; give one name, with no port", text);
	return words_add(&options->serve.hosts, text);
}

static int set_max_series(struct options *options, const char *text)
{
	if (parse_number(text, UINT32_MAX, &options->serve.max_series) ||
	    !options->serve.max_series)
		return log_usage("bad number of series '%s'; give one from 1", text);
	return 0;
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

#define SHAPES_REPORT .shapes_report = true
#define SELECTS	      .selects = true
#define SETS(field)   .offset = offsetof(struct options, field)

static const struct flag flag_table[] = {
	{ .name = "config",
	  .value_name = "FILE",
	  .help = "Read settings from an INI file; flags override it",
	  .taken_by = TAKES_SETTINGS,
	  .set = set_config },
	{ .name = "pid",
	  .value_name = "PID",
	  .help = "Profile this running process",
	  .taken_by = TAKES_TARGET,
	  SELECTS },
	{ .name = "duration",
	  .value_name = "DURATION",
	  .help = "Stop after this long (default: at Ctrl-C)",
	  .taken_by = TAKES_TARGET,
	  .set = set_duration },
	{ .name = "input",
	  .letter = 'i',
	  .value_name = "SNAPSHOT",
	  .help = "Read this file or archive instead of a monitor (repeatable)",
	  .taken_by = TAKES_INPUT,
	  .set = add_input },
	{ .name = "base",
	  .value_name = "SNAPSHOT",
	  .help = "Show the change since this file or archive",
	  .taken_by = TAKES_BASE,
	  .set = add_base },
	{ .name = "base-from",
	  .value_name = "TIME",
	  .help = "Show the change since the interval that begins then",
	  .taken_by = TAKES_BASE_TIMES,
	  .set = set_base_from },
	{ .name = "base-to",
	  .value_name = "TIME",
	  .help = "The end of that interval",
	  .taken_by = TAKES_BASE_TIMES,
	  .set = set_base_to },

	{ .name = "socket",
	  .value_name = "PATH",
	  .help = "Get the monitor from the agent there (default $PERFPIN_SOCKET)",
	  .taken_by = TAKES_SOCKET,
	  SETS(source_options.socket) },
	{ .name = "socket",
	  .value_name = "PATH",
	  .help = "Hand the monitors to their readers on this socket",
	  .taken_by = TAKES_AGENT,
	  SETS(agent.socket) },
	{ .name = "burst",
	  .value_name = "DURATION",
	  .help = "As a tenant, sample at a higher rate for this long",
	  .taken_by = TAKES_BURST,
	  .set = set_burst },
	{ .name = "burst-frequency",
	  .value_name = "HZ",
	  .help = "The rate of that burst (default: the highest allowed)",
	  .taken_by = TAKES_BURST,
	  .set = set_burst_frequency },
	{ .name = "tenants",
	  .value_name = "FILE",
	  .help = "Give the tenants in this INI file their own cgroups' data",
	  .taken_by = TAKES_AGENT,
	  SETS(agent.tenants) },
	{ .name = "archive",
	  .value_name = "DIR",
	  .help = "Write each closed window here, as a snapshot",
	  .taken_by = TAKES_AGENT,
	  SETS(agent.archive) },
	{ .name = "archive-size",
	  .value_name = "SIZE",
	  .help = "Remove the oldest beyond this (default 1G)",
	  .taken_by = TAKES_AGENT,
	  .set = set_archive_size },
	{ .name = "archive-age",
	  .value_name = "DURATION",
	  .help = "Remove those older than this (default 7d)",
	  .taken_by = TAKES_AGENT,
	  .set = set_archive_age },
	{ .name = "snapshot-on",
	  .value_name = "LIST",
	  .help = "Save a cgroup's last 5 minutes on any of oom,exit",
	  .taken_by = TAKES_AGENT,
	  .set = add_incidents },
	{ .name = "listen",
	  .value_name = "ADDRESS:PORT",
	  .help = "Listen here (default " DEFAULT_LISTEN ")",
	  .taken_by = TAKES_SERVER,
	  SETS(serve.listen) },
	{ .name = "token-file",
	  .value_name = "FILE",
	  .help = "Let in only those who send this bearer token",
	  .taken_by = TAKES_SERVER,
	  SETS(serve.token_file) },
	{ .name = "allow-anyone",
	  .help = "Listen beyond loopback with no token",
	  .taken_by = TAKES_SERVER,
	  SETS(serve.allows_anyone) },
	{ .name = "allow-host",
	  .value_name = "NAME",
	  .help = "Also answer to this name in a URL (repeatable)",
	  .taken_by = TAKES_SERVER,
	  .set = add_host },
	{ .name = "tls-cert",
	  .value_name = "FILE",
	  .help = "Speak HTTPS with this PEM certificate chain",
	  .taken_by = TAKES_SERVER,
	  SETS(serve.tls_cert) },
	{ .name = "tls-key",
	  .value_name = "FILE",
	  .help = "The certificate's private key",
	  .taken_by = TAKES_SERVER,
	  SETS(serve.tls_key) },
	{ .name = "max-series",
	  .value_name = "N",
	  .help = "At most this many series of cgroups (default 20000)",
	  .taken_by = TAKES_SERVER,
	  .set = set_max_series },
	{ .name = "otlp",
	  .value_name = "URL",
	  .help = "Send OTLP over HTTP (default $OTEL_EXPORTER_OTLP_ENDPOINT)",
	  .taken_by = TAKES_PUSH,
	  SETS(push.otlp) },
	{ .name = "pyroscope",
	  .value_name = "URL",
	  .help = "Send pprof to this Pyroscope",
	  .taken_by = TAKES_PUSH,
	  SETS(push.pyroscope) },
	{ .name = "state",
	  .value_name = "FILE",
	  .help = "Keep the place here, and resume from it",
	  .taken_by = TAKES_PUSH,
	  SETS(push.state) },
	{ .name = "token-file",
	  .value_name = "FILE",
	  .help = "Send the bearer token in this file",
	  .taken_by = TAKES_PUSH,
	  SETS(push.token_file) },
	{ .name = "header-file",
	  .value_name = "FILE",
	  .help = "Send the headers in this file, one 'Name: value' a line",
	  .taken_by = TAKES_PUSH,
	  SETS(push.header_file) },
	{ .name = "tls-ca",
	  .value_name = "FILE",
	  .help = "Trust these PEM certificates instead of the system's",
	  .taken_by = TAKES_PUSH,
	  SETS(push.tls_ca) },
	{ .name = "tls-cert",
	  .value_name = "FILE",
	  .help = "Present this PEM certificate",
	  .taken_by = TAKES_PUSH,
	  SETS(push.tls_cert) },
	{ .name = "tls-key",
	  .value_name = "FILE",
	  .help = "The certificate's private key",
	  .taken_by = TAKES_PUSH,
	  SETS(push.tls_key) },
	{ .name = "interval",
	  .value_name = "DURATION",
	  .help = "Send this often, rounded up to whole windows (default 10s)",
	  .taken_by = TAKES_PUSH,
	  .set = set_interval },
	{ .name = "once",
	  .help = "Send the windows that have closed, and exit",
	  .taken_by = TAKES_PUSH,
	  SETS(push.once) },
	{ .name = "last",
	  .value_name = "DURATION",
	  .help = "Only this long before now, or before --to",
	  .taken_by = TAKES_SELECTORS | TAKES_INTERVAL,
	  SELECTS },
	{ .name = "from",
	  .value_name = "TIME",
	  .help = "Only from this time: RFC 3339, 14:05, -5m, yesterday or @EPOCH",
	  .taken_by = TAKES_SELECTORS | TAKES_INTERVAL,
	  SELECTS },
	{ .name = "to",
	  .value_name = "TIME",
	  .help = "Only before this time",
	  .taken_by = TAKES_SELECTORS | TAKES_INTERVAL,
	  SELECTS },
	{ .name = "since",
	  .value_name = "TIME",
	  .help = "The same as --from",
	  .taken_by = TAKES_SELECTORS | TAKES_INTERVAL,
	  SELECTS },
	{ .name = "until",
	  .value_name = "TIME",
	  .help = "The same as --to",
	  .taken_by = TAKES_SELECTORS | TAKES_INTERVAL,
	  SELECTS },
	{ .name = "cgroup",
	  .value_name = "PATH",
	  .help = "Only this cgroup or glob, and those below (repeatable)",
	  .taken_by = TAKES_CGROUPS,
	  .set = add_cgroup },
	{ .name = "unit",
	  .value_name = "UNIT",
	  .help = "Only this systemd unit (repeatable)",
	  .taken_by = TAKES_CGROUPS,
	  SELECTS },
	{ .name = "container",
	  .value_name = "NAME",
	  .help = "Only the container of this name, or whose id starts so (repeatable)",
	  .taken_by = TAKES_CGROUPS,
	  SELECTS },
	{ .name = "pod",
	  .value_name = "NAME",
	  .help = "Only this Kubernetes pod: NAME, NAMESPACE/NAME or UID (repeatable)",
	  .taken_by = TAKES_CGROUPS,
	  SELECTS },
	{ .name = "namespace",
	  .value_name = "NAME",
	  .help = "Only this Kubernetes namespace (repeatable)",
	  .taken_by = TAKES_CGROUPS,
	  SELECTS },
	{ .name = "image",
	  .value_name = "NAME",
	  .help = "Only the containers of this image (repeatable)",
	  .taken_by = TAKES_CGROUPS,
	  SELECTS },
	{ .name = "task",
	  .value_name = "ID",
	  .help = "Only this Amazon ECS task (repeatable)",
	  .taken_by = TAKES_CGROUPS,
	  SELECTS },
	{ .name = "pid",
	  .value_name = "PID",
	  .help = "Only this process (repeatable)",
	  .taken_by = TAKES_SELECTORS | TAKES_STACKS,
	  SELECTS },
	{ .name = "tid",
	  .value_name = "TID",
	  .help = "Only this thread (repeatable)",
	  .taken_by = TAKES_THREADS,
	  SELECTS },
	{ .name = "comm",
	  .value_name = "NAME",
	  .help = "Only threads of this name (repeatable)",
	  .taken_by = TAKES_SELECTORS | TAKES_STACKS,
	  SELECTS },
	{ .name = "label",
	  .value_name = "KEY=VALUE",
	  .help = "Only samples with this label of the application's (repeatable)",
	  .taken_by = READS_LABELS,
	  SELECTS },
	{ .name = "trace",
	  .value_name = "ID",
	  .help = "Only the samples of this trace (repeatable)",
	  .taken_by = READS_LABELS,
	  SELECTS },
	{ .name = "event",
	  .letter = 'e',
	  .value_name = "EVENT",
	  .help = "Only this one of the monitor's events",
	  .taken_by = TAKES_SELECTORS | TAKES_EVENT,
	  SELECTS },
	{ .name = "format",
	  .letter = 'f',
	  .value_name = "FORMAT",
	  .help = EXPORTER_NAMES " (default: by suffix, else text)",
	  .taken_by = TAKES_OUTPUT,
	  .set = set_format },
	{ .name = "group-by",
	  .value_name = "KEYS",
	  .help = "Split by a label's key, or any of " GROUP_KEY_NAMES "," ALL_LABELS_KEY,
	  .taken_by = TAKES_OUTPUT | TAKES_PUSH,
	  SHAPES_REPORT },
	{ .name = "focus",
	  .value_name = "REGEX",
	  .help = "Only the stacks that have a matching function",
	  .taken_by = TAKES_OUTPUT | TAKES_STACKS,
	  SHAPES_REPORT },
	{ .name = "ignore",
	  .value_name = "REGEX",
	  .help = "Leave out the stacks that have a matching function",
	  .taken_by = TAKES_OUTPUT | TAKES_STACKS,
	  SHAPES_REPORT },
	{ .name = "wall",
	  .help = "Time on and off the CPU in one profile",
	  .taken_by = TAKES_OUTPUT,
	  SETS(report.wall) },
	{ .name = "no-idle",
	  .help = "Leave out idle CPUs, and threads that wait for work",
	  .taken_by = TAKES_OUTPUT | TAKES_STACKS,
	  SETS(report.skips_idle_waits) },
	{ .name = "sort",
	  .value_name = "ORDER",
	  .help = "Sort the rows by self|total",
	  .taken_by = TAKES_OUTPUT,
	  SHAPES_REPORT },
	{ .name = "limit",
	  .value_name = "N",
	  .help = "Only this many rows",
	  .taken_by = TAKES_OUTPUT,
	  SHAPES_REPORT },

	{ .name = "depth",
	  .value_name = "N",
	  .help = "Only this many levels below the outermost cgroups",
	  .taken_by = TAKES_TABLE,
	  .set = set_depth },
	{ .name = "interval",
	  .value_name = "DURATION",
	  .help = "Show rates, this often",
	  .taken_by = TAKES_INTERVAL,
	  .set = set_interval },
	{ .name = "count",
	  .value_name = "N",
	  .help = "Stop after this many intervals",
	  .taken_by = TAKES_TABLE,
	  .set = set_count },
	{ .name = "format",
	  .letter = 'f',
	  .value_name = "FORMAT",
	  .help = "text|json|prometheus (default text)",
	  .taken_by = TAKES_TABLE,
	  SETS(table_format) },
	{ .name = "output",
	  .letter = 'o',
	  .value_name = "FILE",
	  .help = "Write here instead of to stdout",
	  .taken_by = TAKES_OUTPUT | TAKES_FILE,
	  SETS(output) },
	{ .name = "symbols",
	  .value_name = "DIR",
	  .help = "Also look for debug files here (repeatable)",
	  .taken_by = TAKES_SELECTORS | TAKES_TARGET | TAKES_SERVER | TAKES_STACKS | TAKES_SYMBOLS,
	  .set = add_symbols },
	{ .name = "lines",
	  .help = "Add files, lines and inlined calls",
	  .taken_by = TAKES_OUTPUT | TAKES_FOLLOW | TAKES_SERVER | TAKES_PUSH | TAKES_STACKS |
		      TAKES_LINES,
	  SETS(report.symbols.lines) },
	{ .name = "interpreter-frames",
	  .help = "Also show the native frames that run Python, Java or JavaScript",
	  .taken_by = TAKES_OUTPUT | TAKES_FOLLOW | TAKES_SERVER,
	  SETS(report.symbols.interpreter_frames) },
	{ .name = "follow",
	  .letter = 'f',
	  .help = "Go on as samples arrive",
	  .taken_by = TAKES_FOLLOW,
	  SETS(follow) },
	{ .name = "all", .help = "Every monitor in the root", .taken_by = TAKES_ALL, SETS(all) },
	{ .name = "check",
	  .help = "Exit with 1 if the monitor is unhealthy",
	  .taken_by = TAKES_CHECK,
	  SETS(check) },
	{ .name = "json", .help = "Write JSON", .taken_by = TAKES_JSON, SETS(json) },
	{ .name = "root",
	  .value_name = "DIR",
	  .help = "Where monitors are (default $PERFPIN_ROOT, else /run/perfpin)",
	  .taken_by = EVERY_COMMAND,
	  SETS(request.root) },
	{ .name = "cache",
	  .value_name = "DIR",
	  .help = "Where symbols are (default $PERFPIN_CACHE, else /var/cache/perfpin)",
	  .taken_by = EVERY_COMMAND,
	  SETS(request.cache) },
	{ .name = "help",
	  .letter = 'h',
	  .help = "Show this help",
	  .taken_by = EVERY_COMMAND,
	  SETS(help) },
};

_Static_assert(SETTINGS + ARRAY_SIZE(flag_table) < MAX_FLAGS, "raise MAX_FLAGS");

/*
 * `record` hides these flags in its help, but parses them so that it can say what to use instead.
 */
bool flag_is_refused(const struct command *command, const struct flag *flag)
{
	return command->takes & TAKES_TARGET &&
	       (streq(flag->name, "readers") || streq(flag->name, "net") ||
		streq(flag->name, "max-cgroups") || streq(flag->name, "exits"));
}

void list_flags(const struct command *command, struct flag flags[static MAX_FLAGS])
{
	for_each_row(row, setting_table)
		if (command->takes & TAKES_SETTINGS)
			*flags++ = (struct flag){ .name = row->name,
						  .letter = row->letter,
						  .value_name = row->value_name,
						  .help = row->help,
						  .setting = row };
	for_each_row(row, flag_table)
		if (row->taken_by & command->takes)
			*flags++ = *row;
	*flags = (struct flag){};
}
