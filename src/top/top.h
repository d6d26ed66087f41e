/* SPDX-License-Identifier: MIT */
/* The live view of a monitor's cgroups. */
#pragma once

#include "query/query.h"

/* Has the terminal until the user leaves. Logs its failures, after giving the terminal back. */
int top_run(struct perfpin_reader *reader, const struct query *query, __u64 interval_ns);
