// SPDX-License-Identifier: MIT
#include "cli/cli.h"

int cmd_push(const struct options *options)
{
	struct push_request request = { .settings = &options->push,
					.source = &options->source_options,
					.selector = &options->selector,
					.report = options->report,
					.interval_ns = options->interval_ns };

	if (options->selector.to_ns)
		return log_usage(
			"push has no end; leave out --to, and give --once to stop at the present");
	if (grouping_has_tid(&request.report.grouping))
		return log_usage(
			"push reads whole windows, which have no thread ids; group by comm");
	/*
	 * A store keeps a series for each set of labels, and pids would make ever more. So would
	 * trace ids, except in OTLP, where they are links.
	 */
	if (!request.report.grouping.count)
		grouping_parse(&request.report.grouping,
			       options->push.pyroscope ? CGROUP_KEY_NAMES ",comm" :
							 CGROUP_KEY_NAMES ",comm," ALL_LABELS_KEY);
	pprof_prepare(&request.report);
	return push_run(&request);
}
