// SPDX-License-Identifier: MIT
#include "cli/cli.h"
#include "query/view.h"
#include "snapshot/capture.h"

/* The same rule as in a report, so that the snapshot equals a report of the same times. */
static void fit_interval(struct interval *interval, const struct status *status)
{
	const struct interval asked = *interval;

	query_warn_of_gaps(status, asked, status->profile_since_ns);
	*interval = exact_where_retained(asked, status);
	if (MAX(interval->from_ns, status->earliest_ns) < asked.from_ns ||
	    MIN(interval->to_ns, status->now_ns) > asked.to_ns)
		query_warn_of_widening(status);
}

/* The agent takes a tenant's snapshot. source is NULL for a burst. */
static int save_view(const struct options *options, const struct source *source)
{
	AUTO(replacement_discard) struct replacement output = {};
	struct selector selector = options->selector;
	struct resolved_query query = {};
	int err = 0;

	if (selector_describe(&selector, selector.event).hash)
		return log_usage(
			"a tenant's snapshot is selected only by time; give the other selectors to the command that reads it");
	if (source) {
		selector_anchor(&selector, &source->status);
		err = query_resolve(&selector, &source->status, &query);
	}
	if (!err)
		err = output_open(options, &output);
	if (!err)
		err = view_save(&options->source_options, query.interval,
				options->output ? output.file : stdout);
	if (err || !options->output)
		return err;
	output.durable = true;
	err = replacement_commit(&output);
	return err ? log_errno(err, "cannot write %s", options->output) : 0;
}

int cmd_snapshot(const struct options *options)
{
	AUTO(source_close) struct source source = {};
	AUTO(replacement_discard) struct replacement output = {};
	AUTO(names_clear) struct names names = { .symbol_options = options->report.symbols };
	AUTO(draft_release) struct draft draft = {};
	struct selector selector = options->selector;
	struct capture_options capture = { .names = &names,
					   .status = &source.status,
					   .reason = "snapshot" };
	int err;

	if (!options->output && isatty(STDOUT_FILENO))
		return log_usage("a snapshot is binary; give -o FILE");
	if (options->source_options.burst_ns)
		return save_view(options, NULL);
	err = source_open(&options->source_options, &source);
	if (err)
		return err;
	if (snapshot_is_view(source.status.snapshot))
		return save_view(options, &source);
	selector_anchor(&selector, &source.status);
	err = source_try_store(&source, selector.event);
	if (err)
		return err;
	err = query_resolve(&selector, &source.status, &capture.query);
	if (err)
		return err;
	err = output_open(options, &output);
	if (err)
		return err;
	fit_interval(&capture.query.interval, &source.status);
	err = source_use_store(&source, NULL);
	if (err)
		return err;
	names.reader = source.reader;

	err = snapshot_take(&capture, &draft);
	if (!err)
		err = snapshot_pack(&draft, options->output ? output.file : stdout);
	if (err == -EFBIG)
		return log_error(err,
				 "a snapshot can hold 512 MiB, and this is more; select less, as with --last");
	output.durable = true;
	if (!err && options->output)
		err = replacement_commit(&output);
	if (err)
		return log_errno(err, "cannot write %s", options->output ?: "the snapshot");
	names_warn(&names);
	if (!draft.samples)
		log_warning("there are no samples in this selection");
	return 0;
}
