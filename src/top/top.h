/* SPDX-License-Identifier: MIT */
/* The live view of a monitor's cgroups. */
#pragma once

#include "model/report_options.h"
#include "query/selector.h"

/* Takes over the terminal until the user quits. Logs its failures after restoring the terminal. */
int top_run(struct perfpin_reader *reader, const struct selector *selector,
	    const struct report_options *report, __u64 interval_ns);
