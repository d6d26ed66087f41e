/* SPDX-License-Identifier: MIT */
#pragma once

/* One sample for the kernel to judge. */
struct trial {
	struct filter_input input; /* FILTER_CGROUP is worked out from path */
	char path[PERFPIN_RECORD_SIZE];
};
