// SPDX-License-Identifier: MIT
#include "formats/threads.h"

#include "base/host.h"
#include "cli/cli.h"

int cmd_threads(const struct options *options)
{
	AUTO(source_close) struct source source = {};
	AUTO(thread_list_release) struct thread_list list = {};
	int err = source_open(&options->source_options, &source);

	if (err)
		return err;
	err = thread_list_gather(&source, &options->selector, &options->report, &list);
	if (err)
		return err;
	if (!options->source_options.socket && !in_host_pid_namespace())
		log_warning(
			"only the threads of this pid namespace are listed; use --socket with an agent to see all");
	if (options->json)
		threads_write_json(&source.status, &list, &(struct json){ .out = stdout });
	else
		threads_write_text(&source.status, &list, stdout);
	return 0;
}
