// SPDX-License-Identifier: MIT
/* Where `report` and `record` write a profile. */
#include "cli/cli.h"

int output_open(const struct options *options, struct replacement *output)
{
	int err = options->output ? replacement_open(output, options->output) : 0;

	return err ? log_errno(err, "cannot write %s", options->output) : 0;
}

int output_profile(const struct options *options, struct replacement *output,
		   const struct profile *profile)
{
	int err = options->format->write(profile, options->output ? output->file : stdout);

	if (!err && options->output)
		err = replacement_commit(output);
	if (err)
		return log_errno(err, "cannot write %s", options->output ?: "the profile");
	symbolizer_warn(profile->symbolizer);
	if (!profile->root.total.samples)
		log_warning("there are no samples in this selection");
	return 0;
}
