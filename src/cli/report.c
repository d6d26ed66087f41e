// SPDX-License-Identifier: MIT
#include "cli/cli.h"

/* All of it, with the selectors other than the times. */
static int gather_base(const struct options *options, struct profiles *profiles)
{
	const struct origin origin = { options->origin.name, .inputs = options->base };
	AUTO(source_close) struct source base = {};
	struct query query = options->query;
	int err = source_open(&origin, &base);

	query.from_ns = query.to_ns = 0;
	query.last_ns = 0;
	symbolizer_warn(profiles->symbolizer);
	profiles->adding_base = true;
	return err ?: source_gather(&base, &query, profiles);
}

int cmd_report(const struct options *options)
{
	AUTO(source_close) struct source source = {};
	AUTO(replacement_discard) struct replacement output = {};
	AUTO(profiles_release) struct profiles profiles = {};
	const bool compares = options->base.count;
	int err;

	if (compares && !options->format->compares)
		return log_usage("%s cannot show a base; give -f text, folded or svg",
				 options->format->name);
	err = source_open(&options->origin, &source) ?: output_open(options, &output);
	err = err ?: profiles_init(&profiles, &source.status.meta, &options->query);
	err = err ?: source_gather(&source, &options->query, &profiles);
	if (!err && compares)
		err = gather_base(options, &profiles);
	if (err)
		return err;
	profiles_finish(&profiles, &source.status);
	return output_profile(options, &output, &profiles);
}
