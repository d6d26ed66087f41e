// SPDX-License-Identifier: MIT
#include "cli/cli.h"

int cmd_serve(const struct options *options)
{
	return serve_run(&(struct service){ .settings = &options->serve,
					    .source_options = &options->source_options,
					    .symbol_options = &options->report.symbols });
}
