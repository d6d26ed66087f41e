// SPDX-License-Identifier: MIT
/* Which kernels are refused, by what uname gives on various distributions. */
#include "features/kernel_version.h"

#include "base/base.h"
#include "unit.h"

TEST(only_kernels_with_the_fix_for_user_reads_are_accepted)
{
	static const struct {
		const char *release;
		const char *version;
		bool is_safe;
	} rows[] = {
		{ "5.15.0-122-generic", "#132-Ubuntu SMP", false },
		{ "6.0.19", "#1 SMP", false },
		{ "6.1.35", "#1 SMP", false },
		{ "6.1.36", "#1 SMP", true },
		{ "6.1.300", "#1 SMP", true },
		{ "6.2.0-39-generic", "#40~22.04.1-Ubuntu SMP", false },
		{ "6.2.16-3-pve", "#1 SMP PREEMPT_DYNAMIC PVE 6.2.16-3", false },
		{ "6.3.9-200.fc38.x86_64", "#1 SMP", false },
		{ "6.3.10-arch1-1", "#1 SMP", true },
		{ "6.4-1", "#1 SMP", true },
		{ "10.0.0", "#1 SMP", true },
		{ "6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)", false },
		{ "6.1.0-10-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.37-1 (2023-07-03)", true },
		{ "6.3.0-1-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.3.7-1 (2023-06-12)", false },
		{ "6.1.0-rpi1-rpi-v8", "#1 SMP PREEMPT Debian 1:6.1.21-1+rpt1", false },
		{ "6.1.0-rpi7-rpi-v8", "#1 SMP PREEMPT Debian 1:6.1.63-1+rpt1", true },
		{ "6.6.31+rpt-rpi-2712", "#1 SMP PREEMPT Debian 1:6.6.31-1+rpt1", true },
		{ "6.8.12", "#1 SMP Debian custom build", true },
		{ "5.10.0-28-amd64", "#1 SMP Debian 20240101-1", false },
		{ "", "", false },
	};

	for_each_row(row, rows)
		if (kernel_reads_user_safely(row->release, row->version) != row->is_safe)
			fail_msg("%s %s", row->release, row->version);
}

RUN_TESTS()
