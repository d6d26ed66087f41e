// SPDX-License-Identifier: MIT
#include "top/top.h"
#include "cli/cli.h"
#include "query/view.h"

int cmd_top(const struct options *options)
{
	AUTO(source_close) struct source source = {};
	int err = source_open(&options->source_options, &source);

	if (!err)
		err = source_check_is_live(&source, "top");
	if (err)
		return err;
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return log_usage(
			"top needs a terminal; in a script, use 'perfpin stat --interval 1s'");
	return top_run(source.reader, &options->selector, &options->report,
		       options->interval_ns ?: NSEC_PER_SEC);
}
