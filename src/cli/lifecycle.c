// SPDX-License-Identifier: MIT
/* start, upgrade, sync, stop and agent, which say nothing when all is well. */
#include "cli/cli.h"

int cmd_start(const struct options *options)
{
	return lifecycle_start(&options->request);
}

int cmd_upgrade(const struct options *options)
{
	return lifecycle_upgrade(&options->request);
}

int cmd_sync(const struct options *options)
{
	struct request request = options->request;
	char name[PERFPIN_NAME_SIZE] = "";
	int next, err = 0;

	if (!options->all)
		return lifecycle_sync(&request);
	if (options->source_options.name)
		return log_usage("--all takes no name; keep one of them");
	request.name = name;
	while (!(next = pins_next_name(pins_root(request.root), name))) {
		const int result = lifecycle_sync(&request);

		/* One monitor's failure must not hold up the others. */
		if (result)
			err = result;
	}
	return next == -ENOENT ? err : log_errno(next, "cannot list %s", pins_root(request.root));
}

int cmd_stop(const struct options *options)
{
	return lifecycle_stop(&options->request);
}

int cmd_agent(const struct options *options)
{
	return agent_run(&options->request, &options->agent);
}
