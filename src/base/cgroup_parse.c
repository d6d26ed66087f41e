// SPDX-License-Identifier: MIT
/* The functions of cgroups.h that log, and that libperfpin therefore leaves out. */
#include "base/cgroups.h"
#include "base/host.h"
#include "base/log.h"

int cgroup_parse_in(const char *root, const char *argument, char path[static PATH_MAX])
{
	int err = cgroup_normalize(argument, root, path);

	if (err == -EMEDIUMTYPE)
		return log_usage("'%s' is a cgroup v1 directory; give the path from the 0:: line of /proc/PID/cgroup",
				 argument);
	if (err)
		return log_usage("bad cgroup '%s'; give a path with no . or .., such as /system.slice/nginx.service",
				 argument);
	return 0;
}

int cgroup_parse(const char *argument, char path[static PATH_MAX])
{
	/* A monitor uses the host's paths, and a namespace shows only the end of each. */
	if (!in_host_cgroup_namespace())
		return log_error(-EXDEV,
				 "cannot select cgroup '%s' from inside a cgroup namespace; run perfpin in the host's (--cgroupns=host)",
				 argument);
	return cgroup_parse_in("/", argument, path);
}
