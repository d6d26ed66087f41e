// SPDX-License-Identifier: MIT
#include "base/host.h"
#include "cli/cli.h"
#include "formats/samples.h"
#include "query/view.h"

/* How soon a follower notices an upgrade, or its --to, while no samples come. */
#define QUIET_MS 200
/* A pause between reads, so that a busy monitor is read in batches. */
#define REST_NS NSEC_PER_MSEC

struct tail {
	const struct options *options;
	struct part part;
	struct perfpin_cursor *cursor;
	struct symbolizer *symbolizer;
};

static void tail_release(struct tail *tail)
{
	free_symbolizer(&tail->symbolizer);
	close_cursor(&tail->cursor);
}

static int write_entry(const struct perfpin_entry *entry, void *context)
{
	struct tail *tail = context;
	struct named_stack stack;
	int err;

	if (entry->time_ns >= tail->part.query.interval.to_ns)
		return 0;
	if (!entry->lost) {
		if (!query_selects(&tail->part.query, entry))
			return 0;
		err = symbolizer_name_entry(tail->symbolizer, entry, &stack);
		if (!err && tail->part.source->status.store == PERFPIN_STORE_WAITS &&
		    wait_of_entry(entry))
			err = wait_add_leaf(tail->symbolizer, wait_of_entry(entry)->state, &stack);
		if (err)
			return err;
	}
	(tail->options->json ? sample_write_json : sample_write_text)(&tail->part.source->status,
								      entry, &stack, stdout);
	return 0;
}

static int start_afresh(struct tail *tail)
{
	free_symbolizer(&tail->symbolizer);
	if (symbolizer_new(&tail->options->report.symbols, &tail->symbolizer))
		return log_oom();
	symbolizer_use(tail->symbolizer, tail->part.source->reader);
	return 0;
}

static int write_new_samples(struct tail *tail)
{
	int err = perfpin_cursor_read(tail->cursor, write_entry, tail);

	if (err)
		return log_errno(err, "cannot read monitor '%s'",
				 tail->part.source->status.meta.name);
	return fflush(stdout) ? log_errno(negative_errno(), "cannot write the output") : 0;
}

static int write_part(struct part *part, void *context)
{
	struct tail *tail = context;
	int err;

	tail->part = *part;
	part->since_ns = part->source->status.samples_since_ns;
	perfpin_cursor_close(TAKE_PTR(tail->cursor));
	if (perfpin_cursor_open(part->source->reader, part->query.interval.from_ns, &tail->cursor))
		return log_oom();
	err = start_afresh(tail);
	if (err)
		return err;
	return write_new_samples(tail);
}

static int follow(struct tail *tail)
{
	struct source *source = tail->part.source;
	struct perfpin_meta *known = &source->status.meta;
	__u64 learnt_ns = monotonic_ns();
	bool is_over = false;
	int err = 0;

	while (!err && known->generation && !is_over) {
		const struct perfpin_meta *meta;

		sleep_ns(REST_NS);
		perfpin_cursor_wait(tail->cursor, QUIET_MS);
		is_over = tail->part.query.interval.to_ns != FOREVER &&
			  host_now_ns() >= tail->part.query.interval.to_ns;
		meta = perfpin_reader_meta(source->reader);
		if (meta->generation && meta->generation != known->generation)
			log_info("monitor '%s' has changed, and now samples %s", meta->name,
				 describe_sampling(&meta->config).text);
		*known = *meta;
		symbolizer_trim(tail->symbolizer);
		if (monotonic_ns() - learnt_ns > NSEC_PER_SEC &&
		    !learn_container_names(source->reader))
			learnt_ns = monotonic_ns();
		err = write_new_samples(tail);
	}
	if (!err && !known->generation)
		log_info("monitor '%s' has stopped", known->name);
	return err;
}

int cmd_tail(const struct options *options)
{
	AUTO(source_close) struct source source = {};
	AUTO(tail_release) struct tail tail = { .options = options };
	struct selector selector = options->selector;
	int err = source_open(&options->source_options, &source);

	if (!err && options->follow)
		err = source_check_is_live(&source, "--follow");
	if (err)
		return err;
	err = source_focus(&source, &selector);
	if (err)
		return err;
	err = source_each(&source, &selector, true, write_part, &tail);
	if (err || !tail.symbolizer)
		return err;
	symbolizer_warn(tail.symbolizer);
	return options->follow ? follow(&tail) : 0;
}
