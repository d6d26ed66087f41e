// SPDX-License-Identifier: MIT
#include "cli/cli.h"

int cmd_serve(const struct options *options)
{
	return serve_run(&(struct service){ &options->serve, &options->source_options,
					    &options->report.symbols });
}
