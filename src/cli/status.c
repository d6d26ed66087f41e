// SPDX-License-Identifier: MIT
#include "formats/status.h"
#include "cli/cli.h"

int cmd_status(const struct options *options)
{
	AUTO(source_close) struct source source = {};
	struct json json = { .out = stdout };
	int err = source_open(&options->source_options, &source);

	if (err)
		return err;
	status_check(source.reader, &source.status);
	runtime_shares_read(&source.status.runtimes, source.reader);
	if (options->json)
		status_write_json(&source.status, &json);
	else
		status_write_text(&source.status, stdout);
	return options->check && source.status.problem_count ? EXIT_FAILURE : EXIT_SUCCESS;
}
