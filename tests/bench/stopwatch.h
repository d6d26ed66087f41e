/* SPDX-License-Identifier: MIT */
#pragma once

struct stopwatch_total {
	__u64 runs;
	__s64 ns;
};
