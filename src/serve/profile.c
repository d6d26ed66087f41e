// SPDX-License-Identifier: MIT
/* Profiles over HTTP. Each ends at a time that has passed, so that the next can begin there. */
#include "base/host.h"
#include "base/log.h"
#include "model/report.h"
#include "query/suggest.h"
#include "serve/monitors.h"

/* The monitor's wall clock can lag the server's by up to a fifth of this. */
#define MAX_LAG_NS (100 * NSEC_PER_MSEC)

static int end_in_the_past(struct source *source, struct selector *selector)
{
	const struct status *status = &source->status;
	__s64 ahead_ns = selector->to_ns - status_epoch_ns(status, status->now_ns);
	int err = 0;

	if (ahead_ns > 0) {
		sleep_ns(MIN((__u64)ahead_ns, MAX_LAG_NS));
		err = source_refresh(source);
	}
	selector->to_ns =
		MIN(selector->to_ns ?: INT64_MAX, status_epoch_ns(status, status->now_ns));
	return err;
}

/* How far back the flight recorder reaches on the busiest CPU, or will once its ring is full. */
static double recorder_reach_ns(const struct status *status)
{
	__u64 stored = 1;

	if (status->samples_since_ns > status->earliest_ns)
		return (double)(status->now_ns - status->samples_since_ns);
	for (__u32 i = 0; i < status->meta.layout.banks; i++)
		stored = MAX(stored, status->cpus[i].bank.health.stored);
	return (double)(status->now_ns - status->earliest_ns) * status->meta.layout.sample_slots /
	       (double)stored;
}

/*
 * A window can be split only while its single samples last. If they might not last until the next
 * pull, this one ends with a window. If they have not, the rest of that window is left out, because
 * all of it would count some samples twice.
 */
static void place_cursor_interval(const struct http_request *request, const struct status *status,
				  struct selector *selector, struct outcome *outcome)
{
	const __u64 window_ns = status->meta.config.window_ns;
	__u64 to_ns = status->now_ns, from_ns = request->cursor_ns;

	if (!from_ns)
		from_ns = selector->last_ns ? to_ns - MIN(selector->last_ns, to_ns) : 0;
	from_ns = MAX(from_ns, status->earliest_ns);
	if (from_ns > status->earliest_ns && from_ns < status->samples_since_ns &&
	    from_ns % window_ns) {
		if (request->cursor_ns)
			log_warning("the samples from %s to the end of their window are left out; pull more often, or raise --memory",
				    status_time(status, from_ns).text);
		from_ns = roundup(from_ns, window_ns);
	}
	if (recorder_reach_ns(status) < 2.0 * (double)MAX(to_ns - MIN(from_ns, to_ns), window_ns))
		to_ns = rounddown(to_ns, window_ns);
	outcome->cursor_ns = MAX(from_ns, to_ns);
	selector->last_ns = 0;
	selector->from_ns = status_epoch_ns(status, from_ns);
	selector->to_ns = status_epoch_ns(status, outcome->cursor_ns);
}

static int gather_base(const struct http_request *request, struct selector selector,
		       struct profiles *profiles)
{
	AUTO(served_close) struct served served = {};
	struct source *source = NULL;
	int err = served_open_one(request, &served, &source);

	if (err)
		return err;
	selector.from_ns = request->base_from_ns;
	selector.to_ns = request->base_to_ns;
	selector.last_ns = 0;
	return source_gather_base(source, &selector, profiles);
}

/* An empty profile is routine for a scraper, and the web view offers only names that exist. */
static bool wants_suggestions(const struct http_request *request, const struct profiles *profiles)
{
	for_each_row(profile, profiles->of)
		if (profile->root.total.samples)
			return false;
	return !request->cursor && !request->route->own_format;
}

int answer_profile(const struct http_request *request, FILE *out, struct outcome *outcome)
{
	AUTO(served_close) struct served served = {};
	AUTO(profiles_release) struct profiles profiles = {};
	struct selector selector = request->selector;
	struct source *source = NULL;
	int err = served_open_one(request, &served, &source);

	if (err)
		return err;
	err = source_choose_store(source, &selector);
	if (err)
		return err;
	if (request->cursor)
		place_cursor_interval(request, &source->status, &selector, outcome);
	else if (!source->status.snapshot)
		err = end_in_the_past(source, &selector);
	if (err)
		return err;
	err = source_focus(source, &selector);
	if (err)
		return err;
	err = profiles_init(&profiles, &source->status.meta, &request->report);
	if (err)
		return err;
	if (request->cursor && selector.from_ns == selector.to_ns)
		err = source_gather_nothing(source, &selector, &profiles);
	else
		err = source_gather(source, &selector, &profiles);
	if (err)
		return err;
	if (wants_suggestions(request, &profiles))
		warn_of_unmatched_selectors(source, &selector);
	if (request->report.compare)
		err = gather_base(request, selector, &profiles);
	if (err)
		return err;
	profiles_finish(&profiles, &source->status);
	symbolizer_warn(profiles.symbolizer);
	outcome->from_ns = profiles.covered.from_ns;
	outcome->to_ns = profiles.covered.to_ns;
	return exporter_write(request->format, &profiles, out) ? log_oom() : 0;
}
