/* SPDX-License-Identifier: MIT */
/* Every flag, and which commands take it. */
#pragma once

#include "cli/options.h"

#define MAX_FLAGS 128

struct flag {
	const char *name;
	char letter;
	const char *value_name; /* NULL if it takes none */
	const char *help;
	unsigned int taken_by;
	int (*set)(struct options *options, const char *text);
	size_t offset;		       /* without set: of the bool or string that it sets */
	const struct setting *setting; /* or the monitor's setting */
	bool selects;		       /* or its name is a key of selector_set() */
	bool shapes_report;	       /* or of report_options_set() */
};

/* Lists the flags that a command takes, and ends the list with a row that has no name. */
void list_flags(const struct command *command, struct flag flags[static MAX_FLAGS]);

bool flag_is_refused(const struct command *command, const struct flag *flag);
