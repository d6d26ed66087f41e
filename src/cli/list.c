// SPDX-License-Identifier: MIT
#include "base/text.h"
#include "cli/cli.h"
#include "formats/status.h"
#include "loader/root.h"

#define COLUMNS "%-16s %-10s %-28s %10s %9s  %s\n"

static void write_row(const char *name, const struct status *status)
{
	const struct perfpin_config *config = &status->meta.config;
	char paths[sizeof(config->cgroups)], scope[ESCAPED_SIZE(sizeof(paths))];
	char sampling[ESCAPED_SIZE(sizeof(struct sampling))];

	memcpy(paths, config->cgroups, sizeof(paths));
	for (char *end = paths; (end = strchr(end, '\n'));)
		*end = end[1] ? ' ' : '\0';
	printf(COLUMNS, name, status->problem_count ? "unhealthy" : "healthy",
	       text_escape(sampling, describe_sampling(config).text),
	       format_size(status->meta.layout.memory_bytes).text,
	       format_duration(status->now_ns - status->profile_since_ns).text,
	       *paths ? text_escape(scope, paths) : "the whole host");
}

static void write_unreadable(const char *name, int err, struct json *json)
{
	const char *reason = err == -EACCES ? "no access" :
			     err == -EPROTO ? "other ABI" :
					      strerror(-err);

	if (!json) {
		printf(COLUMNS, name, reason, "-", "-", "-", "-");
		return;
	}
	json_open(json, NULL, '{');
	json_name(json, "name", name);
	json_name(json, "error", reason);
	json_close(json, '}');
}

static void list_monitor(const struct source_options *source_options, const char *name,
			 struct json *json)
{
	const struct perfpin_reader_opts opts = { .size = sizeof(opts),
						  .root = source_options->root,
						  .name = name,
						  .socket = source_options->socket };
	AUTO(source_close) struct source source = {};
	int err = perfpin_reader_open(&opts, &source.reader);

	if (!err)
		err = status_read(source.reader, &source.status);
	if (!err)
		status_check_stacks(source.reader, &source.status);
	/* Another tool's directory, or a monitor that has just stopped. */
	if (err == -ENOENT || err == -EBADMSG)
		return;
	if (err)
		write_unreadable(name, err, json);
	else if (json)
		status_write_json(&source.status, json);
	else
		write_row(name, &source.status);
}

/* Only the root directory's owner can see these. */
static void warn_of_leftovers(const char *root)
{
	char path[PATH_MAX];

	if (!format_path(path, "%s/" WORK_DIRECTORY "/" STAGING, root) && access(path, F_OK) == 0)
		log_warning("a start or stop is under way, or was killed; the next one clears %s",
			    path);
}

int cmd_list(const struct options *options)
{
	const struct source_options *source_options = &options->source_options;
	const struct perfpin_reader_opts opts = { .size = sizeof(opts),
						  .root = source_options->root,
						  .socket = source_options->socket };
	char name[PERFPIN_NAME_SIZE] = "";
	struct json json = { .out = stdout };
	int err = perfpin_next_monitor(&opts, name);

	if (err && err != -ENOENT)
		return source_options->socket ?
			       explain_no_agent(err, source_options->socket) :
			       log_errno(err, "cannot list %s", pins_root(source_options->root));
	if (!source_options->socket)
		warn_of_leftovers(pins_root(source_options->root));
	if (options->json) {
		json_open(&json, NULL, '{');
		json_open(&json, "monitors", '[');
	} else if (!err) {
		printf(COLUMNS, "NAME", "HEALTH", "SAMPLING", "MEMORY", "REACH", "SCOPE");
	}
	for (; !err; err = perfpin_next_monitor(&opts, name))
		list_monitor(source_options, name, options->json ? &json : NULL);
	if (options->json) {
		json_close(&json, ']');
		json_close(&json, '}');
	}
	return 0;
}
