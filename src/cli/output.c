// SPDX-License-Identifier: MIT
/* Where `report` and `record` write a profile. */
#include "cli/cli.h"

int output_open(const struct options *options, struct replacement *output)
{
	int err = options->output ? replacement_open(output, options->output) : 0;

	if (err)
		return log_errno(err, "cannot write %s", options->output);
	if (options->format->is_binary && isatty(fileno(options->output ? output->file : stdout)))
		return log_usage("%s is binary, and would garble the terminal; give -o FILE",
				 options->format->name);
	return 0;
}

int output_profiles(const struct options *options, struct replacement *output,
		    const struct profiles *const *all, size_t count)
{
	FILE *out = options->output ? output->file : stdout;
	__u64 samples = 0, filtered = 0;
	int err = 0;

	for (size_t i = 0; !err && i < count; i++) {
		fputs(i ? "\n" : "", out);
		err = exporter_write(options->format, all[i], out);
	}
	if (!err && options->output)
		err = replacement_commit(output);
	if (err)
		return log_errno(err, "cannot write %s", options->output ?: "the profile");
	for (size_t i = 0; i < count; i++) {
		symbolizer_warn(all[i]->symbolizer);
		for_each_row(profile, all[i]->of) {
			samples += profile->root.total.samples;
			filtered += profile->filtered_samples;
		}
	}
	if (!samples && filtered)
		log_warning("--focus and --ignore leave none of the %llu samples; they match the FUNCTION column of a report without them",
			    filtered);
	else if (!samples)
		log_warning("there are no samples in this selection");
	return 0;
}
