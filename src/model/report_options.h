/* SPDX-License-Identifier: MIT */
/* How a report is built. Flags or URL parameters fill this in, and the exporter adjusts it. */
#pragma once

#include "query/grouping.h"
#include "query/selector.h"
#include "symbols/names.h"

enum sort_key {
	SORT_DEFAULT, /* self for a table, and total for a tree */
	SORT_SELF,
	SORT_TOTAL,
};

#define WALL_EVENT "wall"

#define MAX_GIVEN_ATTRIBUTES 16
#define MAX_ATTRIBUTE_KEY    128

/* Something that is true of a sample, for a profile store. Both strings are escaped. */
struct attribute {
	const char *key;
	const char *value;
	bool is_numeric;
};

struct report_options {
	struct grouping grouping;
	struct symbol_options symbols;
	const char *focus; /* these two are patterns, or NULL */
	const char *ignore;
	enum sort_key sort;
	__u64 limit;	    /* of rows; 0 for none */
	bool compare;	    /* a base is added, and functions are matched by name alone */
	bool keeps_entries; /* keep each entry with its time: single samples, where they are
			       retained */
	bool skips_idle;    /* leave out a clock's samples of an idle CPU */
	bool skips_idle_waits;
	bool wall;	   /* time on and off the CPU make one profile */
	bool skips_stacks; /* count groups only, and name no frame */
	bool flat_stacks;  /* keep stacks in a table, not in the tree; not for a comparison */
	__u64 step_ns; /* of the timeline, where single samples are retained; 0 for whole windows */
	struct attribute attributes[MAX_GIVEN_ATTRIBUTES]; /* of every sample */
	size_t attribute_count;
};

/* Whether whole windows, too, are read sample by sample where that is possible. */
static inline bool report_prefers_singles(const struct report_options *options)
{
	return options->keeps_entries || options->step_ns;
}

/*
 * key is the name of a long flag: group-by, focus, ignore, sort or limit. The options keep a
 * pointer to text. Logs a bad value. Returns -ENOKEY, without logging, for any other key.
 */
int report_options_set(struct report_options *options, const char *key, const char *text);

/* Takes the event "wall" for the option of that name, which starts from the waits. */
int report_options_choose_event(struct report_options *options, struct selector *selector);

/* Keeps both pointers. Logs a bad attribute. */
int report_options_add_attribute(struct report_options *options, const char *key,
				 const char *value);
