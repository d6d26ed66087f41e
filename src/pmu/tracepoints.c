// SPDX-License-Identifier: MIT
/* Looks up tracepoints, whose ids are only in tracefs. */
#include <fcntl.h>
#include <glob.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "pmu/sources.h"

/*
 * Returns a detached mount of tracefs. It ends with its descriptor, so the host's mounts do not
 * change.
 */
static int mount_privately(void)
{
	AUTO(close_fd) int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

/* Sets directory to tracefs's events, which lasts as long as *mount is open. */
static int find_events(struct event_parser *parser, int *mount, char directory[static PATH_MAX])
{
	format_path(directory, "/sys/kernel/tracing/events");
	if (faccessat(AT_FDCWD, directory, R_OK, AT_EACCESS) == 0)
		return 0;
	*mount = mount_privately();
	format_path(directory, "/proc/self/fd/%d/events", *mount);
	if (faccessat(AT_FDCWD, directory, R_OK, AT_EACCESS) == 0)
		return 0;
	return parser_fail(parser, -EACCES,
			   "cannot look up tracepoints without tracefs; run as root on a kernel that has it, or mount it readable at /sys/kernel/tracing");
}

int tracepoint_find(struct event_parser *parser, const char *name, struct perfpin_event *event)
{
	char directory[PATH_MAX], path[PATH_MAX], line[32];
	const char *colon = strchr(name, ':');
	AUTO(close_fd) int mount = -1;
	int err;

	if (!colon || colon != strrchr(name, ':') || strpbrk(name, "./"))
		return -ENOENT;
	err = find_events(parser, &mount, directory);
	if (err)
		return err;
	if (format_path(path, "%s/%.*s/%s/id", directory, (int)(colon - name), name, colon + 1))
		return -ENOENT;
	err = read_line(path, line, sizeof(line));
	if (err == -EACCES || err == -EPERM)
		return parser_fail(parser, -EACCES,
				   "not allowed to look up %s in tracefs; run as root, outside lockdown",
				   name);
	if (err)
		return -ENOENT;
	event->type = PERF_TYPE_TRACEPOINT;
	event->config[0] = strtoull(line, NULL, 10);
	return 0;
}

int tracepoint_list(struct event_parser *parser, event_visit_fn visit, void *context)
{
	char directory[PATH_MAX], pattern[PATH_MAX];
	AUTO(globfree) glob_t found = {};
	AUTO(close_fd) int mount = -1;
	int err = find_events(parser, &mount, directory);

	if (err)
		return err;
	/* The ftrace system's own events have no "enable", and take no program. */
	err = format_path(pattern, "%s/*/*/enable", directory);
	if (err)
		return err;
	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *name = found.gl_pathv[i] + strlen(directory) + 1;

		*strrchr(name, '/') = '\0';
		*strchr(name, '/') = ':';
		visit(name, context);
	}
	return 0;
}
