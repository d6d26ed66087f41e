// SPDX-License-Identifier: MIT
#include "formats/exits.h"
#include "cli/cli.h"
#include "reader/view.h"

static int explain_no_exits(const struct status *status)
{
	const char *name = status->meta.name;

	if (status->snapshot && !snapshot_is_view(status->snapshot))
		return log_error(-ENOENT,
				 "this snapshot of monitor '%s' has no exit records; take one with this version of perfpin and without -e, from a monitor that records exits",
				 name);
	return log_error(-ENOENT,
			 "monitor '%s' does not record exits; run 'sudo perfpin upgrade %s --exits', or start it with a larger --memory",
			 name, name);
}

int read_exits(const struct options *options, struct source *source, struct selector *selector,
	       struct exits *exits)
{
	struct symbol_options symbols = options->report.symbols;
	int err = source_open(&options->source_options, source);

	if (err)
		return err;
	err = exits_focus(source, selector);
	if (err)
		return err == -ENOMSG ? explain_no_exits(&source->status) : err;
	/* A person wants the line of a crash. A script gets the names that other formats have. */
	symbols.lines_are_optional = !symbols.lines;
	symbols.lines |= !options->json;
	err = exits_gather(source, selector, &symbols, exits);
	if (!err)
		symbolizer_warn(exits->symbolizer);
	return err;
}

int cmd_exits(const struct options *options)
{
	AUTO(source_close) struct source source = {};
	AUTO(exits_release) struct exits exits = {};
	struct selector selector = options->selector;
	int err = read_exits(options, &source, &selector, &exits);

	if (err)
		return err;
	if (options->json)
		exits_write_json_lines(&exits, stdout);
	else if (exits.count)
		exits_write_text(&exits, stdout);
	else
		log_info("no selected process has ended by a signal or with a status other than 0");
	return 0;
}
