/* SPDX-License-Identifier: MIT */
/* Finds the times that none of a set of snapshots covers. All times are since the epoch. */
#pragma once

#include "base/base.h"

/* The time that one snapshot has contributed to an answer. */
struct covered_time {
	__s64 started_ns;  /* when its monitor started */
	__s64 earliest_ns; /* it should have had the samples from this time on */
	__s64 from_ns;	   /* it has all samples from this time on */
	__s64 to_ns;
	bool has_lost; /* it says that samples before from_ns were overwritten */
};

/* Sorts times, which must not be empty. from_ns and to_ns are the user's, or 0 if not given. */
void warn_of_uncovered_times(struct covered_time *times, size_t count, __s64 from_ns, __s64 to_ns);
