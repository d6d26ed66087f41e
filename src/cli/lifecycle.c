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
	return lifecycle_sync(&options->request);
}

int cmd_stop(const struct options *options)
{
	return lifecycle_stop(&options->request);
}

int cmd_agent(const struct options *options)
{
	return agent_run(&options->request, &options->agent);
}
