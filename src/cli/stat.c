// SPDX-License-Identifier: MIT
#include <strings.h>

#include "base/cgroups.h"
#include "base/host.h"
#include "cli/cli.h"
#include "formats/accounts.h"
#include "model/past.h"
#include "query/view.h"

static const struct format {
	const char *name;
	void (*write)(const struct accounts *accounts, FILE *out);
} formats[] = {
	{ .name = "text", .write = accounts_write_text },
	{ .name = "json", .write = accounts_write_json },
	{ .name = "prometheus", .write = accounts_write_prometheus },
};

static int choose_format(const struct options *options, const struct format **ret)
{
	const char *name = options->table_format ?: options->json ? "json" : "text";

	if (options->count && !options->interval_ns)
		return log_usage("--count is a number of intervals; add --interval 1s");
	if (options->interval_ns && selector_has_times(&options->selector))
		return log_usage(
			"--interval watches the present; leave it out, or --from, --to and --last");
	for_each_row(format, formats) {
		if (strcasecmp(name, format->name) != 0)
			continue;
		if (options->interval_ns && format->write == accounts_write_prometheus)
			return log_usage("Prometheus works out rates itself; leave out --interval");
		if (selector_has_times(&options->selector) &&
		    format->write == accounts_write_prometheus)
			return log_usage(
				"metrics are of the present; for a past interval, give -f text or json");
		*ret = format;
		return 0;
	}
	return log_usage("unknown format '%s'; give text|json|prometheus", name);
}

static void warn_of_shortfalls(const struct accounts *accounts)
{
	const struct status *status = accounts->status;

	for (size_t i = 0; i < status->problem_count; i++)
		log_warning("%s", status->problems[i]);
	if (status->census.untracked && status->census.used < status->meta.layout.cgroups)
		log_warning("%llu cgroups are charged to an ancestor, because their paths have more than %d levels or %d bytes",
			    status->census.untracked, PERFPIN_MAX_CGROUP_LEVEL, MAX_CGROUP_PATH);
	else if (status->census.untracked)
		log_warning("%llu cgroups have had no slot, and are charged to an ancestor; a monitor with a larger --max-cgroups than %u has more",
			    status->census.untracked, status->meta.layout.cgroups);
	if (status->snapshot && status->snapshot->selection && !snapshot_is_view(status->snapshot))
		log_warning("a snapshot that was taken with %s has no accounts; take one with no selector but times",
			    status->snapshot->selectors);
	else if (!accounts->count)
		log_warning("there are no cgroups in this selection");
}

static int write_rates(const struct options *options, const struct format *format,
		       struct source *source, struct accounts *last)
{
	for (__u64 done = 0; !options->count || done < options->count; done++) {
		AUTO(accounts_release) struct accounts earlier = TAKE(*last, (struct accounts){});
		__u64 due_ns = earlier.time_ns + options->interval_ns, now_ns = host_now_ns();
		int err;

		sleep_ns(due_ns - MIN(due_ns, now_ns));
		err = source_refresh(source);
		if (err)
			return err;
		if (!source->status.meta.generation)
			return log_error(-ENOENT, "monitor '%s' has stopped",
					 source->status.meta.name);
		err = accounts_read(source->reader, &source->status, &options->selector,
				    options->depth, last);
		if (err)
			return err;
		err = accounts_compare(last, &earlier);
		if (err)
			return err;
		fputs(done && format->write == accounts_write_text ? "\n" : "", stdout);
		format->write(last, stdout);
		if (fflush(stdout))
			return log_errno(negative_errno(), "cannot write the output");
	}
	return 0;
}

static int read_accounts(struct source *source, struct selector *selector, __u32 depth,
			 struct accounts *ret)
{
	int err;

	if (!selector_has_times(selector))
		return accounts_read(source->reader, &source->status, selector, depth, ret);
	err = source_focus(source, selector);
	if (err)
		return err;
	return accounts_read_past(source, selector, depth, ret);
}

int cmd_stat(const struct options *options)
{
	AUTO(accounts_release) struct accounts accounts = {};
	AUTO(source_close) struct source source = {};
	struct selector selector = options->selector;
	const struct format *format = NULL;
	int err = choose_format(options, &format);

	if (err)
		return err;
	err = source_open(&options->source_options, &source);
	if (!err && options->interval_ns)
		err = source_check_is_live(&source, "--interval");
	if (err)
		return err;
	err = read_accounts(&source, &selector, options->depth, &accounts);
	if (err)
		return err;
	warn_of_shortfalls(&accounts);
	if (options->interval_ns)
		return write_rates(options, format, &source, &accounts);
	format->write(&accounts, stdout);
	return 0;
}
