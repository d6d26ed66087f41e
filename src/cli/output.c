// SPDX-License-Identifier: MIT
/* Where `report` and `record` write a profile. */
#include "cli/cli.h"

int output_open(const struct options *options, struct replacement *output)
{
	int err = options->output ? replacement_open(output, options->output) : 0;

	return err ? log_errno(err, "cannot write %s", options->output) : 0;
}

static int write_selected(const struct options *options, const struct profiles *profiles, FILE *out,
			  __u64 *samples)
{
	const struct exporter *format = options->format;
	bool first = true;
	int err = 0;

	for (__u32 event = 0; event < profiles->count && !err; event++) {
		const struct profile *profile = &profiles->of[event];

		if (!(profiles->selected >> event & 1))
			continue;
		if (!first && !format->holds_many) {
			log_warning("%s holds one event, so %s is left out; select it with -e",
				    format->name, profile->status->meta.config.events[event].name);
			continue;
		}
		fputs(TAKE(first, false) ? "" : "\n", out);
		err = format->write(profile, out);
		*samples += profile->root.total.samples;
	}
	return err;
}

int output_profile(const struct options *options, struct replacement *output,
		   const struct profiles *profiles)
{
	__u64 samples = 0;
	int err = write_selected(options, profiles, options->output ? output->file : stdout,
				 &samples);

	if (!err && options->output)
		err = replacement_commit(output);
	if (err)
		return log_errno(err, "cannot write %s", options->output ?: "the profile");
	symbolizer_warn(profiles->symbolizer);
	if (!samples)
		log_warning("there are no samples in this selection");
	return 0;
}
