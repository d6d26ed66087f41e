// SPDX-License-Identifier: MIT
#include "base/host.h"
#include "cli/cli.h"
#include "export/samples.h"

#define POLL_NS (100 * NSEC_PER_MSEC)

/* A follower may run for months among programs that come and go: it starts afresh beyond this. */
#define MAX_FUNCTIONS 200000

struct tail {
	const struct options *options;
	struct query query;
	struct source source;
	struct interval interval;
	struct symbolizer *symbolizer;
};

static void tail_release(struct tail *tail)
{
	free_symbolizer(&tail->symbolizer);
	source_close(&tail->source);
}

static int write_entry(const struct perfpin_entry *entry, void *context)
{
	struct tail *tail = context;
	struct named_stack stack;
	int err;

	if (entry->time_ns >= tail->interval.to_ns)
		return 0;
	if (!entry->lost) {
		if (!query_selects(&tail->query, entry))
			return 0;
		err = symbolizer_name_entry(tail->symbolizer, entry, &stack);
		if (err)
			return err;
	}
	(tail->options->json ? sample_write_json : sample_write_text)(&tail->source.status, entry,
								      &stack, stdout);
	return 0;
}

static int write_new_samples(struct tail *tail, struct perfpin_cursor *cursor)
{
	int err = 0;

	if (tail->symbolizer && symbolizer_function_count(tail->symbolizer) > MAX_FUNCTIONS)
		symbolizer_free(TAKE_PTR(tail->symbolizer));
	if (!tail->symbolizer)
		err = symbolizer_new(&tail->source.status.meta, tail->options->request.cache,
				     &tail->symbolizer);
	err = err ?: perfpin_cursor_read(cursor, write_entry, tail);
	if (err)
		return log_errno(err, "cannot read monitor '%s'", tail->options->request.name);
	return fflush(stdout) ? log_errno(negative_errno(), "cannot write the output") : 0;
}

static int follow(struct tail *tail, struct perfpin_cursor *cursor)
{
	struct status *status = &tail->source.status;
	const char *name = tail->options->request.name;
	int err = 0;

	while (!err && status->meta.generation && host_now_ns() < tail->interval.to_ns) {
		const struct perfpin_meta *meta;

		sleep_ns(POLL_NS);
		meta = perfpin_reader_meta(tail->source.reader);
		if (meta->generation && meta->generation != status->meta.generation)
			log_info("monitor '%s' has changed, and now samples %s", name,
				 describe_sampling(&meta->config).text);
		status->meta = *meta;
		err = write_new_samples(tail, cursor);
	}
	if (!err && !status->meta.generation)
		log_info("monitor '%s' has stopped", name);
	return err;
}

int cmd_tail(const struct options *options)
{
	AUTO(tail_release) struct tail tail = { options, options->query };
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	const struct status *status = &tail.source.status;
	int err = source_open(options, &tail.source);

	err = err ?: query_resolve(&tail.query, status, &tail.interval);
	if (err)
		return err;
	if (perfpin_cursor_open(tail.source.reader, tail.interval.from_ns, &cursor))
		return log_oom();
	query_warn_of_gaps(status, tail.interval, status->samples_since_ns);
	err = write_new_samples(&tail, cursor);
	if (err)
		return err;
	symbolizer_warn(tail.symbolizer);
	return options->follow ? follow(&tail, cursor) : 0;
}
