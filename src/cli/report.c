// SPDX-License-Identifier: MIT
#include "cli/cli.h"

int cmd_report(const struct options *options)
{
	AUTO(source_close) struct source source = {};
	AUTO(replacement_discard) struct replacement output = {};
	AUTO(profiles_release) struct profiles profiles = {};
	const struct status *status = &source.status;
	struct query query = options->query;
	struct interval asked, covered;
	int err = source_open(options, &source);

	err = err ?: query_resolve(&query, status, &asked);
	err = err ?: output_open(options, &output);
	if (err)
		return err;
	covered = asked;
	err = profiles_init(&profiles, &status->meta, options->request.cache, &query);
	err = err ?: profiles_add_interval(&profiles, source.reader, status, &covered);
	if (err)
		return log_errno(err, "cannot read monitor '%s'", options->request.name);

	/* Again, because the rings have moved on while they were being read. */
	err = source_refresh(&source);
	if (err)
		return err;
	if (asked.from_ns > status->now_ns)
		log_warning("%s is still to come; give the date for an earlier day",
			    status_time(status, asked.from_ns).text);
	query_warn_of_gaps(status, covered, status->profile_since_ns);
	if (covered.from_ns != asked.from_ns || covered.to_ns != asked.to_ns)
		log_warning("single samples reach back only to %s, so the time is widened to whole windows of %s",
			    status_time(status, status->samples_since_ns).text,
			    format_duration(status->meta.config.window_ns).text);
	profiles_finish(&profiles, status, covered, status->profile_since_ns);
	return output_profile(options, &output, &profiles);
}
