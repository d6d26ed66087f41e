// SPDX-License-Identifier: MIT
/* A monitor's scope: the list of cgroups that it observes. */
#include "base/cgroups.h"
#include "base/log.h"
#include "config/settings.h"
#include "config/typography.h"

/* Keeps the lines sorted and unique, so that a scope compares equal however it was written. */
static void insert_line(char *lines, const char *text)
{
	char line[PATH_MAX + 1];
	size_t size = sprintf(line, "%s\n", text);

	while (*lines && strncmp(lines, line, size) < 0)
		lines = strchr(lines, '\n') + 1;
	if (strncmp(lines, line, size) == 0)
		return;
	memmove(lines + size, lines, strlen(lines) + 1);
	memcpy(lines, line, size);
}

int config_add_cgroup(struct perfpin_config *config, const char *text)
{
	size_t used = strlen(config->cgroups);
	char path[PATH_MAX];
	int err = cgroup_parse(text, path);

	if (err)
		return err;
	if (strlen(path) > MAX_CGROUP_PATH)
		return log_usage("a cgroup's path is longer than %d bytes; select its parent",
				 MAX_CGROUP_PATH);
	if (used + strlen(path) + 2 > sizeof(config->cgroups))
		return log_usage("the cgroups' paths add up to more than %zu bytes; select a common parent",
				 sizeof(config->cgroups) - 1);
	insert_line(config->cgroups, path);
	return 0;
}

static bool cgroup_exists(const char *path)
{
	char directory[PATH_MAX];

	return cgroup_directory(path, directory) == 0 && access(directory, F_OK) == 0;
}

/* Returns true if another absolute path, quoted or not, follows a comma, semicolon or space. */
static bool looks_like_list(const char *text)
{
	for (const char *at = text; *at; at++) {
		const char *next = skip_blanks(strchr(",;", *at) ? at + 1 : at);

		if (next > at && next[quote_length(next)] == '/')
			return true;
	}
	return false;
}

/* Handles a value that names no cgroup as it stands: that cgroup comes later, or it is mistyped. */
static int add_absent(struct perfpin_config *config, const char *typed, const char *text)
{
	char path[PATH_MAX];
	int err = cgroup_parse(text, path);

	if (err)
		return err;
	if (streq(path, "/") && !is_plainly_quoted(typed))
		return log_usage("'%s' is not a cgroup; complete the path, or write / alone for the whole host",
				 typed);
	if (cgroup_exists(path))
		return config_add_cgroup(config, text);
	if (looks_like_list(text) && !is_plainly_quoted(typed))
		return log_usage("'%s' looks like several cgroups; repeat --cgroup, or the cgroup key, for each path",
				 typed);
	if (strchr(text, ',') || looks_like_list(text))
		log_warning("'%s' is taken as one path; for several, repeat --cgroup or the cgroup key",
			    text);
	else
		warn_of_lookalikes(text, quote_length(typed) > 0);
	return config_add_cgroup(config, text);
}

int config_add_typed_cgroup(struct perfpin_config *config, const char *typed)
{
	AUTO(free_ptr) char *text = strdup(typed);
	char path[PATH_MAX];
	int err;

	if (!text)
		return log_oom();
	err = cgroup_parse(typed, path);
	if (err)
		return err;
	/* A cgroup's name may hold nearly any byte, so one that exists needs no correction. */
	if (streq(path, "/") || cgroup_exists(path))
		return config_add_cgroup(config, typed);
	unwrap_value(text);
	return add_absent(config, typed, text);
}
