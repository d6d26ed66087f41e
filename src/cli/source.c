// SPDX-License-Identifier: MIT
/* Opening a monitor for a command that reads, and saying why it cannot be. */
#include <grp.h>
#include <sys/stat.h>

#include "cli/cli.h"

static int explain_no_access(const char *root, const char *name)
{
	const struct group *group;
	char path[PATH_MAX];
	struct stat status;

	if (format_path(path, "%s/%s", root, name) || stat(path, &status))
		return log_error(-EACCES,
				 "not allowed to enter %s; ask its owner to open it with 'chmod a+x'",
				 root);
	if (!(status.st_mode & S_IRWXG))
		return log_error(-EACCES,
				 "not allowed to read monitor '%s'; its owner can share it with 'perfpin upgrade %s --readers GROUP'",
				 name, name);
	group = getgrgid(status.st_gid);
	return log_error(-EACCES,
			 "not allowed to read monitor '%s'; join its readers, the group %s (%u)",
			 name, group ? group->gr_name : "without a name", status.st_gid);
}

int source_open(const struct options *options, struct source *source)
{
	const struct request *request = &options->request;
	const struct perfpin_reader_opts opts = { sizeof(opts), request->root, request->name };
	const char *root = pins_root(request->root), *name = request->name;
	int err = perfpin_reader_open(&opts, &source->reader);

	switch (err) {
	case 0:
		return source_refresh(source);
	case -ENOENT:
		return log_error(err,
				 "there is no monitor '%s' in %s; see 'perfpin list', or start one with 'sudo perfpin start'",
				 name, root);
	case -EACCES:
		return explain_no_access(root, name);
	case -EPROTO:
		return log_error(err,
				 "monitor '%s' is of another ABI version than %d; read it with the perfpin that started it",
				 name, PERFPIN_ABI_VERSION);
	case -EBADMSG:
		return log_error(err, "%s/%s is not a perfpin monitor; see 'perfpin list'", root,
				 name);
	case -EPERM:
		return log_error(err,
				 "cannot open monitor '%s': the bpf() system call is forbidden here; allow it in the seccomp profile",
				 name);
	default:
		return log_errno(err, "cannot open monitor '%s' in %s", name, root);
	}
}

int source_refresh(struct source *source)
{
	status_release(&source->status);
	return status_read(source->reader, &source->status) ? log_oom() : 0;
}

void source_close(struct source *source)
{
	status_release(&source->status);
	close_reader(&source->reader);
}
