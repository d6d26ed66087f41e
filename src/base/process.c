// SPDX-License-Identifier: MIT
#include "base/process.h"

#include <fcntl.h>

#include "base/files.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
#define STATE_FIELD	 3
#define START_TIME_FIELD 22

#define STAT_SIZE 1024

/* Returns the start of a field after the second, or "". */
static const char *read_stat_field(__u32 pid, int number, char line[static STAT_SIZE])
{
	AUTO(close_fd) int fd = -1;
	const char *at;
	ssize_t size;

	snprintf(line, STAT_SIZE, "/proc/%u/stat", pid);
	fd = open(line, O_RDONLY | O_CLOEXEC);
	size = fd < 0 ? -1 : read(fd, line, STAT_SIZE - 1);
	if (size <= 0)
		return "";
	line[size] = '\0';
	/* The second field is the name, in parentheses, which can hold anything. */
	at = strrchr(line, ')');
	for (int field = 2; at && field < number; field++)
		at = strchr(at + 1, ' ');
	return at ? at + 1 : "";
}

static __u64 tick_ns(void)
{
	return NSEC_PER_SEC / sysconf(_SC_CLK_TCK);
}

__u64 process_start_ns(__u32 pid)
{
	char line[STAT_SIZE];

	return strtoull(read_stat_field(pid, START_TIME_FIELD, line), NULL, 10) * tick_ns();
}

bool process_is_alive(__u32 pid, __u64 start_ns)
{
	const __u64 present_ns = process_start_ns(pid);

	return present_ns && start_ns - present_ns < tick_ns();
}

bool process_is_runnable(__u32 pid)
{
	char line[STAT_SIZE];

	return *read_stat_field(pid, STATE_FIELD, line) == 'R';
}

static bool is_zombie(__u32 tid)
{
	char line[STAT_SIZE];

	return *read_stat_field(tid, STATE_FIELD, line) == 'Z';
}

__u32 process_live_thread(__u32 pid)
{
	AUTO(close_dir) DIR *threads = NULL;
	const struct dirent *entry;
	char path[PATH_MAX];

	if (is_zombie(pid) && !format_path(path, "/proc/%u/task", pid))
		threads = opendir(path);
	while (threads && (entry = readdir(threads))) {
		const __u32 tid = strtoul(entry->d_name, NULL, 10);

		if (tid && !is_zombie(tid))
			return tid;
	}
	return pid;
}
