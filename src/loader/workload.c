// SPDX-License-Identifier: MIT
#include "loader/workload.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cgroups.h"
#include "base/host.h"
#include "base/log.h"

#define PREFIX "perfpin-record-"

/* A process can fork while it is being moved, and one that is exiting cannot be moved. */
#define REMOVE_ATTEMPTS 100

static int open_members(const char *directory, int flags)
{
	char path[PATH_MAX];
	int fd;

	if (format_path(path, "%s/cgroup.procs", directory))
		return -ENAMETOOLONG;
	fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? negative_errno() : fd;
}

/* Removes the cgroups that a killed `record` left. rmdir fails on one that still has processes. */
static void remove_abandoned(const char *parent)
{
	AUTO(close_dir) DIR *directory = opendir(parent);
	const struct dirent *entry;

	while (directory && (entry = readdir(directory))) {
		const char *owner = after_prefix(entry->d_name, PREFIX);
		pid_t pid = owner ? (pid_t)strtol(owner, NULL, 10) : 0;

		if (pid > 0 && (pid == getpid() || (kill(pid, 0) && errno == ESRCH)))
			unlinkat(dirfd(directory), entry->d_name, AT_REMOVEDIR);
	}
}

int workload_prepare(struct workload *workload)
{
	char own[PATH_MAX], parent[PATH_MAX], directory[PATH_MAX];
	int err;

	if (!in_host_cgroup_namespace())
		return log_error(-EXDEV,
				 "cannot follow a command from inside a cgroup namespace; run perfpin in the host's (--cgroupns=host)");
	if (cgroup_of_self("", own) || cgroup_directory(own, parent))
		return log_error(-ENOENT,
				 "cannot follow a command without cgroup v2; mount it with 'mount -t cgroup2 none DIR'");
	remove_abandoned(parent);
	if (format_path(directory, "%s/" PREFIX "%d", parent, getpid()))
		return log_errno(-ENAMETOOLONG, "cannot make a cgroup below %s", own);
	err = cgroup_create(directory);
	if (err)
		return log_error(err,
				 "cannot make a cgroup for the command in %s (%s); run as root, or in a delegated cgroup",
				 parent, strerror(-err));
	memcpy(workload->directory, directory, sizeof(directory));
	return 0;
}

struct failure {
	int err;
	bool in_exec;
};

static _Noreturn void become_command(char **argv, int members, int report)
{
	struct failure failure = { .in_exec = write(members, "0", 1) == 1 };

	if (failure.in_exec)
		execvp(argv[0], argv);
	failure.err = negative_errno();
	_exit(write(report, &failure, sizeof(failure)) > 0 ? EXIT_FAILURE : 127);
}

int workload_start(struct workload *workload, char **argv, const sigset_t *mask,
		   const struct rlimit *files)
{
	AUTO(close_fd) int members = open_members(workload->directory, O_WRONLY);
	AUTO(close_fd) int listen = -1, report = -1;
	struct failure failure;
	int ends[2];

	if (members < 0)
		return log_errno(members, "cannot join %s", workload->directory);
	if (pipe2(ends, O_CLOEXEC))
		return log_errno(negative_errno(), "cannot start %s", argv[0]);
	listen = ends[0];
	report = ends[1];
	workload->pid = fork();
	if (workload->pid < 0)
		return log_errno(negative_errno(), "cannot start %s", argv[0]);
	if (!workload->pid) {
		sigprocmask(SIG_SETMASK, mask, NULL);
		setrlimit(RLIMIT_NOFILE, files);
		become_command(argv, members, report);
	}

	/* The exec closes the pipe. */
	close_fd(&report);
	if (read(listen, &failure, sizeof(failure)) != sizeof(failure))
		return 0;
	waitpid(TAKE(workload->pid, 0), NULL, 0);
	if (!failure.in_exec)
		return log_errno(failure.err, "cannot join %s", workload->directory);
	log_info("cannot run %s (%s); check its path and permissions", argv[0],
		 strerror(-failure.err));
	return failure.err == -ENOENT ? 127 : 126;
}

static void move_members(const char *from, const char *to)
{
	AUTO(close_fd) int target = open_members(to, O_WRONLY);
	AUTO(close_file) FILE *members = NULL;
	char path[PATH_MAX], pid[32];

	/*
	 * Reading cgroup.procs fails in a threaded cgroup. Writing a thread's id to it moves the
	 * whole process.
	 */
	members = format_path(path, "%s/cgroup.threads", from) ? NULL : fopen(path, "re");
	while (members && fgets(pid, sizeof(pid), members))
		if (write(target, pid, strlen(pid)) < 0 && errno != ESRCH)
			return;
}

void workload_release(struct workload *workload)
{
	char directory[PATH_MAX], parent[PATH_MAX];

	if (!workload->directory[0])
		return;
	memcpy(directory, workload->directory, sizeof(directory));
	workload->directory[0] = '\0';
	dirname(memcpy(parent, directory, sizeof(parent)));
	for (int i = 0; i < REMOVE_ATTEMPTS; i++) {
		if (rmdir(directory) == 0)
			return;
		move_members(directory, parent);
		sleep_ns(10 * NSEC_PER_MSEC);
	}
	log_warning("%s is still in use; remove it with rmdir when its processes have ended",
		    directory);
}
