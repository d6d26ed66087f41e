// SPDX-License-Identifier: MIT
#include "cli/cli.h"

int cmd_report(const struct options *options)
{
	AUTO(source_close) struct source source = {};
	AUTO(replacement_discard) struct replacement output = {};
	AUTO(profile_release) struct profile profile = {};
	const struct status *status = &source.status;
	struct interval asked, covered;
	int err = source_open(&options->request, &source);

	err = err ?: query_interval(&options->query, status, &asked);
	err = err ?: output_open(options, &output);
	if (err)
		return err;
	covered = asked;
	err = profile_init(&profile, &status->meta, options->request.cache, &options->query);
	err = err ?: profile_add_interval(&profile, source.reader, status, &covered);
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
	profile_finish(&profile, status, covered, status->profile_since_ns);
	return output_profile(options, &output, &profile);
}
