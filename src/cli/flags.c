// SPDX-License-Identifier: MIT
#include "cli/flags.h"

#include <sys/stat.h>

#include "base/log.h"

#define MIN_INTERVAL_NS (100 * NSEC_PER_MSEC)

#define EVERY_COMMAND (~0U)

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

static int add_input(struct options *options, const char *text)
{
	return words_add(&options->source_options.inputs, text);
}

static int add_base(struct options *options, const char *text)
{
	options->report.compare = true;
	return words_add(&options->base, text);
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

static int set_grouping(struct options *options, const char *text)
{
	return grouping_parse(&options->report.grouping, text);
}

#define SELECTS	    .selects = true
#define SETS(field) .offset = offsetof(struct options, field)

static const struct flag flag_table[] = {
	{ "config", 0, "FILE", "Read settings from an INI file; flags override it", TAKES_SETTINGS,
	  set_config },
	{ "pid", 0, "PID", "Profile this running process", TAKES_TARGET, SELECTS },
	{ "duration", 0, "DURATION", "Stop after this long (default: at Ctrl-C)", TAKES_TARGET,
	  set_duration },
	{ "input", 'i', "SNAPSHOT", "Read this file or archive instead of a monitor (repeatable)",
	  TAKES_INPUT, add_input },
	{ "base", 0, "SNAPSHOT", "Show the change since this file or archive", TAKES_BASE,
	  add_base },
	{ "socket", 0, "PATH", "Get the monitor from the agent there (default $PERFPIN_SOCKET)",
	  TAKES_SOCKET, SETS(source_options.socket) },
	{ "socket", 0, "PATH", "Hand the monitors to their readers on this socket", TAKES_AGENT,
	  SETS(agent.socket) },
	{ "archive", 0, "DIR", "Write each closed window here, as a snapshot", TAKES_AGENT,
	  SETS(agent.archive) },
	{ "archive-size", 0, "SIZE", "Remove the oldest beyond this (default 1G)", TAKES_AGENT,
	  set_archive_size },
	{ "archive-age", 0, "DURATION", "Remove those older than this (default 7d)", TAKES_AGENT,
	  set_archive_age },
	{ "snapshot-on", 0, "LIST", "Save a cgroup's last 5 minutes on any of oom,exit",
	  TAKES_AGENT, add_incidents },
	{ "listen", 0, "ADDRESS:PORT", "Listen here (default " DEFAULT_LISTEN ")", TAKES_SERVER,
	  SETS(serve.listen) },
	{ "token-file", 0, "FILE", "Let in only those who send this bearer token", TAKES_SERVER,
	  SETS(serve.token_file) },
	{ "allow-anyone", 0, NULL, "Listen beyond loopback with no token", TAKES_SERVER,
	  SETS(serve.allows_anyone) },
	{ "allow-host", 0, "NAME", "Also answer to this name in a URL (repeatable)", TAKES_SERVER,
	  add_host },
	{ "tls-cert", 0, "FILE", "Speak HTTPS with this PEM certificate chain", TAKES_SERVER,
	  SETS(serve.tls_cert) },
	{ "tls-key", 0, "FILE", "The certificate's private key", TAKES_SERVER,
	  SETS(serve.tls_key) },
	{ "max-series", 0, "N", "At most this many series of cgroups (default 20000)", TAKES_SERVER,
	  set_max_series },
	{ "last", 0, "DURATION", "Only this long before now, or before --to", TAKES_SELECTORS,
	  SELECTS },
	{ "from", 0, "TIME", "Only from this time: RFC 3339, 14:05:30 or -5m", TAKES_SELECTORS,
	  SELECTS },
	{ "to", 0, "TIME", "Only before this time", TAKES_SELECTORS, SELECTS },
	{ "cgroup", 0, "PATH", "Only this cgroup or glob, and those below (repeatable)",
	  TAKES_CGROUPS, add_cgroup },
	{ "unit", 0, "UNIT", "Only this systemd unit (repeatable)", TAKES_CGROUPS, SELECTS },
	{ "container", 0, "ID", "Only the container whose id starts so (repeatable)", TAKES_CGROUPS,
	  SELECTS },
	{ "pod", 0, "UID", "Only this Kubernetes pod (repeatable)", TAKES_CGROUPS, SELECTS },
	{ "pid", 0, "PID", "Only this process (repeatable)", TAKES_SELECTORS, SELECTS },
	{ "comm", 0, "NAME", "Only threads of this name (repeatable)", TAKES_SELECTORS, SELECTS },
	{ "event", 'e', "EVENT", "Only this one of the monitor's events", TAKES_SELECTORS,
	  SELECTS },
	{ "format", 'f', "FORMAT", EXPORTER_NAMES " (default: by suffix, else text)", TAKES_OUTPUT,
	  set_format },
	{ "group-by", 0, "KEYS", "Split by any of " GROUP_KEY_NAMES, TAKES_OUTPUT, set_grouping },
	{ "depth", 0, "N", "Only this many levels below the outermost cgroups", TAKES_TABLE,
	  set_depth },
	{ "interval", 0, "DURATION", "Show rates, this often", TAKES_INTERVAL, set_interval },
	{ "count", 0, "N", "Stop after this many intervals", TAKES_TABLE, set_count },
	{ "format", 'f', "FORMAT", "text|json|prometheus (default text)", TAKES_TABLE,
	  SETS(table_format) },
	{ "output", 'o', "FILE", "Write here instead of to stdout", TAKES_OUTPUT | TAKES_FILE,
	  SETS(output) },
	{ "symbols", 0, "DIR", "Also look for debug files here (repeatable)",
	  TAKES_SELECTORS | TAKES_TARGET | TAKES_SERVER, add_symbols },
	{ "lines", 0, NULL, "Add files, lines and inlined calls",
	  TAKES_OUTPUT | TAKES_FOLLOW | TAKES_SERVER, SETS(report.symbols.lines) },
	{ "follow", 'f', NULL, "Go on as samples arrive", TAKES_FOLLOW, SETS(follow) },
	{ "all", 0, NULL, "Every monitor in the root", TAKES_ALL, SETS(all) },
	{ "check", 0, NULL, "Exit with 1 if the monitor is unhealthy", TAKES_CHECK, SETS(check) },
	{ "json", 0, NULL, "Write JSON", TAKES_JSON, SETS(json) },
	{ "root", 0, "DIR", "Where monitors are (default $PERFPIN_ROOT, else /run/perfpin)",
	  EVERY_COMMAND, SETS(request.root) },
	{ "cache", 0, "DIR", "Where symbols are (default $PERFPIN_CACHE, else /var/cache/perfpin)",
	  EVERY_COMMAND, SETS(request.cache) },
	{ "help", 'h', NULL, "Show this help", EVERY_COMMAND, SETS(help) },
};

_Static_assert(SETTINGS + ARRAY_SIZE(flag_table) < MAX_FLAGS, "raise MAX_FLAGS");

/* Its help leaves these out. It still parses them, so that it can say what to use instead. */
bool flag_is_refused(const struct command *command, const struct flag *flag)
{
	return command->takes & TAKES_TARGET &&
	       (streq(flag->name, "readers") || streq(flag->name, "net") ||
		streq(flag->name, "max-cgroups"));
}

void list_flags(const struct command *command, struct flag flags[static MAX_FLAGS])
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
