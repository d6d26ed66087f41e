/* SPDX-License-Identifier: MIT */
/* How a report is built. Flags or URL parameters fill this in, and the exporter adjusts it. */
#pragma once

#include "query/grouping.h"
#include "symbols/names.h"

struct report_options {
	struct grouping grouping;
	struct symbol_options symbols;
	bool compare;	    /* a base is added, and functions are matched by name alone */
	bool keeps_entries; /* keep each entry with its time: single samples, where they are
			       retained */
	bool skips_idle;    /* leave out a clock's samples of an idle CPU */
	bool skips_stacks;  /* count groups only, and name no frame */
	__u64 step_ns; /* of the timeline, where single samples are retained; 0 for whole windows */
};
