/* SPDX-License-Identifier: MIT */
/* The live view of a monitor's cgroups. */
#pragma once

#include "model/report_options.h"
#include "query/selector.h"

/* Has the terminal until the user leaves. Logs its failures, after giving the terminal back. */
int top_run(struct perfpin_reader *reader, const struct selector *selector,
	    const struct report_options *report, __u64 interval_ns);
