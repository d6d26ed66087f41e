// SPDX-License-Identifier: MIT
#include "model/report.h"
#include "cli/cli.h"
#include "query/suggest.h"

static const char *selectors_of(const struct status *status)
{
	return status->snapshot ? status->snapshot->selectors : "";
}

static void warn_of_partial_side(const struct status *now, const struct status *base,
				 const struct selector *selector)
{
	const bool base_is_partial = *selectors_of(base);

	if (base_is_partial != (bool)*selectors_of(now) &&
	    !selector_describe(selector, selector->event).hash)
		log_warning("one side was taken with %s, so all else seems to have %s; give the same selectors here",
			    selectors_of(base_is_partial ? base : now),
			    base_is_partial ? "come" : "gone");
}

/* Adds the base: the --base snapshots, or else another interval of the same source. */
static int gather_base(const struct options *options, const struct source *now,
		       struct profiles *profiles)
{
	const struct source_options snapshots = { .name = options->source_options.name,
						  .inputs = options->base,
						  .is_base = true };
	AUTO(source_close) struct source base = {};
	struct selector selector = options->selector;
	int err = source_open(options->base.count ? &snapshots : &options->source_options, &base);

	if (err)
		return err;
	selector.from_ns = options->base_from_ns;
	selector.to_ns = options->base_to_ns;
	selector.last_ns = 0;
	/* In a snapshot from another day, the same ids would be other processes'. */
	if (options->base.count && (selector.pid_count || selector.tid_count)) {
		selector.pid_count = selector.tid_count = 0;
		if (!selector_describe(&selector, NULL).hash)
			log_warning(
				"--pid and --tid do not apply to a base file, so the base has every process; add --comm or --cgroup");
	}
	err = source_gather_base(&base, &selector, profiles);
	if (err)
		return err;
	warn_of_partial_side(&now->status, &base.status, &selector);
	return 0;
}

static bool is_empty(const struct profiles *profiles)
{
	for_each_row(profile, profiles->of)
		if (profile->root.total.samples)
			return false;
	return true;
}

int cmd_report(const struct options *options)
{
	AUTO(source_close) struct source source = {};
	AUTO(replacement_discard) struct replacement output = {};
	AUTO(profiles_release) struct profiles profiles = {};
	struct selector selector = options->selector;
	int err;

	if (options->base_to_ns && options->base_from_ns >= options->base_to_ns)
		return log_usage(
			"the base's interval is empty; give the earlier time to --base-from");
	if (options->report.compare && !options->format->compares)
		return log_usage("%s cannot show a base; give -f text, folded, svg or html",
				 options->format->name);
	err = source_open(&options->source_options, &source);
	if (err)
		return err;
	err = source_focus(&source, &selector);
	if (err)
		return err;
	err = output_open(options, &output);
	if (err)
		return err;
	err = profiles_init(&profiles, &source.status.meta, &options->report);
	if (err)
		return err;
	err = source_gather(&source, &selector, &profiles);
	if (err)
		return err;
	if (is_empty(&profiles))
		warn_of_unmatched_selectors(&source, &selector);
	if (options->report.compare)
		err = gather_base(options, &source, &profiles);
	if (err)
		return err;
	profiles_finish(&profiles, &source.status);
	return output_profiles(options, &output, (const struct profiles *[]){ &profiles }, 1);
}
